"""Today's Berth carries on with what each release stored, and still offers all that it offered."""

import pytest

from e2e.chart import render
from e2e.conftest import check_logs
from e2e.harness import ROOT, Cluster, until
from e2e.promises.interface import interface
from e2e.promises.release import NAMESPACE, RELEASES, restore, serve
from e2e.test_drains import cordoned, drained, reboot
from extender.sandbox.cluster import Sandbox
from extender.sandbox.objects import custom, pod, team, window

OWN = ("PlacementPolicy", "MaintenanceWindow")


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def bare_cluster():
    """Only etcd and the API server, with no CRDs."""
    with Sandbox() as box:
        yield Cluster(box, NAMESPACE)
        check_logs(box)


def marks(manifest):
    metadata = manifest["metadata"]
    both = metadata.get("labels", {}) | metadata.get("annotations", {})
    return {key: value for key, value in both.items() if key.startswith("berth.dev/")}


def essence(manifest):
    return manifest["metadata"]["uid"], marks(manifest), manifest["spec"], manifest["status"]


def check_whole(cluster, stored):
    for each in stored:
        assert essence(cluster.read(each)) == essence(each), cluster.api.path(each)


def test_the_oldest_release_is_among_those_checked():
    assert "30f4c29" in [release.name for release in RELEASES]


def test_all_that_a_release_offered_is_still_there(bare_cluster, release):
    restore(bare_cluster.box, release)
    today = interface(ROOT, bare_cluster, serve(bare_cluster.box, ROOT))
    missing = [line for line in (release / "interface.txt").read_text().splitlines() if line not in today]
    assert not missing, "\n".join(["gone or changed:", *missing])


def test_the_chart_takes_a_releases_values(release):
    assert "Deployment" in [each["kind"] for each in render(f"--values={release / 'values.yaml'}")]


def test_berth_carries_on_with_what_a_release_stored(bare_cluster, release):
    cluster, box = bare_cluster, bare_cluster.box
    stored = {each["metadata"]["name"]: each for each in restore(box, release)}
    box.start_workloads()
    box.start_berth()

    # A verdict on a new object of each kind shows that Berth has been through the old ones.
    rival = cluster.book("rival", duration="1h")
    assert rival["status"]["start"] == stored["training"]["status"]["end"]
    cluster.delete(rival)
    cluster.status(cluster.create(custom("PlacementPolicy", "new")))
    cluster.status(cluster.create(window("new", {"use": "none"})))
    check_whole(cluster, [each for each in stored.values() if each["kind"] != "Pod"])

    box.start_berth_scheduler()
    see_the_gang_start(cluster, stored)
    see_the_hold_kept(cluster)
    see_the_booking_kept(cluster)
    see_the_drain_end(cluster, stored)
    assert cluster.run("ruled", berth={"policy": "edited"}) == "spare", "the last valid spec is in force"
    check_whole(cluster, [stored[name] for name in ("training", "default", "edited")])
    until(lambda: list(cluster.reservations()) == ["training"], cluster.reservations)


def test_an_upgrade_of_the_crds_brings_teams_to_a_running_berth_and_keeps_what_was_stored(bare_cluster, release):
    cluster, box = bare_cluster, bare_cluster.box
    stored = restore(box, release)
    box.start_berth()
    assert "Missing: cronreservations.berth.dev, teams.berth.dev, usagerecords.berth.dev." in cluster.berth(
        "doctor", "--url", box.berth_url, check=False
    )

    cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", ROOT / "manifests/crds")
    added = {"cronreservations", "teams", "usagerecords"}
    until(lambda: added <= {each["name"] for each in box.api.get("/apis/berth.dev/v1alpha1")["resources"]})
    made = cluster.create(team("vision", NAMESPACE, gpus=0))
    cluster.status(made, lambda status: (status["limit"], status["booked"]) == ("0 gpu", "8 gpu"))
    check_whole(cluster, [each for each in stored if each["metadata"]["name"] == "training"])
    assert all(
        cluster.read(each)["metadata"]["uid"] == each["metadata"]["uid"] for each in stored if each["kind"] in OWN
    )
    assert "ok      crds" in cluster.berth("doctor", "--url", box.berth_url, check=False)


def see_the_gang_start(cluster, stored):
    (plan,) = (each for each in stored.values() if marks(each).get("berth.dev/kind") == "gang")
    planned = {uid: each["node"] for each in plan["status"]["placements"] for uid in each["pods"]}
    assert {stored[name]["metadata"]["uid"]: cluster.bound(name) for name in ("g-0", "g-1")} == planned


def see_the_hold_kept(cluster):
    cluster.create(pod("small", nodeSelector={"use": "held"}))
    cluster.refused("small", "held for a waiting pod")
    cluster.delete(cluster.pod("small"))
    cluster.finish("running")
    assert cluster.bound("big") == "held"


def see_the_booking_kept(cluster):
    cluster.create(pod("stranger", gpus=8))
    cluster.refused("stranger", "booked")
    cluster.delete(cluster.pod("stranger"))
    assert cluster.run("owner", gpus=8, labels={"run": "big"}) == "booked"


def see_the_drain_end(cluster, stored):
    assert cordoned(cluster) == {"pool-0"}
    reboot(cluster, "pool-0")
    until(lambda: drained(cluster) == ["pool-1"], lambda: cluster.read(stored["kernel"])["status"])
    assert marks(stored["pool-0"]).items() <= marks(cluster.node("pool-1")).items()
    reboot(cluster, "pool-1")
    cluster.status(stored["kernel"], lambda status: status["phase"] == "Completed")
    until(lambda: not cordoned(cluster) and not any(marks(cluster.node(name)) for name in ("pool-0", "pool-1")))
