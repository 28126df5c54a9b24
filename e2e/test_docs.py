"""The docs' YAML applies, their links lead somewhere, and stored objects still fit the schemas."""

import re

import yaml

from e2e.harness import ROOT
from extender.kube.manifests.expand import read_object
from extender.kube.manifests.files import read_manifests
from tests.compatibility.test_stored import STORED

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_docs_yaml_applies_and_berth_can_read_it(cluster):
    blocks = [block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    assert len(blocks) >= 6
    for block in blocks:
        cluster.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", input=block)
        assert not getattr(read_object(yaml.safe_load(block)), "problem", "")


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
    for stored in read_manifests(STORED)[:4]:
        path = cluster.api.collection(stored)
        made = cluster.api.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", stored)
        assert stored["spec"].items() <= made["spec"].items()
