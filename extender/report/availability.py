"""When a booking could start, and what Berth would say to it. The answers come from the code that grants bookings."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from extender.model.events import Deleted, Upserted
from extender.model.reservation import Kind, Reservation, ReservationStatus
from extender.model.times import FOREVER
from extender.placement.bookings.grants import first_grant
from extender.placement.bookings.lifecycle import grant_bookings, reconcile_bookings
from extender.placement.bookings.search import SlotSearch
from extender.placement.planner import run_pass
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.steps import run_to_end
from extender.state.cluster import State

_TIME_TO_TYPE = 60
_MOST_PROBES = 12


class Answer(NamedTuple):
    choice: int
    """Which of the ways to cut the booking into slots."""
    status: ReservationStatus


class Availability(NamedTuple):
    verdict: Answer
    """On the booking as it is, if it were made now."""
    starts: list[Answer]
    """The earliest, from its own start on."""
    good_until: int
    """Time alone spoils none of the starts before this."""


def availability(state: State, choices: Sequence[Reservation], now: int, most: int = 5) -> Availability:
    """`choices` are one new booking in slots of several sizes, the best first. It replaces a Pending one of its name.

    A start of this very second, or at the end of an overdue pod's grace period, is gone before anyone has typed it.
    So starts are sought as of a minute or two from now, and kept if they are granted both then and now.
    """
    good_until = now + _TIME_TO_TYPE + -now % 60
    present = _Calendar(state, now, without=choices[0].key)
    verdict, starts = present.verdict(choices), list[Answer]()
    if most and not any(choice.error for choice in choices):
        later = _Calendar(present.state, good_until)
        for start in later.openings(choices):
            fixed = [replace(choice, start=start) for choice in choices]
            answer = later.verdict(fixed)
            if answer.status.assignments and present.grant(fixed[answer.choice]).assignments:
                starts.append(answer)
            if len(starts) == most:
                break
    return Availability(verdict, starts, good_until)


def verdicts_in_turn(state: State, bookings: Sequence[Reservation], now: int) -> list[ReservationStatus]:
    """On new bookings that are made together, such as the runs of a series. Each counts against the next."""
    calendar, found = _Calendar(state, now), []
    for booking in bookings:
        found.append(calendar.grant(booking))
        if found[-1].assignments:
            calendar.state.apply(Upserted(replace(booking, status=found[-1])))
    return found


def verdict_on_edit(state: State, changed: Reservation, now: int) -> ReservationStatus:
    calendar = _Calendar(state, now)
    calendar.state.apply(Upserted(replace(changed, generation=changed.generation + 1)))
    calendar.settle()
    return calendar.state.reservations.live[changed.key].status


class _Calendar:
    """A copy of the state at one time, in which the bookings that wait have had their turn."""

    def __init__(self, state: State, now: int, without: str = "") -> None:
        self.state, self._now = state.fork(), now
        old = self.state.reservations.live.get(without)
        if old and not old.status.assignments:
            self.state.apply(Deleted(Reservation, without))
        self.settle()

    def settle(self) -> None:
        actions = chain(reconcile_bookings(self.state, self._now), grant_bookings(self.state, self._now))
        run_to_end(run_pass(actions, self.state.apply))

    def grant(self, booking: Reservation) -> ReservationStatus:
        return run_to_end(first_grant(self.state, self._stranger(booking), self._now)).status

    def verdict(self, choices: Sequence[Reservation]) -> Answer:
        """The choice that starts first, and the best of those. If none is granted, the best one's refusal."""
        answers = []
        for index, choice in enumerate(choices):
            answers.append(Answer(index, self.grant(choice)))
            if answers[-1].status.start == max(choice.start or 0, self._now):
                break
        return min(answers, key=lambda answer: answer.status.starts_at if answer.status.assignments else FOREVER)

    def openings(self, choices: Sequence[Reservation]) -> Iterator[int]:
        """In order: when each choice first has room, and when it has again after a booking or window in its way."""
        earliest = max(choices[0].start or 0, self._now)
        firsts = {self._earliest(choice, earliest) for choice in choices} - {FOREVER}
        last = min(firsts, default=FOREVER)
        for probe in [time for time in self._obstacles() if time > last][:_MOST_PROBES]:
            if probe > last and probe < (last := min(self._earliest(choice, probe) for choice in choices)):
                firsts.add(last)
        yield from sorted(firsts - {FOREVER})

    def _earliest(self, booking: Reservation, earliest: int) -> int:
        search = SlotSearch(self.state, self._stranger(booking), self._now)
        fit = run_to_end(search.earliest(earliest, booking.duration))
        return fit.start if fit and fit.solution.nodes else FOREVER

    def _obstacles(self) -> list[int]:
        bookings = self.state.reservations.by_kind[Kind.BOOKING].values()
        blackouts = maintenance_schedule(self.state, self._now).blackouts
        return sorted({*(each.status.starts_at for each in bookings), *(each.start for each in blackouts)})

    @staticmethod
    def _stranger(booking: Reservation) -> Reservation:
        """A search counts the room of its own name as free, so it gets one that no object can have."""
        return replace(booking, name="")
