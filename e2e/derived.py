"""The files that are derived from others. `make manifests` rewrites them, and a test checks that they are current."""

import yaml

from e2e.chart import CHART, helm
from e2e.harness import ROOT
from e2e.reference import reference
from extender.kube.install.scheduler_config import scheduler_config

_HEADER = "# Written by `make manifests`.\n"


def derived():
    """Each path with its text. The chart's files come first, since the plain install is rendered from them."""
    for crd in sorted((ROOT / "manifests" / "crds").glob("*.yaml")):
        yield CHART / "files" / "crds" / crd.name, _HEADER + crd.read_text()
    yield CHART / "files" / "scheduler-config.yaml", _HEADER + yaml.safe_dump(scheduler_config("http://127.0.0.1:8888"))
    yield ROOT / "docs" / "reference.md", reference()
    shown = [f"--show-only=templates/{name}.yaml" for name in ("rbac", "deployment")]
    yield (
        ROOT / "manifests" / "install" / "berth.yaml",
        _HEADER + helm("template", "berth", CHART, "--kube-version=1.34.3", *shown),
    )


if __name__ == "__main__":
    for path, text in derived():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
