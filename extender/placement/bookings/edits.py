"""Edits of a booking that has room. One is granted whole, counting its own room as free, or the old grant stands."""

from collections.abc import Callable

from msgspec.structs import replace

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.model.reservation import Reservation, ReservationStatus, Slot, StatusReason, by_node
from extender.model.resources import PODS
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.bookings.grants import GAVE_UP, Judgement, earliest_in_words, granted, why_never
from extender.placement.bookings.limits import Objection, objection_to_hours, objection_to_times
from extender.placement.bookings.risk import owners_on
from extender.placement.bookings.search import SlotSearch
from extender.placement.eviction.victims import requests_of
from extender.placement.fit.solver import Solution
from extender.placement.queries.limits import booked_room
from extender.placement.steps import Steps
from extender.state.cluster import State


def moves_start(booking: Reservation) -> bool:
    status = booking.status
    asked_then = status.granted.asked_start if status.granted else booking.start
    return booking.start not in (asked_then, status.start)


def wanted_end(booking: Reservation) -> int:
    return after(booking.status.starts_at if booking.start is None else booking.start, booking.duration)


def wants_other_room(booking: Reservation) -> bool:
    """A shorter duration alone needs none."""
    is_changed = booking.asked_slots != booking.slots or moves_start(booking)
    return not booking.error and (is_changed or wanted_end(booking) > booking.status.end)


def edited(state: State, booking: Reservation, now: int) -> Steps[Judgement]:
    return _Edit(state, booking, now).judge()


class _Edit:
    def __init__(self, state: State, booking: Reservation, now: int) -> None:
        self._state, self._booking, self._now, self._old = state, booking, now, booking.status
        self._moves, self._resizes = moves_start(booking), booking.asked_slots != booking.slots
        self._has_begun = booking.has_begun(now)
        self._start = max(booking.start or now, now) if self._moves else booking.status.starts_at

    def judge(self) -> Steps[Judgement]:
        booking, end = self._booking, wanted_end(self._booking)
        if obstacle := self._obstacle(end):
            return self._refused(obstacle)
        if self._moves and booking.start is None:
            return (yield from self._as_soon_as_possible())
        outcome = yield from self._attempt(booking, end)
        if isinstance(outcome, ReservationStatus):
            return Judgement(outcome)
        return self._refused(f"{outcome.message} {(yield from self._what_would_fit(end))}".strip(), outcome.until)

    def _obstacle(self, end: int) -> str:
        if self._moves and self._has_begun:
            asked = self._old.granted.asked_start if self._old.granted else None
            start = format_time(asked or self._old.starts_at)
            return f"The start of an Active booking cannot move; set it back to {start}."
        if end <= self._now and not (self._moves and self._booking.start is None):
            return f"The end, {format_time(end)}, is in the past."
        return ""

    def _as_soon_as_possible(self) -> Steps[Judgement]:
        booking = self._booking
        fit = yield from self._search(booking).earliest(self._now, booking.duration)
        if fit is None or not fit.solution.nodes:
            return self._refused(why_never(self._state, booking, self._now))
        self._start = fit.start
        outcome = yield from self._attempt(booking, after(fit.start, booking.duration))
        return self._refused(*outcome) if isinstance(outcome, Objection) else Judgement(outcome)

    def _attempt(self, booking: Reservation, end: int) -> Steps[ReservationStatus | Objection]:
        """`booking` may ask for less than the spec does."""
        state, now, start = self._state, self._now, self._start
        if objection := objection_to_times(state, booking, start, now):
            return objection
        search, solution = self._search(booking), Solution()
        if not self._resizes:
            solution = yield from search.in_place(start, end)
        if not solution.nodes and (self._resizes or not self._has_begun):
            solution = yield from search.at(start, end)
        if not solution.nodes:
            return Objection(
                f"It {search.breach}." if search.breach else GAVE_UP if solution.gave_up else "No room then."
            )
        status = granted(state, booking, start, end, search.assignments(solution))
        if start > self._old.starts_at and self._owners():
            return Objection("Owners run in it already, so it cannot start later.")
        if not self._keeps_its_owners(replace(booking, status=status)):
            return Objection("The owners that run in it would not fit.")
        if not self._moves and not self._resizes:
            status = replace(status, granted=self._old.granted)
        return objection_to_hours(state, booking, status, now) or status

    def _search(self, booking: Reservation) -> SlotSearch:
        return SlotSearch(self._state, booking, self._now, slots=booking.asked_slots)

    def _owners(self) -> dict[str, list[Pod]]:
        nodes = self._old.nodes & self._state.nodes.rows.keys()
        found = {node: owners_on(self._state, self._booking, node, self._now) for node in nodes}
        return {node: owners for node, owners in found.items() if owners}

    def _keeps_its_owners(self, changed: Reservation) -> bool:
        """One that was left out would lose its end, and might stay in room that is promised to others."""
        assignments = by_node(changed.status.assignments)
        for node, owners in self._owners().items():
            room = booked_room(self._state, changed, assignments.get(node, ()))
            needed = requests_of(owners)
            if not room or any(needed[name] > amount for name, amount in room.items() if name != PODS):
                return False
        return True

    def _what_would_fit(self, end: int) -> Steps[str]:
        booking, found = self._booking, []
        origin = end - booking.duration if end < FOREVER else self._start

        def until(time: int) -> Steps[ReservationStatus | Objection]:
            return self._attempt(replace(booking, duration=time - origin), time)

        def with_slots(count: int) -> Steps[ReservationStatus | Objection]:
            return self._attempt(replace(booking, asked_slots=(replace(booking.asked_slots[0], count=count),)), end)

        if not self._moves and end > self._old.end and (latest := (yield from _most(until, self._old.end, end))):
            found.append(f"A duration of up to {format_duration(latest - origin)} fits, until {format_time(latest)}.")
        elif not self._moves and not self._resizes:
            found.append("No longer one fits.")
        if self._resizes and len(booking.asked_slots) == 1:
            least = booking.slots[0].count - 1 if _are_alike(booking.asked_slots, booking.slots) else 0
            if most := (yield from _most(with_slots, least, booking.asked_slots[0].count)):
                found.append(f"Up to {most} such slot(s) fit.")
        if not self._has_begun and (self._moves or self._resizes) and not self._owners():
            fit = yield from self._search(booking).earliest(self._start, booking.duration)
            if fit and fit.solution.nodes and fit.start > self._start:
                found.append(earliest_in_words(self._state, fit, self._now))
        return " ".join(found)

    def _refused(self, why: str, until: int = FOREVER) -> Judgement:
        if self._moves or self._resizes:
            reason, message = StatusReason.NOT_CHANGED, f"It stays booked as it was. {why}"
        else:
            ends = f"spec.duration: the longer duration does not fit, so it still ends at {format_time(self._old.end)}."
            reason, message = StatusReason.NOT_EXTENDED, f"{ends} {why.removeprefix('No room then. ')}"
        return Judgement(replace(self._old, reason=reason, message=message), until)


def _are_alike(one: tuple[Slot, ...], other: tuple[Slot, ...]) -> bool:
    return [replace(slot, count=1) for slot in one] == [replace(slot, count=1) for slot in other]


def _most(attempt: Callable[[int], Steps[ReservationStatus | Objection]], low: int, high: int) -> Steps[int | None]:
    """The greatest value strictly between these for which the attempt succeeds, by bisection."""
    found = None
    while high - low > 1:
        middle = (low + high) // 2
        if isinstance((yield from attempt(middle)), ReservationStatus):
            found = low = middle
        else:
            high = middle
        yield Pause()
    return found
