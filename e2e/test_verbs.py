"""The wire format."""

import pytest

from e2e.harness import until
from extender.kube.install.scheduler_config import scheduler_config
from extender.sandbox.objects import node, pod
from extender.webhook.app import MAX_REQUEST_BYTES

MALFORMED = [
    b"",
    b"{",
    b"null",
    b"[]",
    b"{}",
    b'{"Pod": {"metadata": {"name": "\xff"}, "spec": {}}, "NodeNames": []}',
    b'{"x":' + b"[" * 100_000,
    {"Pod": None, "NodeNames": ["a"]},
    {"Pod": pod("p", cpu="lots"), "NodeNames": ["a"]},
    {"Pod": pod("p", affinity=[]), "NodeNames": ["a"]},
    {"Pod": {"metadata": {"creationTimestamp": "then"}, "spec": {}}, "NodeNames": ["a"]},
]
MALFORMED_OFFERS = [{"Pod": pod("p"), **offer} for offer in ({}, {"NodeNames": [1]}, {"Nodes": {"items": [7]}})]
MALFORMED_VICTIMS = [{"Pod": pod("p"), "NodeNameToMetaVictims": each} for each in ([], {"a": {"Pods": [{"UID": 7}]}})]


@pytest.mark.parametrize("verb", ["filter", "prioritize", "preempt", "bind"])
def test_a_malformed_request_gets_a_400(cluster, verb):
    for body in MALFORMED + (MALFORMED_VICTIMS if verb == "preempt" else MALFORMED_OFFERS):
        response = cluster.verb(verb, body)
        assert (response.status, "malformed" in response.json()["Error"]) == (400, True), body


def test_a_bind_whose_name_and_uid_disagree_changes_nothing(cluster):
    cluster.add_nodes(node("a"))
    one, _ = (cluster.create(pod(name, scheduler="nobody")) for name in ("one", "other"))
    request = {"PodName": "other", "PodNamespace": cluster.namespace, "PodUID": one["metadata"]["uid"], "Node": "a"}
    assert "with that UID" in cluster.verb("bind", request).json()["Error"]
    assert cluster.spread() == {None: 2}
    until(lambda: cluster.verb("bind", request | {"PodName": "one"}).json() == {})
    assert (cluster.node_of("one"), cluster.node_of("other")) == ("a", None)


def test_only_the_best_node_scores_ten(cluster):
    cluster.add_nodes(*(node(f"n{i}", cpu=i + 1) for i in range(30)))
    scores = cluster.verb("prioritize", {"Pod": pod("p"), "NodeNames": [f"n{i}" for i in range(30)]}).json()
    assert [each["Host"] for each in scores if each["Score"] == 10] == ["n0"]


def test_whole_nodes_are_answered_in_kind(cluster):
    config = scheduler_config(cluster.box.berth_url)
    config["extenders"][0]["nodeCacheCapable"] = False
    config["profiles"][0]["schedulerName"] = "whole"
    cluster.box.start_scheduler("whole", config)
    try:
        bulky = [node(f"n{i}") for i in range(12)]
        for each in bulky:
            each["metadata"]["annotations"] = {"bulk": "x" * 200_000}
        cluster.add_nodes(*bulky)
        assert cluster.run("p", scheduler="whole", berth={"constraints": "metadata.name = n7"}) == "n7"
    finally:
        cluster.box.stop("whole")


def test_a_request_past_the_size_limit_gets_a_413(cluster):
    assert cluster.verb("filter", b" " * (MAX_REQUEST_BYTES + 1)).status == 413
