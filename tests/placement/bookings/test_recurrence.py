from unittest.mock import patch

import pytest
from msgspec.structs import replace

from extender.kube.manifests.expand import read_object
from extender.model.actions import RequeueAt, SyncCron
from extender.model.cron import CronReservation
from extender.model.events import Deleted, Upserted
from extender.model.reservation import Reservation
from extender.model.times import format_time, parse_time
from extender.sandbox import objects
from tests.builders import booking, cluster, hours, node, run_pass, see, team

MONDAY = parse_time("2027-01-04T00:00:00Z")
DAY = hours(24)
TUESDAYS = ["c-20270105", "c-20270112", "c-20270119", "c-20270126"]


class Course:
    """A CronReservation, with the API server's part played one write at a time."""

    def __init__(self, *others, **spec):
        self.state, self.now, self.made = cluster(node("a", gpus=8), *others), MONDAY, []
        self.spec = {"schedule": "0 14 * * TUE", "duration": "3h"} | spec
        see(self.state, replace(self._read(), uid="c-uid", generation=1, created=MONDAY))

    def _read(self):
        return read_object(objects.cron("c", **self.spec))

    @property
    def cron(self):
        return self.state.all(CronReservation)["default/c"]

    @property
    def bookings(self):
        return {each.name: each for _, each in sorted(self.state.reservations.live.items()) if each.cron}

    def starts(self):
        return [format_time(each.status.start)[5:16] for each in self.bookings.values()]

    def edit(self, **spec):
        self.spec |= spec
        old, new = self.cron, self._read()
        see(self.state, replace(old, spec=new.spec or old.spec, error=new.error, generation=old.generation + 1))
        return self

    def skip(self, name):
        self.state.apply(Deleted(Reservation, f"default/{name}"))
        return self

    def writes(self):
        for sync in run_pass(self.state, self.now, SyncCron):
            changes = sync.changes
            yield Upserted(replace(self.cron, status=changes.status))
            yield from (Upserted(replace(each, origin=replace(each.origin, owner="c-uid"))) for each in changes.adopt)
            yield from (Deleted(Reservation, each.key) for each in changes.remove)
            yield from map(Upserted, changes.edit)
            for each in changes.make:
                assert each.key not in self.state.reservations.live
                yield Upserted(replace(each, uid=f"uid-{len(self.made)}"))

    def apply(self, write):
        if (
            isinstance(write, Upserted)
            and isinstance(write.value, Reservation)
            and write.value.name not in self.bookings
        ):
            self.made.append(write.value.name)
        self.state.apply(write)

    def settle(self, at=None):
        self.now = at or self.now
        for _ in range(5):
            for write in self.writes():
                self.apply(write)
        assert not list(self.writes())
        return self


def test_the_next_runs_are_booked_and_one_more_as_each_begins():
    course = Course().settle()
    assert list(course.bookings) == TUESDAYS
    status = course.cron.status
    assert (status.reason, status.booked, status.next_start) == ("Booked", "4/4", "2027-01-05T14:00:00+00:00")
    (wake,) = run_pass(course.state, course.now, RequeueAt)
    assert course.settle(wake.at).made == [*TUESDAYS, "c-20270202"]


def test_a_refused_run_wakes_the_planner_too():
    course = Course(gpus=9, ahead=1).settle()
    assert run_pass(course.state, course.now, RequeueAt) == [RequeueAt(MONDAY + DAY + hours(14))]


def test_a_skipped_run_stays_skipped_through_edits():
    course = Course().settle().skip(TUESDAYS[2]).settle()
    assert len(course.bookings) == 4
    assert list(course.edit(ahead=1).settle().bookings) == TUESDAYS[:1]
    for edit in ({"ahead": 4}, {"schedule": "0 9 * * TUE"}, {"schedule": "0 9 * * WED"}, {"schedule": "0 14 * * TUE"}):
        assert TUESDAYS[2] not in course.edit(**edit).settle().bookings
    assert list(course.bookings) == [*TUESDAYS[:2], TUESDAYS[3], "c-20270202"]
    assert [each.name for each in course.cron.status.runs if each.state == "Skipped"] == [TUESDAYS[2]]


def test_a_run_that_is_deleted_while_it_lasts_does_not_return():
    course = Course().settle().settle(MONDAY + DAY + hours(15)).skip(TUESDAYS[0]).settle()
    assert course.made.count(TUESDAYS[0]) == 1


@pytest.mark.parametrize(("edit", "hour"), [({"schedule": "0 15 * * TUE"}, "15"), ({"timeZone": "Asia/Tokyo"}, "05")])
def test_a_new_time_moves_the_same_bookings(edit, hour):
    course = Course().settle().edit(**edit).settle()
    assert course.made == TUESDAYS
    assert course.starts() == [f"01-{day}T{hour}:00" for day in ("05", "12", "19", "26")]


def test_it_is_not_ready_until_an_edit_has_been_granted():
    course = Course().settle().edit(gpus=4)
    assert next(course.writes()).value.status.reason == "Pending"


def test_a_move_that_does_not_fit_keeps_the_old_room_and_is_named():
    course = Course(booking(start=MONDAY + DAY + hours(18), duration=hours(1), on=["a"])).settle()
    course.edit(schedule="0 17 * * TUE").settle()
    assert course.starts()[:2] == ["01-05T14:00", "01-12T17:00"]
    assert course.cron.status.message.startswith("1 of 4 refused: c-20270105.")


def test_a_run_that_has_begun_is_neither_changed_nor_doubled():
    course = Course().settle().settle(MONDAY + DAY + hours(14.5))
    course.edit(schedule="0 15 * * TUE", gpus=2).settle().settle(MONDAY + DAY + hours(17.5))
    assert course.starts()[:2] == ["01-05T14:00", "01-12T15:00"]
    assert [dict(each.slots[0].requests)["nvidia.com/gpu"] for each in course.bookings.values()] == [8, 2, 2, 2, 2]


def test_more_days_give_up_no_run_but_an_earlier_until_does_until_it_is_lifted():
    course = Course().settle().edit(schedule="0 14 * * TUE,THU").settle()
    assert set(course.bookings) == {*TUESDAYS, "c-20270107", "c-20270114"}
    assert list(course.edit(until="2027-01-05T14:00:00Z").settle().bookings) == TUESDAYS[:1]
    assert course.settle(MONDAY + 2 * DAY).cron.status.reason == "Finished"
    assert course.edit(until=None).settle().cron.status.booked == "4/4"


def test_an_edit_by_hand_stands():
    course = Course().settle()
    see(course.state, replace(course.bookings[TUESDAYS[1]], start=MONDAY + 9 * DAY, generation=1))
    assert course.settle().edit(gpus=4).settle().starts()[1] == "01-13T00:00"


def test_an_invalid_edit_loses_nothing_and_the_old_schedule_goes_on():
    course = Course().settle().edit(schedule="often").settle(MONDAY + 2 * DAY)
    assert (course.cron.status.reason, course.made) == ("InvalidEdit", [*TUESDAYS, "c-20270202"])


@pytest.mark.parametrize("writes", range(12))
@pytest.mark.parametrize(
    "edit", [{"ahead": 1}, {"schedule": "0 9 * * TUE"}, {"schedule": "0 14 * * WED"}, {"ahead": 6}], ids=str
)
def test_an_edit_that_is_cut_short_at_any_write_and_then_undone_loses_no_run(edit, writes):
    course = Course().settle().skip(TUESDAYS[1]).settle().edit(**edit)
    for _, write in zip(range(writes), (write for _ in range(3) for write in course.writes()), strict=False):
        course.apply(write)
    course.state.caches.clear()
    course.edit(ahead=4, schedule="0 14 * * TUE").settle()
    assert course.starts()[:4] == ["01-05T14:00", "01-19T14:00", "01-26T14:00", "02-02T14:00"]
    assert len(set(course.starts())) == len(course.starts())


def test_after_an_outage_the_run_in_progress_is_made_and_those_that_are_over_are_not():
    course = Course(ahead=1).settle().settle(MONDAY + 15 * DAY + hours(15))
    assert course.made == [TUESDAYS[0], *TUESDAYS[2:]]


def test_expired_ones_go_after_a_week():
    end = MONDAY + DAY + hours(17)
    course = Course(until="2027-01-06T00:00:00Z").settle().settle(end)
    assert run_pass(course.state, end, RequeueAt) == [RequeueAt(end + 7 * DAY)]
    assert course.settle(end + 7 * DAY - 1).bookings
    assert not course.settle(end + 7 * DAY).bookings


def test_someones_own_reservation_of_the_same_name_and_a_copy_are_left_alone():
    own = booking(TUESDAYS[0], start=MONDAY, duration=60)
    course = Course(own).settle()
    assert course.made[0] == "c-20270105-1400"
    see(course.state, replace(course.bookings[TUESDAYS[1]], name="copy", uid="copy", created=MONDAY + 1))
    course.edit(until="2027-01-06T00:00:00Z")
    assert "default/copy" not in {each.key for each in run_pass(course.state, MONDAY, SyncCron)[0].changes.remove}
    assert course.state.reservations.live[own.key].duration == 60


def test_each_run_counts_against_its_team():
    limited = team("t", namespaces=["default"], bookings={"maxHours": {"nvidia.com/gpu": 48}})
    status = Course(limited).settle().cron.status
    assert [each.state for each in status.runs] == ["Booked", "Booked", "OverLimit", "OverLimit"]
    assert (status.reason, status.booked) == ("Refused", "2/4")
    assert "bookings.maxHours" in status.message


def test_deleting_every_booking_again_and_again_comes_to_an_end():
    course = Course(ahead=60, gpus=9).settle()
    for _ in range(4):
        for name in course.bookings:
            course.skip(name)
        course.settle()
    assert (course.bookings, course.cron.status.reason) == ({}, "Failed")


def test_at_rest_nothing_is_worked_out_even_when_another_booking_comes():
    course = Course().settle()
    with patch("extender.placement.bookings.crons.cron_changes", side_effect=AssertionError):
        see(course.state, booking(start=MONDAY, duration=60))
        course.settle(MONDAY + 100)
        with patch("extender.placement.bookings.crons._bookings_by_cron", side_effect=AssertionError):
            course.settle(MONDAY + 200)
