"""`berth queue` and `berth explain` on a real cluster: they agree, and tell the truth about awkward work."""

import json

import pytest

from e2e.harness import until
from extender.model.times import parse_time
from extender.sandbox.objects import job, node, pod


def test_the_queue_has_a_line_to_a_workload_and_explain_agrees(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    cluster.run("late", gpus=1, berth={"duration": "1s"}, nodeSelector={"kubernetes.io/hostname": "b"})
    cluster.create(job("train", 2, gpus=7, run_for=7200, berth={"duration": "2h", "gang-size": "all"}))
    cluster.all_bound(2, "train")
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "absent"}}]
    cluster.create(
        job("sweep", 3, gpus=4, berth={"duration": "1h"}),
        job("unmounted", 1, gpus=1, volumes=volumes),
        pod("gated", gpus=1, schedulingGates=[{"name": "x/y"}]),
    )
    until(lambda: cluster.spread()[None] == 5)
    cluster.told("late", "It is overdue")

    rows = {row["name"]: row for row in json.loads(cluster.berth("queue", "-o", "json"))["workloads"]}
    assert {name: (row["pods"], row["gpus"], row["state"]) for name, row in rows.items()} == {
        "late": (1, 1, "Overdue"),
        "train": (2, 14, "Running"),
        "sweep": (3, 12, "Waiting"),
        "unmounted": (1, 1, "Blocked"),
        "gated": (1, 1, "Gated"),
    }
    assert parse_time(rows["sweep"]["expectedStart"]) == pytest.approx(parse_time(rows["train"]["end"]), abs=2)
    report = json.loads(cluster.berth("explain", "job/sweep", "-o", "json"))
    assert (report["reason"], report["expectedStart"]) == (rows["sweep"]["reason"], rows["sweep"]["expectedStart"])
    assert "train" in [each["name"] for each in report["inTheWay"]]
    assert rows["unmounted"]["expectedStart"] is None
    assert cluster.berth("explain", "job/unmounted").splitlines() == [
        "job/unmounted cannot start as it is.",
        "Its volume claim 'absent' does not exist.",
    ]
    lines = cluster.berth("queue", "-A").splitlines()
    assert len(lines) == 6
    assert lines[1].split()[:6] == [cluster.namespace, "pod/late", "-", "1", "1", "Overdue"]


def test_a_duration_on_the_job_itself_is_pointed_out_before_and_after_it_is_submitted(cluster):
    cluster.add_nodes(node("a"))
    train = job("train", 1, gpus=1)
    train["metadata"]["annotations"] = {"berth.dev/duration": "1h"}
    assert "move it to spec.template.metadata" in cluster.berth("explain", "-f", "-", input=json.dumps(train))
    cluster.create(train)
    [name] = until(lambda: list(cluster.items("pods")))
    cluster.told(name, "berth.dev/duration on its owner's own metadata has no effect")


def test_a_job_that_can_make_no_pods_is_told_why(cluster):
    cluster.create(job("train", 1, priorityClassName="absent"))
    cluster.told("train", "absent")
    assert "no PriorityClass with name absent" in cluster.berth("explain", "job/train")
    assert "'job/trian' was not found" in cluster.berth("explain", "job/trian", check=False)


def test_kubectl_shows_a_bookings_size_and_owners(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("b")
    assert {"8", "gpu", "run=big"} <= set(cluster.kubectl("get", "reservations").split())
