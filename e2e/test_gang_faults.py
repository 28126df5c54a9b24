"""A fault at each step between a gang's plan and its last bind."""

import pytest

from e2e.harness import member, soon, until
from extender.model.times import format_time
from extender.sandbox.objects import node, pod

STEPS = {
    "planned": ("POST", "/reservations"),
    "at the barrier": ("PATCH", "/reservations/"),
    "past the barrier": ("POST", "/binding"),
    "partly bound": ("POST", "g-2/binding"),
}
"""Each step, with the write that must fail to keep a gang there."""


def reach(step, cluster, proxy):
    """Start a gang of three, and keep it at a step. Gives the fault that keeps it there."""
    cluster.add_nodes(*(node(f"n{i}", cpu=1) for i in range(4)))
    fault = proxy.add(*STEPS[step], times=10_000)
    cluster.create(member("g", 2, 3))
    cluster.refused("g-2", "waiting for members")
    cluster.create(member("g", 0, 3), member("g", 1, 3))
    until(lambda: fault.times < 10_000)
    if step == "partly bound":
        until(lambda: cluster.spread()[None] == 1)
    else:
        assert cluster.spread() == {None: 3}
    return fault


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("fault", ["berth", "scheduler", "member", "node"])
def test_the_whole_gang_runs_in_the_end(cluster, proxy, step, fault):
    keeping = reach(step, cluster, proxy)
    if fault == "berth":
        cluster.box.start_berth(kubeconfig=proxy.kubeconfig)
    elif fault == "scheduler":
        cluster.box.start_berth_scheduler()
    elif fault == "member":
        cluster.delete(cluster.pod("g-2"), gracePeriodSeconds=0)
        cluster.create(member("g", 3, 3))
    else:
        cluster.remove_node(min({"n0", "n1", "n2"} - set(cluster.spread())))
    keeping.times = 0
    nodes = {each["metadata"]["name"] for each in cluster.api.get("/api/v1/nodes")["items"]}
    assert len(set(cluster.all_bound(3)) & nodes) == 3
    until(lambda: not cluster.reservations())


@pytest.mark.parametrize("step", ["past the barrier", "partly bound"])
def test_once_its_plan_has_lapsed_its_room_is_released(cluster, proxy, step):
    keeping = reach(step, cluster, proxy)
    cluster.delete(cluster.pod("g-2"), gracePeriodSeconds=0)
    if step == "past the barrier":
        assert all(cluster.refused(name, "waiting for members") for name in ("g-0", "g-1"))
    keeping.times = 0
    cluster.create(*(pod(f"other-{i}") for i in range(4)))
    until(
        lambda: (
            cluster.spread("other")[None] == 3
            and all(cluster.message(n) or cluster.node_of(n) for n in cluster.items("pods"))
        )
    )
    cluster.box.stop("berth")
    (plan,) = cluster.reservations("gang").values()
    cluster.api.patch(plan, {"status": {"start": format_time(soon(-600))}}, "status")
    cluster.restart_berth()
    cluster.all_bound(4, "other")
    assert set(cluster.spread("g")) <= {None}
    until(lambda: not cluster.reservations())


def test_a_gang_that_ran_whole_is_not_evicted_for_being_short(cluster):
    cluster.add_nodes(node("a"))
    cluster.create(member("g", 0, 2), member("g", 1, 2))
    cluster.all_bound(2)
    until(lambda: not cluster.reservations())
    cluster.delete(cluster.pod("g-1"), gracePeriodSeconds=0)
    cluster.restart_berth()
    cluster.create(member("g", 2, 2))
    assert cluster.all_bound(2) == {"a": 2}
    assert cluster.node_of("g-0") == "a"
