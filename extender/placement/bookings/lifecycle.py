"""The life of a booking: granted whole or not at all, kept, moved, extended and ended."""

from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from extender.model.actions import Action, Pause, RequeueAt, WriteReservation
from extender.model.reasons import Cause, Reason
from extender.model.reservation import (
    Assignment,
    Kind,
    Phase,
    Reservation,
    ReservationStatus,
    Risk,
    RiskReason,
    StatusReason,
)
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.bookings.limits import objection_to_hours, objection_to_times
from extender.placement.bookings.risk import PATIENCE, NodeRisk, Stay, node_risks, overfilled_nodes, stay_on
from extender.placement.bookings.search import SlotSearch, suitable_for
from extender.placement.queries.caches import StateCache, on_nodes, on_profiles, on_records, on_windows
from extender.placement.queries.maintenance import era_of
from extender.placement.steps import Steps, unless_outdated
from extender.state.cluster import State

_GAVE_UP = "The search for nodes gave up at its bound. Try fewer kinds of slot."
_LISTED = 3
_TRIES = 3
_REFUSALS: StateCache[Hashable, tuple[ReservationStatus, int]] = StateCache(
    4096, on_profiles, on_nodes, on_windows, on_records
)
"""Why each Pending booking was refused, and until when. Time alone gives it no room, but may lift a team's limit."""


def reconcile_bookings(state: State, now: int) -> Iterator[Action]:
    """What is Booked is never displaced, so these come first. Where a node is overfilled, the youngest moves."""
    booked = [each for each in _by_age(state) if each.status.assignments and each.status.phase is not Phase.EXPIRED]
    if not booked:
        return
    suspects = yield from overfilled_nodes(state, now)
    for key in [booking.key for booking in reversed(booked)]:
        if (booking := state.reservations.live.get(key)) and booking.status.assignments:
            yield from _decide(state, booking, _reconciled(state, booking, suspects, now), now)


def grant_bookings(state: State, now: int) -> Iterator[Action]:
    for key in [booking.key for booking in _by_age(state) if not booking.status.assignments]:
        for _ in range(_TRIES):
            if (yield from _grant(state, key, now)):
                break
        else:
            return  # the younger ones wait for the next pass too


def _grant(state: State, key: str, now: int) -> Steps[bool]:
    booking = state.reservations.live.get(key)
    if booking is None or booking.status.assignments:
        return True
    return (yield from _decide(state, booking, _granted(state, booking, now), now))


def _decide(state: State, booking: Reservation, search: Steps[ReservationStatus], now: int) -> Steps[bool]:
    """False if events have cut the search short."""

    def is_unchanged() -> bool:
        live = state.reservations.live.get(booking.key)
        return live is not None and replace(live, transitions=booking.transitions) == booking

    status = yield from unless_outdated(state, search, is_unchanged)
    if status:
        yield from _write_status(state.reservations.live[booking.key], status, now)
    return status is not None


def _by_age(state: State) -> list[Reservation]:
    return sorted(state.reservations.by_kind[Kind.BOOKING].values(), key=lambda booking: (booking.created, booking.key))


def _write_status(booking: Reservation, status: ReservationStatus, now: int) -> Iterator[Action]:
    if status.assignments:
        started = Phase.ACTIVE if status.starts_at <= now else Phase.BOOKED
        status = replace(status, phase=started) if now < status.end else replace(status, phase=Phase.EXPIRED, risk=None)
    status = replace(status, generation=booking.generation)
    if status != booking.status:
        yield WriteReservation(replace(booking, status=status))
    yield Pause()
    for time in (status.starts_at, status.end if status.assignments else _wanted_end(booking)):
        if now < time < FOREVER:
            yield RequeueAt(time)


def _wanted_end(booking: Reservation) -> int:
    start = booking.status.start if booking.start is None else booking.start
    return FOREVER if start is None else after(start, booking.duration)


def _granted(state: State, booking: Reservation, now: int) -> Steps[ReservationStatus]:
    if booking.error:
        return ReservationStatus(reason=StatusReason.INVALID, message=booking.error)
    if (end := _wanted_end(booking)) <= now:
        message = f"spec.start and spec.duration: the end, {format_time(end)}, is in the past"
        return ReservationStatus(phase=Phase.EXPIRED, reason=StatusReason.END_IN_PAST, message=message)
    state.profiles.at(now)
    key = booking.key, booking.slots, booking.topology, booking.start, booking.duration, era_of(state, now)
    status, until = _REFUSALS.find(state, key) or (booking.status, now)
    if now >= until:
        stamp = _REFUSALS.stamp(state)
        status, until = yield from _within_limits(state, booking, end, now)
        if not status.assignments:
            _REFUSALS.put(state, key, (status, until), stamp)
    if until < FOREVER:
        yield RequeueAt(until)
    return status


def _within_limits(state: State, booking: Reservation, end: int, now: int) -> Steps[tuple[ReservationStatus, int]]:
    if not (objection := objection_to_times(state, booking, booking.start or now, now)):
        status = yield from _searched(state, booking, end, now)
        if not status.assignments:
            return status, FOREVER
        objection = objection_to_times(state, booking, status.starts_at, now)
        if not (objection := objection or objection_to_hours(state, booking, status, now)):
            return status, FOREVER
    return ReservationStatus(reason=StatusReason.OVER_LIMIT, message=objection.message), objection.until


def _searched(state: State, booking: Reservation, end: int, now: int) -> Steps[ReservationStatus]:
    search, start = SlotSearch(state, booking, now), max(booking.start or now, now)
    if booking.start is not None and (solution := (yield from search.at(start, end))).nodes:
        return _booked(ReservationStatus(start=start, end=end, assignments=search.assignments(solution)))
    reason, cause = StatusReason.NO_ROOM, "No room then."
    if search.breach:
        reason, cause = StatusReason.OVER_LIMIT, f"It {search.breach}."
    fit = yield from search.earliest(start, booking.duration)
    if fit is None and search.breach:
        return ReservationStatus(reason=StatusReason.OVER_LIMIT, message=f"It {search.breach}. No later start fits.")
    if fit is None:
        return ReservationStatus(reason=StatusReason.NO_ROOM, message=_why_never(state, booking, now))
    if fit.solution.gave_up:
        return ReservationStatus(reason=StatusReason.GAVE_UP, message=_GAVE_UP)
    if booking.start is not None:
        return ReservationStatus(
            reason=reason, message=f"{cause} The earliest start that fits is {format_time(fit.start)}."
        )
    return _booked(
        ReservationStatus(
            start=fit.start, end=after(fit.start, booking.duration), assignments=search.assignments(fit.solution)
        )
    )


def _booked(status: ReservationStatus) -> ReservationStatus:
    return replace(status, reason=StatusReason.BOOKED, message="Every slot has its room.")


def _why_never(state: State, booking: Reservation, now: int) -> str:
    for index, slot in enumerate(booking.slots):
        verdict = suitable_for(state, slot, now)
        if not verdict.feasible.any():
            causes = ", ".join(f"{count} {_for_a_slot(reason)}" for reason, count in verdict.counts())
            return f"No node suits spec.slots[{index}]: {causes or 'the cluster has no nodes'}."
    return "No start fits: the nodes that suit it are too few, or are taken by pods, bookings or windows with no end."


def _for_a_slot(reason: Reason) -> str:
    is_too_small = reason.cause is Cause.TOO_SMALL and reason.detail
    return f"node(s) were too small for the slot's {reason.detail}" if is_too_small else reason.text


def _reconciled(state: State, booking: Reservation, suspects: set[str], now: int) -> Steps[ReservationStatus]:
    status = _booked(replace(booking.status, risk=None))
    if booking.error:
        status = replace(
            status, reason=StatusReason.INVALID_EDIT, message=f"It stays booked as it was. {booking.error}"
        )
    elif (end := _wanted_end(booking)) <= status.end:
        # An end in the past would disown the pods that have started in it since, and they would never be overdue.
        status = replace(status, end=max(end, min(now + 1, status.end)))
    elif now < status.end:
        status = yield from _extended(state, booking, status, end, now)
    if now >= status.end or status.assignments != booking.status.assignments:
        return status
    risks = node_risks(state, booking, suspects, now)
    return (yield from _moved(state, booking, status, risks, now)) if risks else status


def _extended(
    state: State, booking: Reservation, status: ReservationStatus, end: int, now: int
) -> Steps[ReservationStatus]:
    """Once it has started, its owners may be running, so it can be extended only where it is."""
    search, start = SlotSearch(state, booking, now), status.starts_at
    solution = yield from search.in_place(start, end)
    if not solution.nodes and now < start:
        solution = yield from search.at(start, end)
    objection = objection_to_times(state, booking, start, now)
    if solution.nodes and not objection:
        longer = replace(status, end=end, assignments=search.assignments(solution))
        if not (objection := objection_to_hours(state, booking, longer, now)):
            return longer
        yield RequeueAt(objection.until)
    message = f"spec.duration: the longer duration does not fit, so it still ends at {format_time(status.end)}."
    if objection or search.breach:
        message += f" {objection.message}" if objection else f" It {search.breach}."
    return replace(status, reason=StatusReason.NOT_EXTENDED, message=message)


def _moved(
    state: State, booking: Reservation, status: ReservationStatus, risks: dict[str, NodeRisk], now: int
) -> Steps[ReservationStatus]:
    """Move the slots that may leave their troubled nodes. With any that are left, the booking is at risk."""
    since = booking.status.risk.since if booking.status.risk else now

    def staying() -> dict[str, Stay]:
        stays = {node: stay_on(state, booking, node, risk, since, now) for node, risk in risks.items()}
        return {node: stay for node, stay in stays.items() if stay}

    stays = staying()
    yield from (RequeueAt(stay.until) for stay in stays.values() if stay.until < FOREVER)
    sound = [assignment for assignment in status.assignments if assignment.node not in risks]
    kept = (*sound, *(assignment for stay in stays.values() for assignment in stay.assignments))
    if set(kept) != set(status.assignments):
        may_move_whole = sound and not stays and now < status.starts_at
        assignments = yield from _assignments_beside(
            state, booking, status, [kept, ()] if may_move_whole else [kept], now
        )
        if assignments is None:
            return _at_risk(status, RiskReason.CANNOT_MOVE, risks, since)
        if staying() != stays:
            return booking.status  # an owner came during the search, and that brings another pass
        status = replace(status, assignments=assignments)
    if not stays:
        return status
    reason = min(stay.reason for stay in stays.values())
    return _at_risk(status, reason, {node: risks[node] for node in stays if stays[node].reason is reason}, since)


def _assignments_beside(
    state: State, booking: Reservation, status: ReservationStatus, options: list[tuple[Assignment, ...]], now: int
) -> Steps[tuple[Assignment, ...] | None]:
    """All of the booking's assignments, with the first of these sets of assignments that can be kept."""
    for kept in options:
        search = SlotSearch(state, booking, now, kept)
        if (solution := (yield from search.at(status.starts_at, status.end))).nodes:
            return search.assignments(solution)
    return None


def _at_risk(
    status: ReservationStatus, reason: RiskReason, risks: dict[str, NodeRisk], since: int
) -> ReservationStatus:
    listed = "; ".join(f"node {node} {risk.text}" for node, risk in sorted(risks.items())[:_LISTED])
    messages = {
        RiskReason.CANNOT_MOVE: f"No other node has room for its slots, and {listed}.",
        RiskReason.NODE_MAY_RETURN: f"Its slots wait {format_duration(PATIENCE)} for a recovery, since {listed}.",
        RiskReason.OWNER_RUNS: f"Its slots stay with the owners that run in them, but {listed}.",
    }
    return replace(status, risk=Risk(reason, messages[reason], since))
