"""Limits, durations and fair share, through the real kube-scheduler."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.harness import Cluster, condition_of, member, soon, until
from e2e.replicas import kill, two_replicas
from extender.model.resources import GPU
from extender.sandbox.objects import STOCK, custom, deployment, job, node, pod


def gpus(number, **pool):
    return {"resources": {GPU: str(number)}, "nodeSelector": {"matchLabels": pool}}


def set_team(cluster, name="lab", **spec):
    made = cluster.create(custom("Team", name, namespaces=[cluster.namespace], **spec))
    cluster.status(made, lambda status: status.get("conditions"))
    return made


@pytest.fixture
def other(cluster):
    """A second namespace."""
    made = Cluster(cluster.box, f"{cluster.namespace}-other")
    yield made
    made.clear()


def running_gpus(cluster):
    pods = [each for each in cluster.items("pods").values() if each["spec"].get("nodeName")]
    live = (each for each in pods if each["status"]["phase"] in ("Pending", "Running"))
    return sum(int(each["spec"]["containers"][0]["resources"]["limits"][GPU]) for each in live)


def is_settled(cluster, number):
    """Whether every pod is bound, or has been refused for the limit."""
    pods = cluster.items("pods").values()
    told = (
        each["spec"].get("nodeName") or "limit" in condition_of(each, "PodScheduled").get("message", "")
        for each in pods
    )
    return len(pods) == number and all(told)


def test_a_burst_of_pods_and_gangs_stops_at_the_limit_and_goes_on_as_they_end(cluster, other, crash):
    cluster.add_nodes(*(node(f"n{i}", cpu=64, gpus=8) for i in range(6)))
    set_team(cluster, limits=[gpus(12)])
    members = [member(f"g{gang}", number, 3, gpus=2, exit_after=2) for gang in range(3) for number in range(3)]
    cluster.create_at_once([*members[::2], *(pod(f"p{i}", gpus=1) for i in range(30)), *members[1::2]])
    crash()
    until(lambda: is_settled(cluster, 39), lambda: cluster.message("g0-0"))
    assert running_gpus(cluster) == 12
    assert other.run("free", gpus=8)

    for name, each in cluster.items("pods").items():
        if name.startswith("p"):
            cluster.delete(each)
    crash()
    cluster.create(pod("late", gpus=7))

    def two_gangs_run():
        assert running_gpus(cluster) <= 12
        return sum(count for name, count in cluster.spread("g").items() if name) == 6 or cluster.node_of("late")

    until(two_gangs_run, cluster.spread)


def test_a_failover_in_a_burst_passes_no_limit():
    with two_replicas() as (cluster, leader, standby):
        cluster.add_nodes(*(node(f"n{i}", cpu=64, gpus=8) for i in range(20)))
        set_team(cluster, limits=[gpus(100)])
        standby.proxy.paused.add("pods")
        with ThreadPoolExecutor() as threads:
            threads.submit(cluster.create_at_once, [pod(f"p{i}", gpus=1) for i in range(130)])
            until(lambda: len(cluster.spread()) > 2)
            kill(leader)
        until(standby.leads)
        standby.proxy.paused.clear()
        until(lambda: is_settled(cluster, 130), cluster.spread)
        assert running_gpus(cluster) == 100


def test_a_pool_has_its_own_limit_and_other_schedulers_pods_count(cluster):
    cluster.add_nodes(*(node(name, gpus=8, labels={"pool": name[0]}) for name in ("h1", "h2", "a1")))
    set_team(cluster, limits=[gpus(8, pool="h")])
    cluster.run("stock", gpus=8, scheduler=STOCK, nodeSelector={"pool": "h"})
    cluster.create(pod("picky", gpus=1, nodeSelector={"pool": "h"}))
    cluster.refused("picky", "limit of 8 nvidia.com/gpu on pool=h of team lab")
    assert cluster.run("easy", gpus=8) == "a1"
    assert cluster.run("borrower", gpus=4, berth={"interruptible": "true"}).startswith("h")
    cluster.finish("stock")
    assert cluster.bound("picky").startswith("h")


def test_bookings_and_pods_share_the_limit_along_the_timeline(cluster, crash):
    cluster.add_nodes(*(node(f"n{i}", gpus=8) for i in range(3)))
    team = set_team(cluster, limits=[gpus(8)], bookings={"maxDuration": "1d"})
    assert "limit of 1d" in condition_of(cluster.book("for-ever"), "Booked")["message"]
    greedy = cluster.book("greedy", count=2, duration="1h")
    assert (greedy["status"]["phase"], condition_of(greedy, "Booked")["reason"]) == ("Pending", "OverLimit")
    assert cluster.book("later", start=soon(3600), duration="1h")["status"]["phase"] == "Booked"
    crash()
    cluster.create(pod("long", gpus=4, berth={"duration": "2h"}))
    cluster.refused("long", "limit of 8")
    assert cluster.run("short", gpus=4, berth={"duration": "10m"})
    explained = cluster.berth("explain", "long")
    assert f"booking {cluster.namespace}/later with 8" in explained
    assert "Expected start" in explained

    cluster.api.patch(team, {"spec": {"limits": [gpus(2)]}})
    cluster.refused("long", "asks for more than the limit of 2")
    assert cluster.reservations()["later"]["status"]["phase"] == "Booked"
    assert cluster.evicted() == []


def test_a_large_pod_holds_the_limit_against_its_own_teams_small_ones(cluster):
    cluster.set_holds(after="0s")
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    set_team(cluster, limits=[gpus(8)])
    cluster.run("running", gpus=4, berth={"duration": "1h"})
    cluster.create(pod("big", gpus=8, berth={"duration": "1h"}))
    cluster.told("big", "Berth cannot place the pod")
    cluster.create(pod("long", gpus=1, berth={"duration": "2h"}))
    cluster.refused("long", "limit")
    cluster.run("short", gpus=1, berth={"duration": "1m"})
    assert not cluster.reservations()
    cluster.finish("short")
    cluster.finish("running")
    assert cluster.bound("big")
    assert not cluster.node_of("long")


def test_a_hold_on_a_node_outlasts_its_own_teams_backfill(cluster):
    cluster.set_holds(after="0s")
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=2))
    set_team(cluster, limits=[gpus(8)])
    cluster.run("running", berth={"duration": "1h"}, cpu=6, nodeSelector={"kubernetes.io/hostname": "a"})
    cluster.create(pod("big", gpus=8, cpu=6, berth={"duration": "1h"}))
    [hold] = until(cluster.reservations).values()
    cluster.run("short", gpus=1, berth={"duration": "10m"}, nodeSelector={"kubernetes.io/hostname": "b"})
    cluster.finish("running")
    # It asks for no GPU, so only the hold can keep it off the node.
    cluster.create(pod("long", cpu=6, berth={"duration": "2h"}, nodeSelector={"kubernetes.io/hostname": "a"}))
    cluster.refused("long", "held for a waiting pod")
    assert [each["metadata"]["uid"] for each in cluster.reservations().values()] == [hold["metadata"]["uid"]]
    cluster.finish("short")
    assert cluster.bound("big") == "a"


def test_the_duration_is_recorded_at_binding_and_a_longer_one_waits(cluster):
    cluster.add_nodes(node("a"))
    team = set_team(cluster, duration={"default": "12h", "max": "3d"})
    cluster.create(
        deployment("web", 2), job("batch", 1, run_for=600), pod("bare"), pod("long", berth={"duration": "4d"})
    )
    cluster.refused("long", "longer duration than the limit of 3d of team lab")
    cluster.all_bound(2, "web")
    cluster.all_bound(2, "ba")
    cluster.api.patch(team, {"spec": {"duration": {"default": "1s", "max": "5d"}}})
    cluster.bound("long")
    recorded = {
        name[:3]: each["metadata"].get("annotations", {}).get("berth.dev/duration")
        for name, each in cluster.items("pods").items()
    }
    assert recorded == {"web": None, "bat": "12h", "bar": "12h", "lon": "4d"}


def flood(cluster, number):
    """It fills the one node, and has the rest waiting."""
    cluster.add_nodes(node("a", cpu=64, gpus=8))
    cluster.status(cluster.create(custom("Team", "default")))
    for index in range(4):
        cluster.run(f"first-{index}", gpus=2, exit_after=2)
    cluster.create_at_once([pod(f"flood-{index}", gpus=2) for index in range(number)])
    until(lambda: cluster.metric("berth_waiting_pods") == number)


def test_a_flood_of_older_pods_does_not_keep_a_lighter_team_from_freed_room(cluster, other, crash):
    flood(cluster, 150)
    other.create(pod("light-0", gpus=2), pod("light-1", gpus=2), member("g", 0, 2, gpus=1), member("g", 1, 2, gpus=1))
    for name in other.items("pods"):
        other.refused(name, "Insufficient")
    until(lambda: "Another team is ahead" in " ".join(each["message"] for each in cluster.items("events").values()))
    crash()
    assert f"Ahead of it by fair share: {other.namespace}" in cluster.berth("explain", "flood-7")
    for index in range(3):
        cluster.delete(cluster.pod(f"first-{index}"))
    other.all_bound(4)
    assert cluster.spread("flood").keys() == {None}
    cluster.finish("first-3")
    until(lambda: cluster.spread("flood")["a"] == 1)
    assert cluster.evicted() == []


def test_room_does_not_idle_for_a_lighter_team_whose_pods_cannot_start(cluster, other):
    flood(cluster, 5)
    claim = {"name": "gpu", "resourceClaimName": "missing"}
    other.create_at_once([pod(f"stuck-{index}", gpus=2, resourceClaims=[claim]) for index in range(20)])
    other.create(
        pod(
            "picky",
            gpus=2,
            affinity={
                "podAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": [
                        {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"n": str(n)}}}
                        for n in range(9)
                    ]
                }
            },
        )
    )
    other.refused("picky", "Insufficient")
    cluster.finish("first-0")
    until(lambda: cluster.spread("flood")["a"] == 1, cluster.spread, seconds=30)
    assert not other.node_of("picky")
