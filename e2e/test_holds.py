"""Holds and backfill, through the real kube-scheduler."""

from itertools import count

import pytest

from e2e.harness import until
from extender.kube.api.client import ApiError
from extender.sandbox.objects import STOCK, custom, deployment, node, pod


def stream(cluster, scheduler, turns, between=lambda: None):
    """Small pods keep a node of 4 CPUs busy, each arriving before the oldest ends. Gives the turns that `big` took."""
    numbers = count()
    running = [f"small-{next(numbers)}" for _ in range(3)]
    for name in running:
        cluster.run(name, scheduler=scheduler)
    cluster.create(pod("big", cpu=4, scheduler=scheduler))
    cluster.refused("big", "Insufficient cpu")
    if scheduler != STOCK:
        cluster.reserved("hold")
    for turn in range(1, turns + 1):
        name = f"small-{next(numbers)}"
        cluster.create(pod(name, scheduler=scheduler))
        until(lambda name=name: cluster.node_of(name) or cluster.message(name))
        running += [name] if cluster.node_of(name) else []
        between()
        cluster.finish(running.pop(0))
        if not running:
            cluster.bound("big")
            return turn
    return None


def test_a_whole_node_pod_starves_on_the_stock_scheduler(cluster):
    cluster.add_nodes(node("a", cpu=4))
    assert stream(cluster, STOCK, turns=20) is None
    assert not cluster.node_of("big")


def test_under_berth_it_starts_once_the_pods_on_its_held_node_have_ended(cluster, crash):
    cluster.set_holds(after="0s")
    cluster.add_nodes(node("a", cpu=4))
    assert stream(cluster, "berth", turns=20, between=crash) == 3
    cluster.told("small-3", "held for a waiting pod")
    until(lambda: not cluster.reservations() or not cluster.node_of("small-3"))
    cluster.finish("big")
    cluster.all_bound(3)
    until(lambda: not cluster.reservations())


def test_a_short_pod_backfills_and_a_long_one_waits(cluster):
    cluster.set_holds(after="1s", limit=1)
    cluster.add_nodes(node("a", cpu=4))
    cluster.run("running", berth={"duration": "1h"})
    big = cluster.create(pod("big", cpu=4))
    assert cluster.reserved("hold")["placements"] == [
        {"slot": 0, "node": "a", "count": 1, "pods": [big["metadata"]["uid"]]}
    ]
    cluster.create(pod("long", berth={"duration": "2h"}))
    cluster.refused("long", "would not end before it")
    assert cluster.run("short", berth={"duration": "30m"}) == "a"
    cluster.delete(big)
    assert cluster.bound("long") == "a"
    until(lambda: not cluster.reservations())


@pytest.mark.parametrize("cpu", [pytest.param(5, id="too large"), pytest.param(4, id="not beside a Deployment")])
def test_a_pod_that_could_never_fit_holds_nothing(cluster, cpu):
    cluster.set_holds(after="0s")
    cluster.add_nodes(node("a", cpu=4))
    cluster.create(deployment("web", 1))
    cluster.all_bound(1)
    cluster.create(pod("big", cpu=cpu))
    cluster.told("big", "holds no node")
    assert cluster.run("tiny") == "a"
    assert not cluster.reservations()


def test_a_daemon_set_pod_binds_on_a_held_node(cluster):
    cluster.set_holds(after="0s")
    cluster.add_nodes(node("a", cpu=4))
    cluster.run("running", cpu=2)
    cluster.create(pod("big", cpu=3))
    cluster.reserved("hold")
    daemons = deployment("agent", 1) | {"kind": "DaemonSet"}
    del daemons["spec"]["replicas"]
    cluster.create(daemons)
    assert cluster.all_bound(1, "agent") == {"a": 1}


def test_a_hold_without_progress_lapses(cluster):
    cluster.set_holds(after="0s", patience="1h", limit=1)
    cluster.add_nodes(node("a", cpu=4))
    cluster.run("running")
    cluster.create(pod("big", cpu=4))
    cluster.reserved("hold")
    cluster.create(pod("small"))
    cluster.told("small", "held for a waiting pod")
    cluster.api.patch(custom("PlacementPolicy", "default"), {"spec": {"holds": {"patience": "3s"}}})
    assert cluster.bound("small") == "a"


def test_holds_are_set_only_on_the_default_policy(cluster):
    with pytest.raises(ApiError, match=r"spec.holds.*cluster-wide"):
        cluster.create(custom("PlacementPolicy", "other", holds={"limit": 1}))
