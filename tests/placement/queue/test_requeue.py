from msgspec.structs import replace

from extender.model.actions import Nominate, Pause, PostEvent, RequeueAt, Wake
from extender.model.events import Assumed, NodeBackedOff, Refused
from extender.model.reasons import STEERED
from extender.placement.filters.prefilter import needs_preparing
from extender.placement.planner import plan
from extender.placement.stack import place
from tests.builders import booking, cluster, gang, hours, node, policy, run_pass, see, waiting, where


def refuse(state, *pods):
    see(state, *pods)
    for pod in pods:
        state.apply(Refused(pod.uid, place(state, pod, None, 0).verdict.own_reasons(), at=0))


def test_a_refused_pod_is_woken_only_by_room_or_a_new_reason():
    state = cluster(node("a"))
    refuse(state, waiting(berth={"constraints": "x is_set\ny is_set"}))
    assert not run_pass(state, 1, Wake | Nominate)
    see(state, node("a", labels={"x": "1"}))
    assert len(run_pass(state, 2, Wake)) == 1
    assert not run_pass(state, 3, Wake | Nominate)
    see(state, node("a", labels={"x": "1", "y": "1"}))
    assert [action.node for action in run_pass(state, 4, Nominate)] == ["a"]
    assert not run_pass(state, 5, Wake | Nominate)


def test_room_for_one_wakes_the_highest_priority_alone():
    state = cluster()
    refuse(state, waiting("low"), waiting("high", since=2, priority=5))
    see(state, node("a", cpu=1))
    assert [action.pod.name for action in run_pass(state, 3, Nominate)] == ["high"]


def test_a_pod_that_never_reached_filter_is_told_once():
    state = cluster(node("a"), waiting(cpu=99, berth={"polcy": "x"}))
    (told,) = run_pass(state, 1, PostEvent)
    assert "berth.dev/policy" in told.message
    assert "autoscaler" not in told.message
    assert not run_pass(state, 2, PostEvent)


def test_steering_waits_for_the_failed_attempt_and_renews_a_cleared_nomination():
    pod = waiting()
    state = cluster(node("a"), pod)
    state.apply(Assumed(pod, "a", at=10, steered=True))
    assert not run_pass(state, 10, Nominate)
    see(state, pod := replace(pod, message=STEERED.text))
    for _ in range(3):
        assert run_pass(state, 10, Nominate)
        see(state, replace(pod, nominated="a"), pod)
    assert run_pass(state, 10, NodeBackedOff)


def test_a_drop_doubles_from_ten_seconds():
    pod = waiting()
    state = cluster(node("a"), pod)
    state.apply(NodeBackedOff(pod.uid, "a", at=0))
    assert (where(state, pod, 9), where(state, pod, 10)) == ("", "a")
    state.apply(NodeBackedOff(pod.uid, "a", at=10))
    assert (where(state, pod, 29), where(state, pod, 30)) == ("", "a")


def test_planning_changes_nothing_by_itself():
    state = cluster()
    refuse(state, waiting())
    see(state, node("a"))
    first, second = ([each for each in plan(state, 1) if not isinstance(each, Pause | RequeueAt)] for _ in range(2))
    assert first == second != []


def test_costly_constraints_are_prepared_for_a_member_whose_gang_is_incomplete():
    (member,) = gang(2, count=1, berth={"constraints": "metadata.name regexp ^[a-z0-9.-]{1,253}$"})
    state = cluster(*(node(f"n{i}") for i in range(500)), member)
    assert needs_preparing(state, member, 1)
    run_pass(state, 1)
    assert not needs_preparing(state, member, 1)


def test_a_plan_made_in_the_same_pass_does_not_give_a_short_pod_a_long_ones_refusal():
    def asking(name, since, duration, **options):
        return waiting(name, since=since, gpus=8, parked=True, berth={"duration": duration}, **options)

    state = cluster(
        policy(holds={"backfill": "Oldest", "limit": 0}),
        node("a", gpus=8),
        node("b", cpu=64),
        booking(on=["a"], start=hours(5), duration=hours(1)),
        asking("long", 1, "330m"),
        *gang(2, since=2, cpu=32),
        asking("short", 3, "2h"),
        asking("young", 4, "1h", cpu=2),
    )
    assert [each.pod.uid for each in run_pass(state, 10, Nominate) if each.node == "a"] == ["short"]
