"""Placing around maintenance, through the real kube-scheduler."""

import pytest

from e2e.harness import soon, until
from extender.kube.api.client import ApiError
from extender.model.selectors import HOSTNAME
from extender.model.times import format_time
from extender.sandbox.objects import node, pod, window

GKE_TIME = "cloud.google.com/scheduled-maintenance-time"


def announce(cluster, name, **options):
    made = cluster.create(window(name, {HOSTNAME: name}, **options))
    cluster.status(made)
    return made


def test_pods_fill_no_maintenance_then_later_then_sooner_and_never_draining(cluster):
    signed = node("b-later", cpu=1, labels={GKE_TIME: str(soon(7200))})
    cluster.add_nodes(node("a-draining"), node("a-sooner", cpu=1), signed, node("c-none", cpu=1))
    announce(cluster, "a-draining", start=soon(60))
    announce(cluster, "a-sooner", start=soon(3600))
    assert [cluster.run(f"p{i}") for i in range(3)] == ["c-none", "b-later", "a-sooner"]
    cluster.create(pod("last"))
    cluster.refused("last", "draining for MaintenanceWindow a-draining")


def test_a_short_pod_packs_onto_a_scheduled_node_and_a_long_one_goes_elsewhere(cluster):
    cluster.add_nodes(node("a", cpu=4), node("b", cpu=8))
    announce(cluster, "a", start=soon(3600))
    assert cluster.run("short", berth={"duration": "30m"}) == "a"
    assert cluster.run("long", berth={"duration": "2h"}) == "b"


def test_a_long_pod_is_told_until_when_and_binds_then(cluster):
    cluster.add_nodes(node("a"))
    start = soon(3600)
    made = announce(cluster, "a", start=start, duration=2, leadTime=0)
    cluster.create(pod("long", berth={"duration": "2h"}))
    cluster.told("long", f"until {format_time(start + 2)}")
    start = soon(3)
    cluster.api.patch(made, {"spec": {"start": format_time(start)}})
    cluster.bound("long")
    assert soon(0) >= start + 2
    cluster.status(made, lambda status: status["phase"] == "Completed")


def test_a_burst_finds_the_three_of_1000_nodes_with_no_maintenance(own_cluster):
    cluster, free = own_cluster, {"n7", "n500", "n999"}
    cluster.add_nodes(*(node(f"n{i}", cpu=20, labels={} if f"n{i}" in free else {"pool": "x"}) for i in range(1000)))
    cluster.status(
        cluster.create(window("w", {"pool": "x"}, start=soon(3600))), lambda status: len(status["nodes"]) == 997
    )
    cluster.create_at_once([pod(f"p{i}") for i in range(60)])
    assert cluster.all_bound(60) == dict.fromkeys(free, 20)


def test_a_booking_moves_off_a_window_or_is_at_risk(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    made = cluster.book("training", start=soon(3600), duration="2h")
    announce(cluster, "a", start=soon(7200), duration="1h")
    cluster.status(made, lambda status: status["placements"][0]["node"] == "b")
    announce(cluster, "b", start=soon(7200), duration="1h")
    cluster.told("training", "node b has maintenance")


def test_node_claims_are_read_once_their_crd_arrives(cluster):
    cluster.add_nodes(node("a"), node("b"))
    cluster.install_crd("karpenter.sh", "v1", "NodeClaim", "Cluster")
    claim = {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": {"name": "claim"}}
    cluster.create(claim | {"spec": {"expireAfter": "1h"}, "status": {"nodeName": "a"}})
    try:
        until(lambda: cluster.verb("prioritize", {"Pod": pod("p"), "NodeNames": ["a", "b"]}).json()[1]["Score"] == 10)
        assert cluster.run("p") == "b"
    finally:
        cluster.delete(claim)


def test_an_empty_selector_is_refused_and_one_that_matches_nothing_says_so(cluster):
    with pytest.raises(ApiError, match=r"spec.nodeSelector.*must not be empty"):
        cluster.create(window("all", {}))
    with pytest.raises(ApiError, match=r"spec.duration.*longer than zero"):
        cluster.create(window("zero", {"a": "b"}, duration="0s"))
    cluster.status(cluster.create(window("typo", {"pool": "typo"})))
    assert "matches no node" in cluster.kubectl("get", "maintenancewindows")
    until(lambda: "matches no node" in str(cluster.api.get("/api/v1/events?fieldSelector=involvedObject.name=typo")))


def test_an_unreadable_sign_is_ignored_with_one_warning(cluster):
    cluster.add_nodes(node("a", labels={GKE_TIME: "tomorrow"}), node("b"))
    cluster.kubectl("label", "node", "a", "seen=again")
    assert cluster.run("p", berth={"constraints": "seen is_set"}) == "a"
    assert cluster.box.processes["berth"].log.read_text().count("tomorrow") == 1
