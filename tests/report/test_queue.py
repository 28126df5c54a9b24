from unittest.mock import patch

import pytest

from extender.model.pod import Controller
from extender.model.records import DaemonSet
from extender.model.times import format_time
from extender.report import waits
from extender.report.queue import QueueRequest, list_queue
from tests.builders import DAEMON_SET, JOB, booking, cluster, gang, gpu_limit, hours, node, pod, team, timed, waiting

NOW = 1000


def rows(*objects, **request):
    return {row.name: row for row in list_queue(cluster(*objects), QueueRequest(**request), NOW).workloads}


def full(seconds=500, **options):
    return node("a", gpus=8), timed(seconds, name="busy", gpus=8, on="a", started=NOW, **options)


def test_a_workload_has_one_row_however_many_pods_it_has():
    tasks = [timed(500, gpus=4, on="a", started=NOW, controller=JOB) for _ in range(2)]
    web = pod(on="a", controller=Controller("ReplicaSet", "web-5d8", "uid"), labels={"pod-template-hash": "5d8"})
    agent = DaemonSet(DAEMON_SET.uid, "default"), pod(on="a", controller=DAEMON_SET)
    found = rows(node("a", gpus=8), *tasks, waiting(gpus=4, controller=JOB), web, *agent, *gang(2, gpus=2, since=5))
    assert [(row.kind, row.name, row.pods, row.running, row.gpus, row.state) for row in found.values()] == [
        ("Deployment", "web", 1, 1, 0, "Running"),
        ("Job", "batch", 3, 2, 12, "PartlyRunning"),
        ("Gang", "g", 2, 0, 4, "Waiting"),
    ]
    assert found["batch"].end == found["batch"].expected_start == found["g"].expected_start == format_time(NOW + 500)


def test_waiting_work_is_listed_by_priority_and_then_age():
    queue = waiting("new", gpus=8, since=9), waiting("old", gpus=8), waiting("high", gpus=8, since=20, priority=5)
    found = rows(*full(priority=9), *queue)
    assert [(name, row.position) for name, row in found.items()] == [
        ("busy", None),
        ("high", 1),
        ("old", 2),
        ("new", 3),
    ]


def test_a_team_that_runs_nothing_is_listed_ahead_and_keeps_its_place_in_a_listing_of_one_namespace():
    objects = *full(namespace="x"), team(), waiting("x2", gpus=8, namespace="x"), waiting("y", gpus=8, since=9)
    assert list(rows(*objects)) == ["busy", "y", "x2"]
    assert [(row.team, row.position) for row in rows(*objects, namespace="x").values()] == [("x", None), ("x", 2)]


def test_overdue_work_is_marked():
    [row] = rows(node("a"), timed(60, on="a", started=1)).values()
    assert (row.state, row.overdue, row.end) == ("Overdue", True, format_time(61))


@pytest.mark.parametrize(
    ("pods", "state", "reason"),
    [
        ([waiting(gpus=8, volume_claims=("data",))], "Blocked", "Its volume claim 'data' does not exist."),
        ([pod(gpus=8, gated=True)], "Gated", "It has a scheduling gate, so no scheduler looks at it yet."),
        ([waiting(gpus=8, scheduler="volcano")], "Blocked", "Its scheduler is volcano, not Berth."),
        (gang(3, count=2), "Blocked", "Its gang has 2 of the 3 pods that must exist at once."),
        ([waiting(gpus=9)], "Blocked", "No node suits it: 1 node was too small for the pod's nvidia.com/gpu."),
        (
            [waiting(message="0/1 nodes are available: 1 node(s) exceed max volume count.")],
            "Blocked",
            "kube-scheduler refuses it: 0/1 nodes are available: 1 node(s) exceed max volume count.",
        ),
    ],
)
def test_work_that_time_will_not_help_gets_its_true_reason_and_no_start(pods, state, reason):
    row = list(rows(*full(), *pods).values())[-1]
    assert (row.state, row.reason, row.expected_start) == (state, reason, None)


def test_room_and_limits_are_told_apart():
    assert rows(*full(), waiting("w", gpus=2))["w"].reason == (
        "It waits for room: no node that it may use has 2 GPUs free."
    )
    limited = rows(*full(), node("b", gpus=8), team(limits=[gpu_limit(8)]), waiting("w", gpus=2))["w"]
    assert (limited.why, limited.expected_start) == ("Limit", format_time(NOW + 500))


@pytest.mark.parametrize(("visible", "who"), [(None, "lab/b"), (frozenset({"default"}), "another namespace")])
def test_a_booking_is_named_only_to_those_who_may_see_it(visible, who):
    booked = booking(on=["a"], namespace="lab", start=hours(2))
    assert rows(node("a", gpus=8), booked, waiting("w", gpus=8), visible=visible)["w"].reason == (
        f"The free room that suits it is booked by {who} from 1970-01-01T02:00:00Z, "
        "and it states no berth.dev/duration."
    )


def test_a_reason_quotes_no_spec_that_the_caller_may_not_read():
    found = rows(*full(), waiting("w", volume_claims=("secret",)), visible=frozenset({"other"}))
    assert found["w"].reason == "A claim of a volume or a device is not ready."


def test_jobs_that_differ_only_in_name_are_judged_once():
    jobs = [waiting(gpus=8, controller=Controller("Job", f"j{n}", f"j{n}"), labels={"job": f"j{n}"}) for n in range(9)]
    with patch.object(waits, "filter_ignoring_gang", wraps=waits.filter_ignoring_gang) as judged:
        assert len(rows(*full(), *jobs)) == 10
    assert judged.call_count == 1
