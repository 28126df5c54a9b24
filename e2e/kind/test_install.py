"""The chart's pods under a real kubelet: starting, failing over, upgrading and leaving."""

import json

from e2e.chart import HOME
from e2e.harness import condition_of, until
from e2e.kind import release
from e2e.kind.workloads import real
from extender.sandbox.objects import STOCK, custom, deployment, job, pod

WHO_AND_WHERE = "import os; print(os.getuid(), bool(os.statvfs('/').f_flag & os.ST_RDONLY))"


def test_both_replicas_run_as_65532_on_a_read_only_root(cluster):
    replicas = release.replicas(cluster.box)
    assert len(replicas) == 2
    for name, replica in replicas.items():
        assert [(each["ready"], each["restartCount"]) for each in replica["status"]["containerStatuses"]] == [
            (True, 0)
        ] * 2
        assert cluster.execute(name, "python3", "-c", WHO_AND_WHERE, namespace=HOME).split() == ["65532", "True"]


def test_a_policy_gets_its_status_and_a_booking_its_event(cluster):
    policy = cluster.create(custom("PlacementPolicy", "default"))
    cluster.status(policy)
    assert condition_of(cluster.read(policy), "Valid")["status"] == "True"
    (placement,) = cluster.book("training")["status"]["placements"]
    cluster.told("training", f"On {placement['node']}, from")


def test_doctor_passes_through_the_pod_proxy(cluster):
    findings = json.loads(cluster.berth("doctor", "-o", "json", namespace=HOME))["findings"]
    assert [each for each in findings if each["level"] != "ok"] == []
    (watches,) = [each for each in findings if each["check"] == "watches"]
    assert all(name in str(watches) for name in release.replicas(cluster.box))


def test_work_goes_on_when_the_leaders_pod_is_deleted(cluster):
    (placement,) = cluster.book("training")["status"]["placements"]
    load = real(job("load", 4, gpus=2), seconds=2)
    load["spec"]["completions"] = 24
    cluster.create(load)
    cluster.status(load, lambda status: status.get("succeeded", 0) >= 2)
    old = release.leader(cluster.box)
    cluster.kubectl("delete", "pod", old, "--wait=false", namespace=HOME)
    assert cluster.read(load)["status"]["succeeded"] < 20, "some pods must be left for the next leader"
    until(lambda: cluster.read(load)["status"]["succeeded"] == 24, lambda: cluster.read(load)["status"], 180)
    assert not cluster.read(load)["status"].get("failed")
    assert placement["node"] not in {each["spec"]["nodeName"] for each in cluster.items("pods").values()}
    release.until_settled(cluster.box)
    assert release.leader(cluster.box) != old


def test_an_upgrade_keeps_bookings_and_turns_adoption_on(cluster):
    booked = cluster.book("training")
    before = release.replicas(cluster.box)
    release.install(cluster.box, "--set=adopt.enabled=true")
    assert not before.keys() & release.replicas(cluster.box).keys()
    assert cluster.read(booked)["status"]["placements"] == booked["status"]["placements"]

    cluster.kubectl("label", "namespace", cluster.namespace, "berth.dev/adopt=true")
    owner = real(pod("owner", gpus=8, scheduler=STOCK, labels={"run": "big"}))
    trial = f"/api/v1/namespaces/{cluster.namespace}/pods?dryRun=All"
    until(lambda: cluster.api.request("POST", trial, owner)["spec"]["schedulerName"] == "berth", "the webhook")
    assert cluster.create(owner)["spec"]["schedulerName"] == "berth"
    (running,) = cluster.running("owner")
    assert running["spec"]["nodeName"] == booked["status"]["placements"][0]["node"]


def test_running_pods_stay_after_uninstalling(cluster):
    def containers():
        return {each["status"]["containerStatuses"][0]["containerID"] for each in cluster.running("web", 2)}

    cluster.create(real(deployment("web", 2, gpus=1)))
    before = containers()
    release.uninstall(cluster.box)
    assert containers() == before
    for name in cluster.ready("web"):
        assert cluster.execute(name, "hostname").strip() == name
