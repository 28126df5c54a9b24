"""Levels of topology, through the real kube-scheduler."""

from collections import Counter

import pytest

from e2e.harness import member
from extender.sandbox.objects import custom, job, node, pod

KUEUE, KAI = "kueue.x-k8s.io/podset-", "kai.scheduler/topology-"


def racks(**sizes):
    """`a1=3` is three nodes in rack 1 of block a, named a1-0 to a1-2."""
    return [
        node(f"{rack}-{number}", labels={"block": rack[0], "rack": rack[1]})
        for rack, size in sizes.items()
        for number in range(size)
    ]


def train(size, annotations):
    made = job("train", size, cpu=8, berth={"gang-size": "all"})
    made["spec"]["template"]["metadata"]["annotations"] |= annotations
    return made


def racks_by_index(cluster, size):
    cluster.all_bound(size, "train")
    pods = [each for name, each in sorted(cluster.items("pods").items()) if name.startswith("train")]
    return [each["spec"]["nodeName"][:2] for each in pods]


@pytest.mark.parametrize(
    "annotations",
    [
        {"berth.dev/gang-topology": "block\nrack size=2"},
        {KUEUE + "required-topology": "block", KUEUE + "slice-required-topology": "rack", KUEUE + "slice-size": "2"},
    ],
    ids=["berth", "kueue"],
)
def test_a_job_keeps_to_a_block_and_each_two_indexes_to_a_rack(cluster, annotations):
    cluster.add_nodes(*racks(a1=3, a2=1, b1=3, b2=3))
    cluster.create(train(4, annotations))
    assert racks_by_index(cluster, 4) in (["b1", "b1", "b2", "b2"], ["b2", "b2", "b1", "b1"])


@pytest.mark.parametrize(
    "annotations",
    [
        {"berth.dev/gang-topology": "block\nrack mode=soft"},
        {KUEUE + "required-topology": "block", KUEUE + "preferred-topology": "rack"},
        {KAI + "required-placement": "block", KAI + "preferred-placement": "rack"},
    ],
    ids=["berth", "kueue", "kai"],
)
def test_a_job_keeps_to_a_block_and_spans_few_racks(cluster, annotations):
    cluster.add_nodes(*racks(a1=3, b1=1, b2=2, b3=2))
    cluster.create(train(4, annotations))
    assert Counter(racks_by_index(cluster, 4)) == {"b2": 2, "b3": 2}


def test_sixty_small_pods_leave_a_rack_whole_for_a_gang(cluster):
    cluster.status(cluster.create(custom("PlacementPolicy", "default", topology=["rack"])))
    cluster.restart_berth()  # the status comes from kopf, whose watch is not the one that placement reads
    nodes = {f"n{number:02}": f"r{number % 3}" for number in range(12)}
    cluster.add_nodes(*(node(name, cpu=64, gpus=8, labels={"rack": rack}) for name, rack in nodes.items()))
    cluster.create_at_once([pod(f"small-{number}", gpus=1) for number in range(60)])
    broken = {nodes[name] for name in cluster.all_bound(60, "small")}
    assert len(broken) == 2
    cluster.create_at_once([member("big", number, 4, gpus=8, berth={"gang-topology": "rack"}) for number in range(4)])
    assert {nodes[name] for name in cluster.all_bound(4, "big")} == {"r0", "r1", "r2"} - broken
