import pytest
from msgspec.structs import replace

from extender.model.actions import PostEventOnce, RequeueAt, ShowEnd
from extender.model.events import Deleted, TermChanged
from extender.model.records import Namespace
from extender.model.reservation import Reservation
from extender.model.selectors import Labels, selector_of
from extender.model.times import FOREVER
from extender.placement.bookings.notices import give_notices
from extender.report.explain import explain
from tests.builders import apply, booking, cluster, hours, node, owner, pod, run_pass, see, timed


def notices(state, now, kind=PostEventOnce | ShowEnd):
    run_pass(state, now)
    found = []
    for action in give_notices(state, now):
        apply(state, action)
        found += [action] if isinstance(action, kind) else []
    return found


def reasons(state, now):
    return [each.reason for each in notices(state, now, PostEventOnce)]


def ends(state, now):
    return [each.end for each in notices(state, now, ShowEnd)]


def booked(duration, *pods, **fields):
    return cluster(node("a", gpus=8), booking(on=["a"], start=0, duration=duration, **fields), *pods)


def edit(state, duration):
    old = state.reservations.stored["default/b"]
    see(state, replace(old, duration=duration, generation=old.generation + 1))


@pytest.mark.parametrize(("duration", "warned"), [(hours(12), hours(11.75)), (600, 300), (1, 0)])
def test_an_owner_is_warned_once_before_its_booking_ends(duration, warned):
    state = booked(duration, owner(gpus=8, on="a"), pod(on="a"))
    if warned:
        assert notices(state, 0, RequeueAt) == [RequeueAt(warned)]
        assert reasons(state, warned - 1) == []
    assert reasons(state, warned) == ["BookingEnding"]
    see(state, pod(on="a"))
    assert reasons(state, warned) == []


def test_it_is_warned_again_when_a_later_end_comes_near():
    state = booked(hours(1), owner(gpus=8, on="a"))
    (first,) = notices(state, hours(0.8), PostEventOnce)
    edit(state, hours(2))
    assert reasons(state, hours(0.9)) == []
    (second,) = notices(state, hours(1.8), PostEventOnce)
    assert first.occasion != second.occasion


def test_the_shown_end_follows_the_booking():
    state = cluster(node("a", gpus=8), owner(gpus=8, on="a"))
    assert ends(state, 1) == []
    see(state, booking(on=["a"], start=0, duration=100))
    assert ends(state, 2) == [100]
    for duration in (500, 100):  # the watch has shown neither write
        edit(state, duration)
        assert ends(state, 3) == [duration]
    state.apply(Deleted(Reservation, "default/b"))
    assert ends(state, 4) == [FOREVER]


def test_an_end_that_is_right_is_not_written_and_one_that_was_tampered_with_is():
    mine = owner(gpus=8, on="a", shown_end=100)
    state = booked(100, mine, timed(60, on="a", started=2, shown_end=60), timed(60, on="a"))
    assert ends(state, 3) == []
    see(state, replace(mine, shown_end=0))
    assert ends(state, 4) == [100]
    state.apply(TermChanged(5))
    assert ends(state, 5) == [100]


def test_a_deadline_that_comes_first_is_the_end():
    assert ends(booked(hours(9), owner(gpus=8, on="a", deadline=60, grace=30)), 1) == [90]


@pytest.mark.parametrize(
    ("wishes", "told", "end"),
    [
        ({"duration": "8h"}, ["EndsWithBooking"], 600),
        ({"duration": "8h", "runs-on": "true"}, [], hours(8)),
        ({"duration": "5m"}, [], 600),
        ({}, [], 600),
    ],
)
def test_an_owner_that_will_be_cut_short_hears_at_once(wishes, told, end):
    mine = owner(gpus=8, on="a", berth=wishes, shown_end=end)
    state = booked(600, mine)
    assert [getattr(each, "reason", each) for each in notices(state, 1)] == told
    assert len(explain(state, [mine], "berth", None, 1).warnings) == len(told)


@pytest.mark.parametrize("is_followed", [True, False])
def test_explain_warns_a_waiting_owner_only_if_it_could_not_run_on(is_followed):
    mine = owner(gpus=8, berth={"duration": "8h"})
    following = [booking("next", on=["a"], start=600, duration=600, owners="other")] * is_followed
    report = explain(booked(600, mine, *following), [mine], "berth", None, 1)
    assert ["It states 8h, but ends with" in each for each in report.warnings] == [True] * is_followed


def test_an_idle_pass_looks_at_no_node():
    names = [f"n{number}" for number in range(20)]
    state = cluster(*(node(name, gpus=8) for name in names))
    for name in names:
        see(state, booking(name, on=[name], start=0, duration=hours(5)), owner(gpus=8, on=name))
    assert len(ends(state, 1)) == 20
    see(state, pod())
    assert notices(state, 2, object) == [RequeueAt(hours(4.75))]


def told_in(namespace, asked, *objects, labels=None):
    asker = pod(namespace=namespace, labels=labels or {"run": "big"}, berth={"booking": asked})
    spaces = Namespace("student", Labels({"students": "true"})), Namespace("other", Labels())
    state = cluster(node("a", gpus=8), *spaces, asker, *objects)
    assert not notices(state, 0), "its booking may be on its way"
    return state, [each.message for each in notices(state, 5)]


SHARED = booking(on=["a"], start=0, duration=100, cron="class", shared_with=selector_of({"students": "true"}))


def test_what_is_not_shared_reads_as_what_does_not_exist():
    (hidden,) = told_in("other", "default/b", SHARED, labels={"run": "no"})[1]
    assert [hidden] == told_in("other", "default/b")[1]
    assert "no such booking is shared with namespace other" in hidden


def test_a_pod_that_does_not_match_is_told_the_owners():
    assert "run=big" in told_in("student", "default/class", SHARED, labels={"run": "no"})[1][0]


def test_a_waiting_owner_is_told_when_its_booking_goes():
    state, told = told_in("student", "default/class", SHARED)
    assert told == []
    state.apply(Deleted(Reservation, "default/b"))
    assert reasons(state, 6) == ["NotAnOwner"]
