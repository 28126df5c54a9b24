"""A booking that somebody asks about, in a terminal or on the page, and the command that makes it."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from extender.kube.manifests.selectors import parse_selector
from extender.kube.wire import Manifest
from extender.model.constraints import parse_label_key
from extender.model.errors import within
from extender.model.resources import GPU


@dataclass(frozen=True, kw_only=True)
class BookingRequest:
    name: str
    owners: str | None
    gpus: int
    gpu_resource: str
    selector: str | None
    tolerate: list[str] | None
    namespace: str | None
    nodes: int = 0
    topology: str | None = None
    share: str | None = None
    kubeconfig: str | None = None
    context: str | None = None

    def command(self, *words: str) -> str:
        """A `berth reserve` of this name, in this cluster and namespace."""
        access = {"--kubeconfig": self.kubeconfig, "--context": self.context, "-n": self.namespace}
        return shlex.join(["berth", "reserve", self.name, *words, *as_words(access)])

    def command_for(self, spec: Manifest, *timing: str) -> str:
        """The `berth reserve` that asks for this spec, with these very slots."""
        size = {
            "--gpus": self.gpus,
            "--nodes": self.nodes,
            "--slot-size": spec["slots"][0].get("requests", {}).get(self.gpu_resource),
        }
        terms = {
            "--for": spec.get("duration"),
            "--owners": self.owners,
            "--selector": self.selector,
            "--topology": self.topology,
            "--gpu-resource": self.gpu_resource != GPU and self.gpu_resource,
            "--share": self.share,
            "--release-after": spec.get("releaseAfter"),
        }
        tolerated = [word for key in self.tolerate or () for word in ("--tolerate", key)]
        return self.command(*as_words(size), *timing, *as_words(terms), *tolerated)

    def reach(self) -> Manifest:
        """The nodes that a slot may lie on."""
        # Clusters commonly taint their GPU nodes with the resource's name, which pods that request it tolerate.
        with within("--gpu-resource"):
            parse_label_key(self.gpu_resource)
        with within("--tolerate"):
            keys = dict.fromkeys([*map(parse_label_key, self.tolerate or ()), self.gpu_resource])
        reach: Manifest = {"tolerations": [{"key": key, "operator": "Exists"} for key in keys]}
        with within("--selector"):
            return reach | ({} if self.selector is None else {"nodeSelector": parse_selector(self.selector)})


def as_words(values: Mapping[str, object]) -> list[str]:
    """A line break is a space to a selector, and in a pasted command it would look like the end."""
    return [word for flag, value in values.items() if value for word in (flag, re.sub(r"\s", " ", str(value)))]
