"""`berth usage`, against sums over the pods' own times."""

import json
import subprocess
import sys
import time

import pytest

from e2e.harness import Cluster, condition_of, soon, until
from e2e.replicas import kill, two_replicas
from extender.model.resources import GPU
from extender.model.times import parse_time
from extender.sandbox.objects import STOCK, custom, node, pod

RECORDS = "/apis/berth.dev/v1alpha1/usagerecords"


def gpu_seconds(cluster, by="team"):
    """Used, booked and idle."""
    rows = json.loads(cluster.berth("usage", "--since=1d", "--by", by, "-o", "json"))["rows"]
    return {
        row[by]: pytest.approx([3600 * row[f"{each}Hours"] for each in ("used", "booked", "idle")], rel=0.001)
        for row in rows
        if row["resource"] == GPU
    }


def batch(name, seconds=None, **options):
    return pod(name, run_for=seconds, restartPolicy="Never", **options)


def own_gpu_seconds(cluster):
    """Once all its pods have finished."""

    def finished():
        pods = cluster.items("pods").values()
        return pods if all(each["status"]["phase"] in ("Succeeded", "Failed") for each in pods) else None

    return sum(
        int(each["spec"]["containers"][0]["resources"]["limits"][GPU])
        * (parse_time(condition_of(each, "Ready")["lastTransitionTime"]) - parse_time(each["status"]["startTime"]))
        for each in until(finished, "the pods to finish")
    )


def stored_gpus(cluster):
    """The seconds used, and the rate."""
    totals = [total for each in cluster.api.get(RECORDS)["items"] for total in each["spec"].get("totals", ())]
    totals = [total for total in totals if total["resource"] == GPU]
    today = [total for total in totals if total["until"][:10] == max(each["until"] for each in totals)[:10]]
    return sum(each["seconds"].get("used", 0) for each in totals), sum(each["rates"].get("used", 0) for each in today)


def test_usage_agrees_with_the_pods_own_times_through_a_kill_and_a_failover():
    with two_replicas() as (cluster, leader, standby):
        cluster.box.start_workloads()
        other = Cluster(cluster.box, "other")
        cluster.add_nodes(node("a", cpu=32, gpus=32))
        assert "No Team exists" in cluster.berth("usage")
        cluster.create(custom("Team", "lab", namespaces=[cluster.namespace]), custom("Team", "default"))
        cluster.create(
            batch("short", 2, gpus=3), batch("long", 25, gpus=2), batch("fails", gpus=1, activeDeadlineSeconds=7)
        )
        other.create(batch("elsewhere", 9, gpus=4, scheduler=STOCK, nodeName="a"))
        until(lambda: cluster.api.get(RECORDS)["items"], "the first record")

        cluster.box.stop(leader.name)
        other.create(batch("unseen", 1, gpus=5, nodeName="a"))
        until(lambda: other.pod("unseen")["status"]["phase"] == "Succeeded")
        leader.start_berth(leader.proxy.kubeconfig)
        cluster.create(batch("across", 8, gpus=6))
        cluster.running("across")
        assert standby.proxy.writes() == []
        kill(leader)
        cluster.create(batch("after", 3, gpus=7))

        expected = {"lab": [own_gpu_seconds(cluster), 0, 0], "other": [own_gpu_seconds(other), 0, 0]}
        assert gpu_seconds(cluster) == expected
        total = sum(used for used, _, _ in expected.values())
        until(lambda: stored_gpus(cluster) == (total, 0), lambda: f"{total}: {stored_gpus(cluster)}", seconds=130)
        for each in (cluster, other):
            each.api.request("DELETE", f"/api/v1/namespaces/{each.namespace}/pods")
        assert gpu_seconds(cluster) == expected


def test_idle_bookings_are_counted_and_an_idle_cluster_is_not_written_to(cluster, proxy):
    cluster.add_nodes(node("a", gpus=16))
    cluster.create(custom("Team", "default"))
    booked = cluster.book("class", gpus=8, start=soon(5), duration="20s")
    cluster.status(booked, lambda status: status["phase"] == "Active")
    cluster.create(batch("owner", 3, gpus=6, labels={"run": "big"}))
    used = own_gpu_seconds(cluster)
    cluster.status(booked, lambda status: status["phase"] == "Expired")
    assert gpu_seconds(cluster, "namespace")[cluster.namespace] == [used, 8 * 20, 8 * 20 - used]

    cluster.run("endless", gpus=2)
    until(lambda: stored_gpus(cluster)[1] == 2, "the endless pod to be stored", seconds=130)
    until(lambda: "decayed" in [path for _, path in proxy.writes() if path.startswith(RECORDS)][-1], "its second half")
    writes = proxy.writes()
    assert len([path for _, path in writes if path.startswith(RECORDS)]) <= 6
    time.sleep(65)  # only a whole period without a write shows that there is none
    assert proxy.writes() == writes

    cluster.delete(cluster.pod("owner"))
    started = parse_time(cluster.pod("endless")["status"]["startTime"])
    viewer = ["usage", "--since=1d", "-o", "json", "--kubeconfig", _viewer(cluster)]
    done = subprocess.run([sys.executable, "-m", "extender", *viewer], capture_output=True, text=True, check=True)
    report = json.loads(done.stdout)
    row = next(row for row in report["rows"] if (row["team"], row["resource"]) == (cluster.namespace, GPU))
    assert 3600 * row["usedHours"] == pytest.approx(used + 2 * (parse_time(report["until"]) - started), rel=0.001)
    assert 3600 * row["idleHours"] == pytest.approx(8 * 20 - used, rel=0.001)
    assert "estimated" in done.stderr


def _viewer(cluster):
    """The kubeconfig of one who may read Berth's own kinds, and write none."""
    cluster.kubectl("create", "serviceaccount", "viewer")
    account = f"{cluster.namespace}:viewer"
    cluster.kubectl("create", "clusterrolebinding", account, "--clusterrole=berth-view", f"--serviceaccount={account}")
    assert (
        "no"
        in cluster.kubectl(
            "auth", "can-i", "update", "usagerecords", f"--as=system:serviceaccount:{account}", check=False
        ).split()
    )
    return cluster.box.write_kubeconfig(
        cluster.box.folder / "viewer", token=cluster.kubectl("create", "token", "viewer").strip()
    )
