"""The docs' YAML applies, their links lead somewhere, and stored objects still fit the schemas."""

import re

import yaml

from e2e.harness import ROOT
from e2e.promises.release import RELEASES, stored_objects
from extender.kube.manifests.expand import read_object
from extender.kube.manifests.files import read_manifests
from tests.compatibility.test_stored import STORED

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_docs_yaml_applies_and_berth_can_read_it(cluster):
    blocks = [block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    assert len(blocks) >= 6
    for block in blocks:
        cluster.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", input=block)
        assert not getattr(read_object(yaml.safe_load(block)), "error", "")


def test_links_lead_to_a_file_and_a_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], (page, anchor)


def test_the_schemas_keep_every_stored_field(cluster):
    cluster.box.stop("berth")  # it would write statuses of its own
    released = [each for release in RELEASES for each in stored_objects(release)]
    for stored in [*read_manifests(STORED), *released]:
        if not stored["apiVersion"].startswith("berth.dev/"):
            continue
        stored["metadata"] = {"name": stored["metadata"]["name"], "namespace": cluster.namespace}
        made = cluster.api.request("POST", f"{cluster.api.collection(stored)}?fieldValidation=Strict", stored)
        path = f"{cluster.api.path(made)}/status?fieldValidation=Strict"
        made = cluster.api.request("PUT", path, made | {"status": stored["status"]})
        cluster.delete(made)
        assert stored["spec"].items() <= made["spec"].items()
        assert stored["status"] == made["status"]
