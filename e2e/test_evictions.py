"""Evictions with victims that take a while to exit, through the real kube-scheduler."""

import pytest

from e2e.harness import member, until
from extender.kube.api.client import ApiError
from extender.sandbox.objects import custom, job, node, pod

GUEST = {"interruptible": "true"}
SLOW = {"exit_after": 6, "terminationGracePeriodSeconds": 30}


def fill(cluster, count, berth=GUEST, **options):
    """That many nodes, each full with one pod."""
    cluster.add_nodes(*(node(f"n{i}", gpus=8) for i in range(count)))
    cluster.create_at_once([pod(f"victim-{i}", gpus=8, berth=berth, **SLOW | options) for i in range(count)])
    cluster.running(*(f"victim-{i}" for i in range(count)))


def staying(cluster):
    return cluster.spread("victim").total()


@pytest.mark.parametrize(
    ("waiters", "victims"),
    [
        pytest.param(lambda: [pod("w", gpus=8)], 1, id="a pod"),
        pytest.param(lambda: [pod(f"w-{i}", gpus=4) for i in range(4)], 2, id="several pods"),
        pytest.param(lambda: [member("w", i, 3, gpus=8) for i in range(3)], 3, id="a gang"),
    ],
)
def test_slow_victims_are_waited_for(cluster, crash, waiters, victims):
    cluster.set_holds(after="0s")
    fill(cluster, 10)
    cluster.create(*waiters())
    until(lambda: staying(cluster) < 10)
    crash()
    cluster.all_bound(len(waiters()), "w")
    assert staying(cluster) == 10 - victims


def test_nobody_is_evicted_for_a_hold_while_its_write_fails(cluster, proxy):
    cluster.set_holds(after="0s")
    fill(cluster, 1, exit_after=0)
    fault = proxy.add("POST", "/reservations", times=1000)
    cluster.create(pod("big", gpus=8))
    until(lambda: fault.times < 992)
    assert not cluster.evicted()
    assert staying(cluster) == 1
    proxy.faults.clear()
    assert cluster.bound("big") == "n0"


def test_a_hold_that_a_quota_forbids_to_store_still_clears_its_node(cluster):
    cluster.set_holds(after="0s")
    fill(cluster, 1, exit_after=0)
    hard = {"count/reservations.berth.dev": "0"}
    cluster.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}})
    cluster.create(pod("big", gpus=8))
    assert cluster.bound("big") == "n0"


def test_an_overdue_pod_is_told_so_and_then_why_it_is_evicted(cluster):
    cluster.set_holds(after="0s")
    fill(cluster, 3, {"duration": "1s"}, terminationGracePeriodSeconds=1, exit_after=3)
    for i in range(3):
        cluster.told(f"victim-{i}", "It is overdue: its stated duration and grace period ended at")
    cluster.restart_berth()
    cluster.run("big", gpus=8)
    [victim] = until(cluster.evicted)
    assert "since it is overdue. That makes room for pod big." in cluster.events(victim)
    assert cluster.events(victim).count("It is overdue") == 1
    assert staying(cluster) == 2


def test_the_queued_tasks_of_a_job_do_not_evict_its_overdue_ones(cluster):
    cluster.set_holds(after="0s")
    cluster.add_nodes(*(node(f"n{i}", gpus=8) for i in range(12)))
    made = cluster.create(job("array", 14, gpus=8, berth={"duration": "1s"}, run_for=7))
    assert cluster.status(made, lambda status: status.get("succeeded") == 14).get("failed") is None
    assert any(event["reason"] == "Overdue" for event in cluster.items("events").values())
    assert not cluster.evicted()


def test_reported_evictions_evict_nobody_until_they_are_allowed(cluster):
    policy = cluster.create(custom("PlacementPolicy", "default", holds={"after": "0s"}, evictions="Reported"))
    cluster.status(policy)
    fill(cluster, 3, exit_after=1)
    cluster.create(pod("big", gpus=8))
    cluster.told("big", "Berth would have evicted victim-")
    until(lambda: "start" not in cluster.reserved("hold"))
    [told] = [name for name in cluster.items("pods") if "It would have been evicted" in cluster.events(name)]
    assert (told.startswith("victim"), staying(cluster)) == (True, 3)
    cluster.api.patch(policy, {"spec": {"evictions": "Allowed"}})
    cluster.bound("big")
    assert staying(cluster) == 2


def test_evictions_are_set_only_on_the_default_policy(cluster):
    with pytest.raises(ApiError, match=r"spec.evictions.*cluster-wide"):
        cluster.create(custom("PlacementPolicy", "other", evictions="Reported"))


def test_an_eviction_that_fails_for_a_moment_sends_berth_to_no_other_victim(cluster, proxy):
    cluster.set_holds(after="0s")
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    cluster.create(*(pod(f"victim-{i}", gpus=4, berth=GUEST, nodeName="ab"[i // 2], **SLOW) for i in range(4)))
    cluster.running(*(f"victim-{i}" for i in range(4)))
    proxy.add("POST", "/eviction", status=500, times=1)
    cluster.run("big", gpus=8)
    assert staying(cluster) == 2
