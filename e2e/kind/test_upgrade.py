"""`helm upgrade` from an earlier commit's image and chart, while the cluster is busy."""

import pytest

from e2e.harness import ROOT
from e2e.kind import release
from e2e.kind.images import BERTH
from e2e.upgrade.earlier import EARLIER, check_out_earlier
from e2e.upgrade.history import recorded
from e2e.upgrade.judge import violations
from e2e.upgrade.story import Story

EARLIER_IMAGE = f"berth-e2e/berth:commit-{EARLIER}"


@pytest.fixture
def emptied_cluster(box, cluster):
    """A cluster with neither Berth nor its CRDs."""
    release.uninstall(box)
    cluster.kubectl("delete", "--filename", ROOT / "manifests/crds")
    yield cluster
    # Clearing the cluster, and the tests that follow, need today's CRDs.
    release.install(box)


def images_of(box):
    return {pod["spec"]["containers"][0]["image"] for pod in release.replicas(box).values()}


def test_nothing_is_lost_evicted_or_placed_twice(box, emptied_cluster, tmp_path):
    cluster, checkout = emptied_cluster, check_out_earlier(tmp_path)
    box.load(box.images.berth(checkout, EARLIER_IMAGE))
    release.install(box, chart=checkout / "charts/berth", image=EARLIER_IMAGE)

    def reboot(name):
        box.stop_node(name)
        box.start_node(name)

    story = Story(cluster, reboot)
    with recorded(cluster) as history:
        story.begin()
        story.see_work_go_on()
        assert images_of(box) == {EARLIER_IMAGE}
        release.install(box, "--reset-then-reuse-values")
        assert images_of(box) == {BERTH}
        cluster.status(cluster.reservations()["training"], lambda status: "granted" in status)
        story.end()
    assert violations(history) == []
    containers = [each for pod in release.replicas(box).values() for each in pod["status"]["containerStatuses"]]
    assert [each["restartCount"] for each in containers] == [0] * 4
