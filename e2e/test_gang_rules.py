"""Gangs under kube-scheduler's rules between pods and on volumes, and under one that Berth does not model."""

import json
import os

import pytest

from e2e.harness import member, until
from extender.model.selectors import ZONE
from extender.sandbox.objects import deployment, job, node, pod
from tests.rule_cases import Rule, random_case, rules_spec

PLANS = "/apis/berth.dev/v1alpha1/reservations"
ALL = {"gang-size": "all"}
HIGH = {
    "apiVersion": "scheduling.k8s.io/v1",
    "kind": "PriorityClass",
    "metadata": {"name": "rules-high"},
    "value": 1000,
}


def zones(cluster, letters, **options):
    cluster.add_nodes(*(node(f"{zone}{i}", labels={ZONE: zone}, **options) for i, zone in enumerate(letters)))


def using(claim):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}


@pytest.fixture
def high(cluster):
    cluster.create(HIGH)
    yield {"priorityClassName": "rules-high"}
    cluster.delete(HIGH)


@pytest.mark.parametrize("seed", range(int(os.environ.get("BERTH_RULE_SEEDS", 16))))
def test_kube_scheduler_accepts_every_member_and_a_plan_is_found_if_there_is_one(cluster, seed):
    case = random_case(seed)
    nodes, running, members = case.manifests()
    cluster.add_nodes(*nodes)
    cluster.create_at_once(running)
    cluster.running(*(actor.name for actor, _ in case.running))
    since = json.loads(cluster.kubectl("get", "--raw", PLANS))["metadata"]["resourceVersion"]
    cluster.create(*members)
    if not case.can_start():
        cluster.told("g-0", "gang 'g'")
        assert not cluster.reservations("gang")
        return
    until(lambda: all(cluster.node_of(actor.name) for actor in case.members))
    assert case.has_an_order([cluster.node_of(actor.name) for actor in case.members])
    history = cluster.kubectl("get", "--raw", f"{PLANS}?watch=1&timeoutSeconds=1&resourceVersion={since}")
    versions = [json.loads(line)["object"] for line in history.splitlines()]
    plans = {(each["metadata"]["uid"], str(each["status"]["placements"])) for each in versions if "status" in each}
    assert len(plans) == 1


def test_a_large_gang_with_a_hard_spread_starts_evenly(cluster):
    zones(cluster, "abc" * 4, cpu=4)
    cluster.create(job("g", 24, berth=ALL, run_for=600, labels={"app": "g"}, **rules_spec([Rule("spread", ZONE, "g")])))
    spread = cluster.all_bound(24)
    assert [sum(count for name, count in spread.items() if name[0] == zone) for zone in "abc"] == [8, 8, 8]


def test_members_with_an_affinity_to_their_leader_start_although_kube_scheduler_has_put_them_to_sleep(cluster):
    zones(cluster, "abab", cpu=2)
    cluster.create(*(member("g", number, 4, **rules_spec([Rule("affinity", ZONE, "leader")])) for number in (1, 2, 3)))
    cluster.refused("g-3", "pod affinity rules")
    leader = member("g", 0, 4)
    leader["metadata"]["labels"]["app"] = "leader"
    cluster.create(leader)
    assert len({name[0] for name in cluster.all_bound(4)}) == 1
    assert "backs off" not in cluster.events("g-1")


@pytest.mark.parametrize("is_senior", [True, False])
def test_a_gang_preempts_a_pod_that_bars_it_or_else_nobody(cluster, high, is_senior):
    zones(cluster, "aa", cpu=2)
    cluster.add_nodes(node("aside", cpu=1, labels={ZONE: "a"}))
    cluster.create(pod("db", labels={"app": "db"}, nodeName="aside", exit_in=3, **(high if is_senior else {})))
    cluster.create(deployment("victim", 2, cpu=2))
    cluster.all_bound(2, "victim")
    cluster.create(job("g", 2, cpu=2, berth=ALL, run_for=600, **high, **rules_spec([Rule("anti", ZONE, "db")])))
    if is_senior:
        until(lambda: any("keeps it out" in cluster.events(name) for name in cluster.items("pods")))
        assert not cluster.evicted()
    else:
        assert cluster.all_bound(2, "g") == {"a0": 1, "a1": 1}
        assert len(until(lambda: len(cluster.evicted()) >= 3 and cluster.evicted())) == 3


def test_a_missing_claim_is_named_and_keeps_no_node(cluster):
    zones(cluster, "aa", cpu=1)
    cluster.create(member("g", 0, 2), member("g", 1, 2, **using("absent")))
    cluster.refused("g-0", "member g-1's volume claim 'absent' does not exist")
    assert not cluster.reservations()
    assert "volume claim 'absent' does not exist" in cluster.berth("explain", "g-0")


def test_a_gang_that_fails_for_an_unknown_cause_evicts_once_and_gives_all_back(cluster, high):
    """The claim names a volume that does not exist, and Berth takes it for bound."""
    spec = {"accessModes": ["ReadWriteOnce"], "volumeName": "lost", "resources": {"requests": {"storage": "1Gi"}}}
    cluster.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec})
    zones(cluster, "aa", cpu=1)
    cluster.create(deployment("victim", 2, cpu=1))
    cluster.all_bound(2, "victim")
    cluster.create(member("g", 0, 2, **high), member("g", 1, 2, **high, **using("data")))
    cluster.told("g-0", "kube-scheduler refused member g-1 (0/2 nodes are available: pod has unbound immediate")
    until(lambda: len(cluster.evicted()) == 2)
    cluster.all_bound(2, "victim")
    assert not [name for name in ("g-0", "g-1") if cluster.pod(name)["status"].get("nominatedNodeName")]
    assert "pod has unbound immediate" in cluster.berth("explain", "g-0")
    cluster.create(pod("clock", cpu=0, run_for=13, nodeName="a0"))
    until(lambda: cluster.pod("clock")["status"]["phase"] == "Succeeded")
    assert len(cluster.evicted()) == 2
    assert not cluster.reservations("gang")


def test_a_gang_that_no_rack_holds_is_told_so(cluster):
    zones(cluster, "aabb", cpu=1)
    cluster.create(*(member("g", number, 3, berth={"gang-topology": ZONE}) for number in range(3)))
    cluster.refused(
        "g-2", f"can never start on the present nodes: even empty, they would not hold it within one {ZONE}"
    )
    assert "can never start" in cluster.berth("explain", "g-1")
