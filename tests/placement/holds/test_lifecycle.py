import numpy as np
import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, Nominate, PostEvent, RequeueAt, WriteReservation
from extender.model.events import Deleted, Refused
from extender.model.pod import Controller, Pod
from extender.model.reservation import Kind
from extender.placement.holds.search import shortfall
from tests.builders import (
    REPLICA_SET,
    booked_nodes,
    booking,
    cluster,
    feasible,
    node,
    owner,
    pod,
    policy,
    run_pass,
    see,
    timed,
    waiting,
    where,
)


def eager(**holds):
    return policy(holds={"after": 0, **holds})


def held(state, now=1):
    """Each holder's node and start, after a pass."""
    run_pass(state, now)
    holds = state.reservations.by_kind[Kind.HOLD].values()
    return {hold.pods[0]: (hold.status.assignments[0].node, hold.status.start) for hold in holds}


def test_shortfall():
    free = np.array([[7, 4, 1, 0], [7, 16, 1, 0]])
    assert shortfall(np.array([[8], [8]]), free).tolist() == [0.25, 0.5, 1.75, 2]


def test_a_pod_holds_after_two_minutes_where_it_can_start_soonest():
    state = cluster(
        *map(node, "abc"), timed(900, on="a"), timed(500, cpu=7, on="b"), pod(on="c"), waiting("big", cpu=8)
    )
    assert RequeueAt(121) in run_pass(state, 120)
    assert held(state, 120) == {}
    assert held(state, 121) == {"big": ("b", 500)}
    assert "b" in feasible(state, timed(379), 121)
    assert "b" not in feasible(state, timed(380), 121)


def test_with_unknown_ends_it_holds_the_least_shortfall_and_only_interruptible_pods_enter():
    state = cluster(eager(), node("a"), node("b"), pod(cpu=3, on="a"), pod(cpu=2, on="b"), waiting("big", cpu=8))
    assert held(state) == {"big": ("b", None)}
    assert feasible(state, timed(1), 1) == {"a"}
    assert feasible(state, pod(berth={"interruptible": "true"}), 1) == feasible(state, pod(priority=1), 1) == {"a", "b"}


def test_holds_go_by_priority_then_age_one_to_a_node_and_up_to_the_limit():
    running = [timed(100 * (i + 1), on=name) for i, name in enumerate("abc")]
    state = cluster(
        eager(limit=2), *map(node, "abc"), *running, waiting("old", cpu=8), waiting("young", cpu=8, since=2)
    )
    assert held(state, 5) == {"old": ("a", 100), "young": ("b", 200)}
    see(state, waiting("urgent", cpu=8, since=3, priority=1))
    assert held(state, 5) == {"urgent": ("a", 100), "old": ("b", 200)}


def test_a_hold_keeps_its_node_on_a_tie_and_moves_for_a_sooner_one():
    state = cluster(eager(), node("b"), timed(100, on="b"), waiting("big", cpu=8))
    assert held(state) == {"big": ("b", 100)}
    see(state, node("a"), timed(100, name="other", on="a"))
    assert held(state) == {"big": ("b", 100)}
    state.apply(Deleted(Pod, "other"))
    assert [each.node for each in run_pass(state, 2, Nominate)] == ["a"]


def test_a_hold_lapses_without_progress_and_returns():
    state = cluster(eager(patience=100), node("a"), pod("one", on="a"), pod(on="a"), waiting("big", cpu=8))
    assert held(state, 1)
    state.apply(Deleted(Pod, "one"))
    assert [bool(held(state, now)) for now in (50, 149, 150, 249, 250)] == [True, True, False, False, True]


@pytest.mark.parametrize(
    "options", [{"gated": True}, {"berth": {"interruptible": "true"}}, {"berth": {"drivers": "x"}}]
)
def test_who_holds_nothing(options):
    assert held(cluster(eager(), node("a"), pod(on="a"), waiting(cpu=8, **options))) == {}


def test_a_pod_that_would_never_fit_beside_a_service_is_told_so():
    state = cluster(eager(), node("a"), pod(on="a", controller=REPLICA_SET), waiting(cpu=8))
    assert "holds no node" in run_pass(state, 1, PostEvent)[0].message
    assert where(state, pod(), 1)


@pytest.mark.parametrize(("priority", "victims"), [(0, ["late"]), (1, [])])
def test_a_due_hold_evicts_an_overdue_pod_unless_that_has_a_higher_priority(priority, victims):
    state = cluster(eager(), node("a"), timed(10, name="late", on="a", grace=5, priority=priority), waiting(cpu=8))
    assert not run_pass(state, 14, Evict)
    assert [each.pod.name for each in run_pass(state, 15, Evict)] == victims


def test_a_booking_displaces_a_hold():
    state = cluster(eager(), node("a", gpus=8), timed(100, gpus=1, on="a"), waiting("big", gpus=8))
    assert held(state) == {"big": ("a", 100)}
    see(state, booking(start=200, duration=100))
    assert held(state) == {"big": ("a", 300)}
    assert booked_nodes(state) == ["a"]


def test_a_hold_ends_when_its_pod_binds_anywhere():
    big = waiting("big", cpu=8)
    state = cluster(eager(), node("a"), pod(on="a"), big)
    assert held(state)
    see(state, replace(big, node="elsewhere"))
    assert where(state, pod(), 1) == "a"
    assert held(state) == {}


@pytest.mark.parametrize(("order", "first"), [("Shortest", "short"), ("Oldest", "old")])
def test_backfill_order(order, first):
    pods = [waiting("old", berth={"duration": 50}), waiting("short", since=2, berth={"duration": 10})]
    state = cluster(policy(holds={"backfill": order}), node("a", cpu=1), *pods)
    for each in pods:
        state.apply(Refused(each.uid, frozenset(), at=2))
    assert [each.pod.name for each in run_pass(state, 3, Nominate)] == [first]


def test_earlier_runs_order_backfill_but_promise_nothing():
    def run(name, number, **options):
        return {"controller": Controller("Job", f"{name}-{number}", f"{name}-{number}"), **options}

    quick = waiting("quick", **run("nightly", 2, berth={"duration": 500}))
    pods = [waiting("slow", **run("other", 1, berth={"duration": 100})), quick]
    state = cluster(
        node("a", cpu=1, gpus=8), pod(**run("nightly", 1, on="a", finished=True, succeeded=True, stopped=5)), *pods
    )
    for each in pods:
        state.apply(Refused(each.uid, frozenset(), at=2))
    assert [each.pod.name for each in run_pass(state, 3, Nominate)] == ["quick"]
    assert state.run_time(quick) == 500


@pytest.mark.parametrize(("seniors_end", "first"), [({"duration": 900}, "short"), ({}, "junior")])
def test_a_junior_with_room_goes_in_backfill_order_only_behind_a_known_start(seniors_end, first):
    running = [pod(cpu=8, on="a", berth=seniors_end), pod(cpu=7, on="b")]
    pods = [
        waiting("senior", cpu=8),
        waiting("junior", since=2, berth={"duration": 500}),
        waiting("short", since=9, berth={"duration": 5}),
    ]
    nodes = [node("a"), node("b")]
    state = cluster(
        policy(holds={"after": 5}),
        *nodes,
        *(replace(each, controller=REPLICA_SET) if each.node == "b" else each for each in running),
        *pods,
    )
    state.apply(Refused("short", frozenset(), at=9))
    assert [each.pod.name for each in run_pass(state, 10, Nominate)] == [first]


def test_a_service_inside_an_endless_booking_is_not_counted_twice():
    service = owner(gpus=4, on="a", controller=REPLICA_SET)
    state = cluster(eager(), node("a", gpus=8), booking(gpus=4, on=["a"]), service, pod(gpus=4, on="a"))
    see(state, waiting("next", gpus=4))
    assert held(state) == {"next": ("a", None)}


def test_an_owner_is_not_told_that_its_own_endless_booking_bars_it_for_ever():
    state = cluster(eager(), node("a", gpus=8), booking(on=["a"]), owner(gpus=8, on="a"))
    see(state, waiting("mine", gpus=8, labels={"run": "big"}), waiting("stranger", gpus=8))
    told = {each.pod.name: "holds no node" in each.message for each in run_pass(state, 1, PostEvent)}
    assert told == {"mine": False, "stranger": True}


def test_pods_of_one_age_do_not_trade_a_hold_while_a_victim_exits():
    running = pod(cpu=8, on="a", grace=30, berth={"interruptible": "true"}), timed(500, cpu=8, on="b")
    state = cluster(eager(), node("a"), node("b"), *running, *(waiting(name, cpu=4) for name in "xyz"))
    assert len(run_pass(state, 1, Evict)) == 1
    run_pass(state, 1)
    assert run_pass(state, 1, WriteReservation) == []
