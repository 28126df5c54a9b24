"""`helm upgrade` from an earlier commit's chart and code, `helm rollback` and the upgrade again, in a busy cluster.

`kind/test_upgrade.py` tells the same story with real pods.
"""

import os
import pickle
import signal
from functools import partial
from itertools import count

import pytest

from e2e.chart import CHART, HOME, ChartSandbox, Replica
from e2e.harness import ROOT, complaints, soon, until
from e2e.kind.workloads import RealCluster
from e2e.replicas import on_host
from e2e.test_drains import reboot
from e2e.upgrade.earlier import EARLIER, check_out_earlier
from e2e.upgrade.history import recorded
from e2e.upgrade.judge import GPU, violations
from e2e.upgrade.story import SPARE, Story
from extender.sandbox.cluster import answers
from extender.sandbox.objects import custom, node
from extender.sandbox.processes import free_port

UPGRADE = ("upgrade", "berth", CHART, "--reset-then-reuse-values", "--set=image.tag=today")


class Rollout:
    """The Deployment's controller and the kubelet, for one replica. An image's tag stands for a folder of code."""

    def __init__(self, box, code):
        self._box, self._code, self._serial = box, code, count()
        self._replicas = []

    def surge(self):
        """Start a pod of the Deployment as it now is, and wait until it is Ready."""
        box, name = self._box, f"replica-{next(self._serial)}"
        template = box.api.get(f"/apis/apps/v1/namespaces/{HOME}/deployments/berth")["spec"]["template"]
        folder = self._code[template["spec"]["containers"][0]["image"].partition(":")[2]]
        address = f"127.0.0.1:{free_port()}" if self._replicas else box.berth_address
        replica = Replica(box, name, address, [*on_host(name), "env", "-C", folder, f"PYTHONPATH={folder}"])
        replica.start_scheduler(box.account)
        replica.start_berth(box.account).wait_until(lambda: answers(f"http://{address}/readyz"))
        until(lambda: replica.probe_scheduler("readinessProbe"), f"{name}'s kube-scheduler", 90)
        self._replicas.append(replica)
        until(self._replicas[0].leads, "the oldest replica to lead")

    def finish(self):
        """End the old pod as the kubelet does, both containers at once."""
        old = self._replicas.pop(0)
        berth, scheduler = (self._box.processes.pop(name) for name in (old.name, f"{old.name}-scheduler"))
        os.kill(scheduler.pid, signal.SIGTERM)
        assert berth.stop(signal.SIGTERM) == 0
        scheduler.stop(signal.SIGTERM)
        until(self._replicas[0].leads, "the new replica to lead")

    def complaints(self):
        return [line for log in self._box.folder.glob("replica-*.log") for line in complaints(log.read_text())]


def are_grants_stored(cluster):
    """Only today's Berth writes `granted`, and only today's CRD keeps it."""
    return {"granted" in cluster.reservations()[name]["status"] for name in ("training", "tonight", "meanwhile")}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    earlier = check_out_earlier(tmp_path_factory.mktemp("earlier"))
    with ChartSandbox() as box:
        box.start_workloads()
        values = f"--set=nodeSelector.real=node,image.tag={EARLIER}"
        box.helm("install", "berth", earlier / "charts/berth", "--create-namespace", values)
        box.take_account()
        rollout = Rollout(box, {EARLIER: earlier, "today": ROOT})
        rollout.surge()
        cluster = RealCluster(box, "test")
        cluster.add_nodes(*(node(name, gpus=8) for name in "ab"), *(node(name, labels=SPARE) for name in "cd"))
        yield cluster, rollout


@pytest.fixture(scope="module")
def history(installed):
    cluster, rollout = installed
    story = Story(cluster, partial(reboot, cluster))
    with recorded(cluster) as history:
        story.begin()

        cluster.box.helm(*UPGRADE)
        rollout.surge()
        assert cluster.book("meanwhile", start=soon(86400), duration="1h")["status"]["phase"] == "Booked"
        assert are_grants_stored(cluster) == {False}, "the earlier code still leads"
        rollout.finish()
        until(lambda: are_grants_stored(cluster) == {True}, "today's code to take over the bookings")

        cluster.box.helm("rollback", "berth", "1")
        until(lambda: are_grants_stored(cluster) == {False}, "the earlier CRD")
        rollout.surge()
        rollout.finish()
        story.see_work_go_on()

        cluster.box.helm(*UPGRADE)
        rollout.surge()
        rollout.finish()
        until(lambda: are_grants_stored(cluster) == {True}, "today's code to take over the bookings again")
        story.end()
    return history


def test_nothing_is_lost_evicted_or_placed_twice(history):
    assert violations(history) == []


@pytest.mark.usefixtures("history")
def test_no_replica_crashed_or_lacked_a_right(installed):
    _, rollout = installed
    assert rollout.complaints() == []


@pytest.mark.usefixtures("history")
def test_the_new_kinds_are_served_and_the_tests_on_kind_clear_them(installed):
    cluster, _ = installed
    cluster.create(custom("UsageRecord", "left-behind", written="2025-01-01T00:00:00Z"))
    cluster.clear()
    assert cluster.kubectl("get", "teams,usagerecords,cronreservations,reservations", "--output=name") == ""


def last_of(history, name, condition=lambda manifest: True):
    return [
        each.manifest for each in history if each.manifest["metadata"]["name"] == name and condition(each.manifest)
    ][-1]


def every(history, prefix):
    return [each.manifest for each in history if each.manifest["metadata"]["name"].startswith(prefix)]


def move_a_booking(history):
    (placement,) = last_of(history, "training")["status"]["placements"]
    placement["node"] = "c"


def shift_a_booking(history):
    last_of(history, "meanwhile")["status"]["end"] = "2040-01-01T00:00:00Z"


def put_a_booking_at_risk(history):
    last_of(history, "training")["status"]["conditions"] = [{"type": "AtRisk", "status": "True"}]


def grant_both(history):
    last_of(history, "second")["status"] = last_of(history, "first")["status"]


def drop_the_hold_for_a_moment(history):
    index, held = next(
        (index, each)
        for index, each in enumerate(history)
        if each.manifest in every(history, "berth-hold-train") and "status" in each.manifest
    )
    history[index + 1 : index + 1] = [held._replace(is_gone=True), held]


def evict_the_spot_pod(history):
    last_of(history, "spot")["metadata"]["deletionTimestamp"] = "2040-01-01T00:00:00Z"


def evict_a_filler(history):
    for each in every(history, "filler-one"):
        each["status"].setdefault("conditions", []).append({"type": "DisruptionTarget", "status": "True"})


def delete_the_stranger(history):
    history.append(next(each for each in history if each.manifest in every(history, "stranger"))._replace(is_gone=True))


def bind_the_stranger(history):
    for each in every(history, "stranger"):
        each["spec"]["nodeName"] = last_of(history, "owner")["spec"]["nodeName"]


def enlarge_the_short_pods(history):
    for each in every(history, "short"):
        each["spec"]["containers"][0]["resources"]["limits"][GPU] = "3"


def bind_a_member_early(history):
    every(history, "train-0")[0]["spec"]["nodeName"] = last_of(history, "filler-other")["spec"]["nodeName"]


def leave_a_member_out(history):
    for each in every(history, "train-2"):
        each["spec"].pop("nodeName", None)


def cordon_both(history):
    for each in [*every(history, "c"), *every(history, "d")]:
        each["spec"]["unschedulable"] = True


def uncordon_early(history):
    last_of(history, "c", lambda node: node["spec"].get("unschedulable"))["spec"].clear()


def begin_a_turn_again(history):
    last_of(history, "kernel")["status"]["nodes"][0]["state"] = "Draining"


@pytest.mark.parametrize(
    ("falsify", "finding"),
    [
        (move_a_booking, "training: the booking lost its nodes or times"),
        (shift_a_booking, "meanwhile: the booking lost its nodes or times"),
        (put_a_booking_at_risk, "training: the booking was at risk"),
        (grant_both, "its room was booked twice"),
        (drop_the_hold_for_a_moment, "the gang's hold lost its nodes or times"),
        (evict_the_spot_pod, "spot: it was evicted, and not by the drain"),
        (evict_a_filler, "filler-one: it was evicted, and not by the drain"),
        (delete_the_stranger, "stranger: it was deleted"),
        (bind_the_stranger, "stranger: it took booked room"),
        (bind_the_stranger, "stranger: it went before the gang"),
        (enlarge_the_short_pods, "it overfilled its node"),
        (bind_a_member_early, "train-0: the gang began without room for all"),
        (leave_a_member_out, "the gang is not whole at the end"),
        (cordon_both, "two nodes were out at once"),
        (cordon_both, "it went to a cordoned node"),
        (uncordon_early, "c: it was uncordoned in its turn"),
        (begin_a_turn_again, "kernel: the turn of c began again"),
    ],
)
def test_the_judge_notices_a_falsified_history(history, falsify, finding):
    falsified = pickle.loads(pickle.dumps(history))
    falsify(falsified)
    assert finding in "\n".join(violations(falsified))
