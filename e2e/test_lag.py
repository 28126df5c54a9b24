"""Retries and the ledger, when watches lag and writes fail."""

from e2e.harness import condition_of, until
from extender.sandbox.objects import custom, node, pod


def test_a_pod_binds_once_berths_reason_goes_although_a_built_in_one_stays(cluster):
    cluster.add_nodes(node("a", taints=[{"key": "k", "effect": "NoSchedule"}]), node("b", gpus=8))
    booked = cluster.book("b")
    cluster.create(pod("p", gpus=1))
    cluster.refused("p", "booked")
    cluster.delete(booked)
    assert cluster.bound("p") == "b"


def test_a_pod_binds_once_a_delayed_watch_catches_up(cluster, proxy):
    cluster.add_nodes(node("a", cpu=1))
    cluster.run("first")
    proxy.paused.add("pods")
    cluster.finish("first")
    cluster.create(pod("second"))
    cluster.refused("second", "Insufficient cpu")
    proxy.paused.clear()
    assert cluster.bound("second") == "a"


def test_the_next_owner_gets_the_slot_after_a_failed_bind(cluster, proxy):
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("b")
    fault = proxy.add("POST", "first/binding", times=100)
    first = cluster.create(pod("first", gpus=8, labels={"run": "big"}))
    until(lambda: fault.times < 100)
    cluster.delete(first)
    assert cluster.run("second", gpus=8, labels={"run": "big"}) == "a"


def test_a_deletion_during_a_gap_in_the_watch_frees_the_room(cluster, proxy):
    cluster.add_nodes(node("a", cpu=1))
    cluster.run("first")
    until(lambda: cluster.pod("first")["status"]["phase"] == "Running")
    proxy.paused.add("pods")
    cluster.delete(cluster.pod("first"), gracePeriodSeconds=0)
    proxy.cut_watches("expire")
    assert cluster.run("second") == "a"


def test_a_pod_recreated_during_a_gap_still_counts(cluster, proxy):
    cluster.add_nodes(node("a", cpu=1))
    cluster.run("same")
    proxy.paused.add("pods")
    cluster.delete(cluster.pod("same"), gracePeriodSeconds=0)
    cluster.create(pod("same", nodeName="a"))
    listed = proxy.requests.count(("GET", "/api/v1/pods"))
    proxy.cut_watches("expire")
    until(lambda: proxy.requests.count(("GET", "/api/v1/pods")) >= listed + 2)
    reply = until(
        lambda: (
            cluster.verb("filter", {"Pod": pod("probe"), "NodeNames": ["a"]}).json().get("FailedAndUnresolvableNodes")
        )
    )
    assert reply == {"a": "Insufficient cpu"}


def test_a_binding_that_is_written_but_not_answered_counts_once(cluster, proxy):
    cluster.add_nodes(node("a", cpu=2))
    proxy.add("POST", "slow/binding", passes_on=True, delay=40)
    cluster.run("slow")
    assert cluster.run("second") == "a"
    cluster.told("slow", "the binding failed")
    cluster.finish("second")
    assert cluster.run("third") == "a"
    assert sum(path.endswith("slow/binding") for _, path in proxy.writes()) == 1


def test_watches_that_stall_or_are_refused_resume(cluster, proxy):
    cluster.add_nodes(node("a"))
    cluster.status(cluster.create(custom("PlacementPolicy", "early")))
    proxy.add("GET", "watch=true", status=429, times=4)
    proxy.cut_watches("stall")
    late = cluster.create(custom("PlacementPolicy", "late"))
    assert cluster.run("p", berth={"policy": "late"}) == "a"
    until(lambda: condition_of(cluster.read(late), "Valid"))
