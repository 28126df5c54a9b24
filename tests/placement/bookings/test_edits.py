import pytest
from msgspec.structs import replace

from extender.model.actions import WriteReservation
from extender.model.events import Deleted
from extender.model.node import Node
from extender.model.reservation import Assignment, Phase, Reservation, ReservationStatus
from extender.model.times import FOREVER
from tests.builders import (
    booked_nodes,
    booking,
    cluster,
    gpu_limit,
    hours,
    node,
    owner,
    run_pass,
    see,
    status,
    team,
    timed,
    where,
)

TWO = [node(name, gpus=8) for name in "ab"]


def edit(state, name="b", *, count=None, gpus=8, **fields):
    old = state.reservations.live[f"default/{name}"]
    if count:
        fields["asked_slots"] = booking(count=count, gpus=gpus).slots
    see(state, replace(old, generation=max(old.generation, 1) + 1, **fields))


def test_a_booking_moves_into_time_that_it_holds_itself():
    state = cluster(TWO[0], booking(on=["a"], start=100, duration=100))
    edit(state, start=150)
    run_pass(state, 1)
    assert (status(state).start, status(state).end, status(state).reason) == (150, 250, "Booked")
    edit(state, start=10)
    run_pass(state, 1)
    assert (status(state).start, status(state).end) == (10, 110)


def test_a_refused_move_keeps_the_old_grant_says_what_would_fit_and_is_granted_later():
    state = cluster(TWO[0], booking(on=["a"], start=100, duration=100), booking("x", on=["a"], start=300, duration=100))
    edit(state, start=250)
    run_pass(state, 1)
    assert (status(state).start, booked_nodes(state), status(state).reason) == (100, ["a"], "NotChanged")
    assert status(state).message.endswith("The earliest start that fits is 1970-01-01T00:06:40Z.")
    assert not run_pass(state, 2, WriteReservation)
    assert not where(state, timed(150, gpus=1), now=2)
    state.apply(Deleted(Reservation, "default/x"))
    run_pass(state, 3)
    assert (status(state).start, status(state).reason, status(state).edited) == (250, "Booked", None)


def test_a_change_of_slots_and_duration_is_granted_whole_or_not_at_all():
    state = cluster(*TWO, booking(on=["a"], start=100, duration=100))
    edit(state, count=3, duration=50)
    run_pass(state, 1)
    assert (status(state).end, state.reservations.live["default/b"].slots[0].count) == (200, 1)
    assert "Up to 2 such slot(s) fit." in status(state).message
    edit(state, count=2)
    run_pass(state, 1)
    assert (status(state).end, booked_nodes(state)) == (150, ["a", "b"])


def test_taking_an_edit_back_clears_the_refusal():
    state = cluster(*TWO, booking(on=["a"], start=100, duration=100))
    edit(state, count=3)
    run_pass(state, 1)
    edit(state, count=1)
    run_pass(state, 2)
    assert (status(state).reason, status(state).generation) == ("Booked", 3)


def test_an_active_bookings_start_does_not_move():
    state = cluster(*TWO, booking(on=["a"], start=100, duration=100))
    edit(state, start=500)
    run_pass(state, 150)
    assert (status(state).start, status(state).end, status(state).reason) == (100, 200, "NotChanged")
    run_pass(state, 200)
    run_pass(state, 400)
    assert (status(state).phase, status(state).reason) == (Phase.EXPIRED, "Ended")


def test_an_active_booking_shrinks_around_its_owners_and_never_leaves_one_out():
    state = cluster(*TWO, booking(on=["a", "b"], gpus=2, count=8), owner(gpus=2, on="a"), owner(gpus=4, on="b"))
    edit(state, count=2, gpus=2)
    run_pass(state, 1)
    assert "owners that run in it would not fit" in status(state).message
    edit(state, count=3, gpus=2)
    run_pass(state, 1)
    assert [(each.node, each.count) for each in status(state).assignments] == [("a", 1), ("b", 2)]


def test_an_edit_queues_by_its_own_time_and_not_by_the_bookings_age():
    blocker = booking("x", on=["b"], start=0, duration=1000)
    state = cluster(
        *TWO, booking(on=["a"], start=100, duration=100), blocker, booking("new", start=100, duration=100, created=5)
    )
    edit(state, count=2)
    run_pass(state, 9)
    state.apply(Deleted(Reservation, blocker.key))
    run_pass(state, 20)
    assert (booked_nodes(state, "new"), status(state).reason, status(state).edited) == (["b"], "NotChanged", 9)


def test_an_edit_that_an_earlier_release_answered_keeps_its_place_in_line():
    blocker, times = booking("x", on=["a"], start=0, duration=1000), {"start": 100, "duration": 100}
    older = booking(generation=2, status=ReservationStatus(reason="NoRoom"), **times)
    state = cluster(TWO[0], blocker, older, booking("younger", created=5, **times))
    run_pass(state, 9)
    state.apply(Deleted(Reservation, blocker.key))
    run_pass(state, 20)
    assert (booked_nodes(state), booked_nodes(state, "younger")) == (["a"], [])


def test_a_refused_extension_says_how_long_would_fit():
    state = cluster(
        TWO[0], booking(on=["a"], start=0, duration=60), booking("x", on=["a"], start=hours(2), duration=60)
    )
    edit(state, duration=FOREVER)
    run_pass(state, 1)
    assert status(state).reason == "NotExtended"
    assert status(state).message.endswith("A duration of up to 2h fits, until 1970-01-01T02:00:00Z.")


@pytest.mark.parametrize("change", [{"count": 2}, {"start": 1000}])
def test_an_edit_counts_against_the_teams_limits(change):
    limits = team(limits=[gpu_limit(8)], bookings={"maxAhead": 500})
    state = cluster(*TWO, limits, booking(on=["a"], start=100, duration=100))
    edit(state, **change)
    run_pass(state, 1)
    assert (status(state).reason, status(state).start, booked_nodes(state)) == ("NotChanged", 100, ["a"])
    assert "limit" in status(state).message


def test_a_booking_at_risk_moves_with_its_granted_slots_while_an_edit_waits():
    state = cluster(*TWO, booking(on=["a"], start=100, duration=100))
    edit(state, count=5, gpus=4)
    state.apply(Deleted(Node, "a"))
    run_pass(state, 1)
    assert (status(state).assignments, status(state).reason) == ((Assignment(0, "b", 1),), "NotChanged")


def test_a_booking_does_not_start_later_once_an_owner_has_come_early():
    state = cluster(TWO[0], booking(on=["a"], start=100, duration=100), owner(gpus=8, on="a"))
    edit(state, start=500)
    run_pass(state, 1)
    assert (status(state).start, status(state).message) == (
        100,
        "It stays booked as it was. Owners run in it already, so it cannot start later.",
    )
