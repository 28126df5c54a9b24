"""Claims beside one another, and news that comes in the middle of a pass."""

from msgspec.structs import replace

from extender.model.actions import Evict, PostEvent, WriteReservation
from extender.model.events import Assumed, Deleted, EvictionRefused
from extender.model.node import Node
from extender.placement.planner import plan
from tests.builders import (
    apply,
    booking,
    cluster,
    gang,
    messages,
    node,
    owner,
    planned,
    pod,
    run_pass,
    see,
    status,
    waiting,
    where,
)

INTERRUPTIBLE = {"interruptible": "true"}


def evicted(state, now):
    return [action.pod.name for action in run_pass(state, now, Evict)]


def test_running_owner_does_not_let_its_booking_extend_over_the_next():
    first = booking("first", on=["a"], start=0, duration=100)
    state = cluster(node("a", gpus=8), first, booking("next", on=["a"], owners="other", start=100, duration=100))
    see(state, owner(gpus=8, on="a"), replace(first, duration=200))
    run_pass(state, 50)
    assert (status(state, "first").end, status(state, "first").reason) == (100, "NotExtended")


def test_owner_is_overdue_between_two_of_its_bookings():
    state = cluster(
        node("a", gpus=8),
        booking("monday", on=["a"], start=0, duration=100),
        booking("tuesday", on=["a"], owners="other", start=100, duration=100),
        booking("wednesday", on=["a"], start=200, duration=100),
        owner(name="late", gpus=8, on="a"),
        waiting(gpus=8, labels={"run": "other"}),
    )
    assert evicted(state, 110) == ["late"]


def test_interruptible_owner_is_safe_only_from_the_start_of_its_booking():
    state = cluster(
        node("a", gpus=8),
        booking("theirs", on=["a"], owners="other", start=0, duration=100),
        booking(on=["a"], start=100, duration=100),
        owner(name="early", gpus=8, on="a", berth=INTERRUPTIBLE),
        waiting(gpus=8, labels={"run": "other"}),
    )
    assert evicted(state, 10) == ["early"]
    assert "early" in state.profiles.at(100)[state.nodes.rows["a"]].charged_to


def test_owner_keeps_its_booking_from_one_placed_in_the_same_second():
    state = cluster(node("a", gpus=4), booking(on=["a"], gpus=4, cpu=4, start=0))
    state.apply(Assumed(owner(name="z", cpu=2, gpus=4), "a", 5))
    state.apply(Assumed(owner(name="y", cpu=4), "a", 5))
    assert state.profiles.at(5)[state.nodes.rows["a"]].charged_to.keys() == {"z"}


def test_gang_clears_its_due_booking_of_an_interruptible_pod_of_higher_priority():
    guest = pod("guest", gpus=8, on="a", priority=9, berth=INTERRUPTIBLE)
    members = gang(2, gpus=4, labels={"run": "big"})
    state = cluster(node("a", gpus=8), booking(on=["a"], start=100), guest, *members)
    assert evicted(state, 1) == []
    assert evicted(state, 100) == ["guest"]


def test_interruptible_gang_preempts_nobody():
    state = cluster(node("a", gpus=8), pod(gpus=8, on="a"), *gang(2, gpus=4, priority=5, berth=INTERRUPTIBLE))
    assert evicted(state, 1) == []


def test_gang_is_complete_when_its_last_member_comes_during_a_pass():
    *early, last = gang(3, cpu=8)
    state = cluster(node("a"), *early)
    for action in plan(state, 1):
        apply(state, action)
        if isinstance(action, PostEvent) and last.uid not in state.pods:
            see(state, last)
    assert "waiting for room" in messages(state, last)


def test_plan_survives_the_loss_of_a_node_on_which_its_member_does_not_count():
    members = gang(2, gpus=8)
    state = cluster(node("a", gpus=8), node("b", gpus=8), node("c", gpus=8), *members)
    lost = planned(state)["g-0"]
    state.apply(Assumed(members[0], "", 1))
    state.apply(Deleted(Node, lost))
    assert set(planned(state, 2).values()) == {"a", "b", "c"} - {lost}


def test_hold_behind_a_pod_that_never_finishes_terminating_is_seldom_rewritten():
    state = cluster(node("a", gpus=8), pod(gpus=8, on="a", deleted_by=10), waiting(gpus=8))
    assert sum(len(run_pass(state, now, WriteReservation)) for now in range(1000, 1060)) <= 6


def test_booking_does_not_keep_an_owner_on_cpus_that_another_has_booked():
    state = cluster(
        node("a", cpu=8, gpus=8),
        booking("cpus", on=["a"], gpus=0, cpu=8, owners="other", start=100, duration=100),
        owner(name="short", cpu=4, gpus=4, on="a", berth={"duration": 50}),
        booking(start=0, duration=300, gpus=4),
        waiting(cpu=8, labels={"run": "other"}),
    )
    assert (evicted(state, 10), status(state).phase, status(state, "cpus").risk) == ([], "Active", None)
    assert evicted(state, 100) == ["short"]


def test_new_booking_does_not_take_an_owner_from_the_one_that_has_its_cpus():
    state = cluster(
        node("a", cpu=4, gpus=8),
        booking("old", on=["a"], gpus=4, cpu=4, start=100, duration=100),
        owner(name="early", cpu=4, gpus=4, on="a"),
        booking(start=0, duration=300, gpus=4),
    )
    run_pass(state, 10)
    run_pass(state, 10)
    assert (status(state).phase, status(state, "old").risk) == ("Active", None)
    assert state.profiles[state.nodes.rows["a"]].charged_to["early"].name == "old"


def test_booking_cut_short_leaves_its_late_owner_overdue():
    first = booking("first", on=["a"], start=0, duration=100)
    state = cluster(node("a", gpus=8), first, booking("next", on=["a"], owners="other", start=100, duration=100))
    see(state, owner(name="late", gpus=8, on="a", started=50), replace(first, duration=10))
    run_pass(state, 60)
    see(state, waiting(gpus=8, labels={"run": "other"}))
    assert (evicted(state, 100), status(state, "first").end) == (["late"], 61)


def test_owner_that_was_given_a_booking_keeps_it_from_an_older_one_that_cannot_stay():
    cpus = booking("cpus", on=["a"], gpus=0, cpu=6, owners="other", start=500, duration=100)
    state = cluster(node("a", cpu=8, gpus=8), booking(on=["a"], gpus=4, start=0, duration=1000), cpus)
    for now, new in enumerate([owner(cpu=4, gpus=4, berth={"duration": 100}), owner(name="second", gpus=4)]):
        see(state, replace(new, node=where(state, new, now), started=now))
    run_pass(state, 2)
    assert (list(state.profiles[state.nodes.rows["a"]].charged_to), status(state, "cpus").risk) == (["second"], None)


def test_owner_is_not_evicted_in_place_of_a_stranger_that_cannot_be():
    state = cluster(
        node("a", cpu=8, gpus=8),
        booking(on=["a"], gpus=4, start=0, duration=1000),
        booking("cpus", on=["a"], gpus=0, cpu=4, owners="other", start=500, duration=100),
        owner(cpu=4, gpus=4, on="a", berth={"duration": 100}),
        pod("stranger", cpu=4, on="a", berth={"duration": 100}),
        waiting(cpu=4, labels={"run": "other"}),
    )
    assert evicted(state, 500) == ["stranger"]
    state.apply(EvictionRefused("stranger", 500))
    assert evicted(state, 501) == []


def test_interruptible_owners_do_not_take_turns_at_keeping_cpus_that_another_has_booked():
    state = cluster(
        node("a", cpu=8, gpus=8),
        booking(on=["a"], gpus=4, start=0, duration=1000),
        booking("cpus", on=["a"], gpus=0, cpu=8, owners="other", start=500, duration=100),
        *(owner(cpu=2, gpus=4, on="a", berth={"interruptible": "true"}) for _ in range(2)),
    )
    run_pass(state, 10)
    assert (state.profiles[state.nodes.rows["a"]].charged_to, status(state, "cpus").risk) == ({}, None)
