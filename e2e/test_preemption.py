"""Preemption, by kube-scheduler through the preempt verb and by the planner for gangs."""

import pytest

from e2e.harness import member, until
from extender.sandbox.loading import load
from extender.sandbox.objects import node, pod

HIGH = {"priorityClassName": "high"}


@pytest.fixture(autouse=True)
def priority_class(cluster):
    load(
        cluster.api,
        [{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100}],
    )


def fill(cluster, count, **options):
    cluster.add_nodes(*(node(f"n{i}", cpu=1, **options) for i in range(count)))
    cluster.create_at_once([pod(f"low-{i}", nodeName=f"n{i}") for i in range(count)])
    until(lambda: all(each["status"]["phase"] == "Running" for each in cluster.items("pods").values()))


@pytest.mark.parametrize("size", [3, 300])
def test_a_pod_that_needs_one_victim_evicts_one(cluster, size):
    """Idle nodes that only Berth refuses make kube-scheduler try again before its first victim is terminating."""
    fill(cluster, size // 2 + 1, labels={"ok": "1"})
    cluster.add_nodes(*(node(f"idle{i}") for i in range(size // 2)))
    for number in range(2):
        cluster.run(f"urgent-{number}", berth={"constraints": "ok is_set"}, **HIGH)
        assert cluster.spread("low").total() == size // 2 - number


def test_nobody_is_evicted_for_a_pod_that_berth_would_refuse(cluster):
    fill(cluster, 2)
    cluster.create(pod("urgent", berth={"drivers": "kata"}, **HIGH))
    cluster.told("urgent", "didn't offer the driver kata")
    assert cluster.spread("low").total() == 2


def test_a_pod_that_only_berth_keeps_out_gets_a_clear_reason(cluster):
    cluster.add_nodes(node("a"))
    sibling = {"labels": {"berth.dev/group": "g"}, "berth": {"constraints": "distinct_hosts"}}
    cluster.run("low", **sibling)
    cluster.create(pod("urgent", **sibling, **HIGH))
    cluster.refused("urgent", "no place for another sibling under the pod's constraint 'distinct_hosts'")


def test_the_preemptor_gets_the_room_of_a_slow_victim_before_a_rival(cluster):
    fill(cluster, 2)
    for each in cluster.items("pods").values():
        cluster.api.patch(each, {"metadata": {"annotations": {"sandbox.berth.dev/exit-after": "3"}}})
    cluster.create(pod("rival"))
    cluster.refused("rival", "Insufficient")
    cluster.run("urgent", **HIGH)
    assert (cluster.spread("low").total(), cluster.node_of("rival")) == (1, None)


def test_a_lone_victim_is_preferred_and_a_gangs_two_are_evicted_once(cluster):
    cluster.add_nodes(node("a", cpu=2))
    cluster.create(member("g", 0, 2), member("g", 1, 2))
    cluster.all_bound(2)
    cluster.add_nodes(node("b", cpu=2))
    cluster.create(pod("lone-0"), pod("lone-1"))
    cluster.all_bound(4)
    assert [cluster.run(f"urgent-{i}", cpu=2, **HIGH) for i in range(2)] == ["b", "a"]
    until(
        lambda: [cluster.events(name).count("Preempted") for name in ("g-0", "g-1")] == [1, 1],
        lambda: [cluster.events("g-0"), cluster.events("g-1")],
        seconds=45,
    )


def test_a_gang_evicts_only_once_it_would_fit_whole(cluster):
    fill(cluster, 3)
    cluster.create(*(member("wide", i, 4, **HIGH) for i in range(4)))
    cluster.told("wide-3", "they would hold 3 of its 4")
    assert cluster.spread("low").total() == 3
    cluster.create(*(member("pair", i, 2, **HIGH) for i in range(2)))
    cluster.all_bound(2, "pair")
    assert cluster.spread("low").total() == 1
