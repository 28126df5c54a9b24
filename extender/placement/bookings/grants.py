"""The verdict on a booking that has no room yet."""

from typing import NamedTuple

from extender.model.reasons import Cause, Reason
from extender.model.reservation import Assignment, Grant, Phase, Reservation, ReservationStatus, StatusReason
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.bookings.limits import objection_to_hours, objection_to_times
from extender.placement.bookings.search import SlotSearch, suitable_for
from extender.placement.fit.earliest import Fit
from extender.placement.steps import Steps
from extender.state.cluster import State
from extender.state.pod_ends import PodEnd, Step

GAVE_UP = "The search for nodes gave up at its bound. Try fewer kinds of slot."


class Judgement(NamedTuple):
    status: ReservationStatus
    until: int = FOREVER
    """When time alone may lift a refusal. It gives no room, but a team's limits on bookings count from now."""


def first_grant(state: State, booking: Reservation, now: int) -> Steps[Judgement]:
    if booking.error:
        return Judgement(ReservationStatus(reason=StatusReason.INVALID, message=booking.error))
    end = FOREVER if booking.start is None else after(booking.start, booking.duration)
    if end <= now:
        message = f"spec.start and spec.duration: the end, {format_time(end)}, is in the past"
        return Judgement(ReservationStatus(phase=Phase.EXPIRED, reason=StatusReason.END_IN_PAST, message=message))
    if not (objection := objection_to_times(state, booking, booking.start or now, now)):
        status = yield from _searched(state, booking, end, now)
        if not status.assignments:
            return Judgement(status, end)
        objection = objection_to_times(state, booking, status.starts_at, now)
        if not (objection := objection or objection_to_hours(state, booking, status, now)):
            return Judgement(status)
    refusal = ReservationStatus(reason=StatusReason.OVER_LIMIT, message=objection.message)
    return Judgement(refusal, min(objection.until, end))


def granted(
    state: State, booking: Reservation, start: int, end: int, assignments: tuple[Assignment, ...]
) -> ReservationStatus:
    """The status of a booking that gets what it asks. No Team releases a guarantee, which has no end."""
    release_after = state.tenants.of(booking.namespace).spec.bookings.release_after if end < FOREVER else FOREVER
    grant = Grant(slots=booking.asked_slots, asked_start=booking.start, release_after=release_after)
    return ReservationStatus(start=start, end=end, assignments=assignments, granted=grant)


def _searched(state: State, booking: Reservation, end: int, now: int) -> Steps[ReservationStatus]:
    search, start = SlotSearch(state, booking, now), max(booking.start or now, now)
    if booking.start is not None and (solution := (yield from search.at(start, end))).nodes:
        return granted(state, booking, start, end, search.assignments(solution))
    reason, cause = StatusReason.NO_ROOM, "No room then."
    if search.breach:
        reason, cause = StatusReason.OVER_LIMIT, f"It {search.breach}."
    fit = yield from search.earliest(start, booking.duration)
    if fit is None and search.breach:
        return ReservationStatus(reason=StatusReason.OVER_LIMIT, message=f"It {search.breach}. No later start fits.")
    if fit is None:
        return ReservationStatus(reason=StatusReason.NO_ROOM, message=why_never(state, booking, now))
    if fit.solution.gave_up:
        return ReservationStatus(reason=StatusReason.GAVE_UP, message=GAVE_UP)
    if booking.start is not None:
        return ReservationStatus(reason=reason, message=f"{cause} {earliest_in_words(state, fit, now)}")
    return granted(state, booking, fit.start, after(fit.start, booking.duration), search.assignments(fit.solution))


def earliest_in_words(state: State, fit: Fit, now: int) -> str:
    """An overdue pod's grace period has yet to begin, so a time that rests on it would be rewritten each second."""
    profiles = state.profiles.at(now)
    ends = (end for rows in fit.solution.nodes for row in set(rows.tolist()) for end in profiles[row].pod_ends.values())
    if any(end == PodEnd(Step.OVERDUE, fit.start) for end in ends):
        return f"A start at least {format_duration(fit.start - now)} from now fits, once overdue pods are evicted."
    return f"The earliest start that fits is {format_time(fit.start)}."


def why_never(state: State, booking: Reservation, now: int) -> str:
    for index, slot in enumerate(booking.asked_slots):
        verdict = suitable_for(state, slot, now)
        if not verdict.feasible.any():
            causes = ", ".join(f"{count} {_for_a_slot(reason)}" for reason, count in verdict.counts())
            return f"No node suits spec.slots[{index}]: {causes or 'the cluster has no nodes'}."
    return "No start fits: the nodes that suit it are too few, or are taken by pods, bookings or windows with no end."


def _for_a_slot(reason: Reason) -> str:
    is_too_small = reason.cause is Cause.TOO_SMALL and reason.detail
    return f"node(s) were too small for the slot's {reason.detail}" if is_too_small else reason.text
