"""The commands take a second profile's pods for Berth's, once they are told its name."""

import json

import pytest

from extender.sandbox.objects import deployment, node, pod

NAMED = ("--scheduler-name=berth", "--scheduler-name=berth-gpu")


@pytest.fixture
def waiting(cluster):
    """No kube-scheduler here has that profile, so the pod is marked as one would mark it."""
    cluster.add_nodes(node("a"))
    made = cluster.create(pod("p", scheduler="berth-gpu"))
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    cluster.api.patch(made, {"status": {"conditions": [refused]}}, "status")
    return f"{cluster.namespace}/p"


def data(cluster, *words):
    return json.loads(cluster.berth(*words, "-o", "json"))


def test_explain_does_not_blame_the_scheduler(cluster, waiting):
    assert "Its scheduler is berth-gpu" in data(cluster, "explain", "p")["causes"][0]
    report = data(cluster, "explain", "p", *NAMED)
    assert (report["pod"], report["causes"], report["expectedNode"]) == (waiting, [], "a")


def test_the_timeline_has_the_pod_in_its_queue(cluster, waiting):
    assert data(cluster, "timeline")["waiting"] == []
    assert [each["pod"] for each in data(cluster, "timeline", *NAMED)["waiting"]] == [waiting]


def test_doctor_lists_what_would_be_stranded(cluster, waiting):
    cluster.create(deployment("web", 0, scheduler="berth-gpu"))
    assert waiting not in cluster.berth("doctor", "--uninstall")
    printed = cluster.berth("doctor", "--uninstall", *NAMED, check=False)
    assert f"{waiting} would wait for ever" in printed
    assert f"deployment {cluster.namespace}/web" in printed
