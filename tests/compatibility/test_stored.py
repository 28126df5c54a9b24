from pathlib import Path

from extender.kube.manifests.expand import read_object
from extender.kube.manifests.files import read_manifests
from extender.model.maintenance import Drain, Turn
from extender.model.policy import HoldRules
from extender.model.reservation import Assignment, Kind
from extender.model.times import parse_time

STORED = Path(__file__).parent / "v1alpha1" / "stored.yaml"


def test_what_v1alpha1_stored_opens_whole():
    policy, booking, plan, window, pod = map(read_object, read_manifests(STORED))
    assert policy.rules.holds == HoldRules(after=30, limit=2, patience=600, backfill="Oldest")
    assert (policy.rules.order, policy.rules.advise, policy.rules.balance[0].expected) == (
        ("RevocableCPU", "BinPack"),
        True,
        3,
    )
    assert (booking.error, booking.start, booking.duration) == ("", booking.status.start, 12 * 3600)
    assert (booking.status.assignments, booking.status.risk.message) == (
        (Assignment(0, "gpu-3", 2), Assignment(1, "gpu-7", 1)),
        "lost",
    )
    assert (plan.kind, plan.pods, plan.status.reason, plan.key) == (
        Kind.GANG,
        ["uid-1", "uid-2"],
        "Planned",
        pod.gang.key,
    )
    assert window.drain == Drain(max_unavailable=25, in_percent=True, job_wait=1800, paused=True)
    assert window.progress.turns[1] == Turn(
        "gpu-3", "Draining", ("ml/notebook",), "waits", parse_time("2027-01-17T02:10:00Z"), "abc"
    )
    assert (pod.error, pod.annotations.duration, pod.gang.size, len(pod.annotations.constraints)) == ("", 5400, 2, 2)
