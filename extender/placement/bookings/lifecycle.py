"""The life of a booking: granted whole or not at all, kept, moved, edited and ended."""

from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from extender.model.actions import Action, Pause, RequeueAt, WriteReservation
from extender.model.reservation import Grant, Kind, Phase, Reservation, ReservationStatus, StatusReason
from extender.model.times import FOREVER, format_time
from extender.placement.bookings.edits import edited, wanted_end, wants_other_room
from extender.placement.bookings.grants import Judgement, first_grant
from extender.placement.bookings.moves import moved
from extender.placement.bookings.release import with_idleness
from extender.placement.bookings.risk import node_risks, overfilled_nodes
from extender.placement.queries.caches import StateCache, on_nodes, on_profiles, on_records, on_windows
from extender.placement.queries.maintenance import era_of
from extender.placement.steps import Steps, unless_outdated
from extender.state.cluster import State

_TRIES = 3
_REFUSALS: StateCache[Hashable, Judgement] = StateCache(4096, on_profiles, on_nodes, on_windows, on_records)
"""Why each Pending booking, and each edit, was refused."""


def reconcile_bookings(state: State, now: int) -> Iterator[Action]:
    """What is Booked is never displaced, so these come first. Where a node is overfilled, the youngest moves."""
    bookings = state.reservations.by_kind[Kind.BOOKING].values()
    booked = [each for each in bookings if each.status.assignments and not _is_over(each)]
    if not booked:
        return
    suspects = yield from overfilled_nodes(state, now)
    for _, key in sorted(((booking.created, booking.key) for booking in booked), reverse=True):
        if (booking := state.reservations.live.get(key)) and booking.status.assignments:
            yield from _decide(state, booking, _reconciled(state, booking, suspects, now), now)


def grant_bookings(state: State, now: int) -> Iterator[Action]:
    """New bookings and edits, each in the order in which it was asked for."""
    asking = filter(_asks_for_room, state.reservations.by_kind[Kind.BOOKING].values())
    for _, key in sorted((_edited_at(booking, now) or booking.created, booking.key) for booking in asking):
        for _ in range(_TRIES):
            if (yield from _grant(state, key, now)):
                break
        else:
            return  # the younger ones wait for the next pass too


def _is_over(booking: Reservation) -> bool:
    """An edit of one that has expired changes nothing, but is answered."""
    status = booking.status
    is_answered = status.generation == booking.generation and status.reason in (
        StatusReason.ENDED,
        StatusReason.RELEASED,
    )
    return status.phase is Phase.EXPIRED and is_answered


def _asks_for_room(booking: Reservation) -> bool:
    status = booking.status
    return not status.assignments or (status.phase is not Phase.EXPIRED and wants_other_room(booking))


def _edited_at(booking: Reservation, now: int) -> int | None:
    is_new = booking.generation > max(booking.status.generation, 1)
    return now if is_new else booking.status.edited


def _grant(state: State, key: str, now: int) -> Steps[bool]:
    booking = state.reservations.live.get(key)
    if booking is None or not _asks_for_room(booking):
        return True
    return (yield from _decide(state, booking, _judged(state, booking, now), now))


def _decide(state: State, booking: Reservation, search: Steps[ReservationStatus], now: int) -> Steps[bool]:
    """False if events have cut the search short."""

    def is_unchanged() -> bool:
        live = state.reservations.live.get(booking.key)
        return live is not None and replace(live, transitions=booking.transitions) == booking

    status = yield from unless_outdated(state, search, is_unchanged)
    if status:
        yield from _write_status(state.reservations.live[booking.key], status, now)
    return status is not None


def _write_status(booking: Reservation, status: ReservationStatus, now: int) -> Iterator[Action]:
    if status.assignments:
        status = (
            _ended(status) if status.end <= now or status.phase is Phase.EXPIRED else _in_force(booking, status, now)
        )
    if status != booking.status:
        yield WriteReservation(replace(booking, status=status))
    yield Pause()
    for time in (status.starts_at, status.end):
        if now < time < FOREVER:
            yield RequeueAt(time)


def _in_force(booking: Reservation, status: ReservationStatus, now: int) -> ReservationStatus:
    status = replace(status, phase=Phase.ACTIVE if status.starts_at <= now else Phase.BOOKED)
    if status.reason not in ("", StatusReason.BOOKED):
        return status
    message = f"It is booked, but at risk. {status.risk.message}" if status.risk else "Every slot has its room."
    return replace(status, reason=StatusReason.BOOKED, message=f"{message} {booking.remark}".rstrip(), edited=None)


def _ended(status: ReservationStatus) -> ReservationStatus:
    status = replace(status, phase=Phase.EXPIRED, risk=None, idle_since=None, edited=None)
    if status.reason == StatusReason.RELEASED:
        return status
    return replace(status, reason=StatusReason.ENDED, message=f"It ended at {format_time(status.end)}.")


def _judged(state: State, booking: Reservation, now: int) -> Steps[ReservationStatus]:
    state.profiles.at(now)
    asked = booking.asked_slots, booking.topology, booking.start, booking.duration, booking.error
    key = booking.key, asked, booking.status.granted, booking.status.phase, era_of(state, now)
    judgement = _REFUSALS.find(state, key)
    if judgement is None or now >= judgement.until:
        stamp = _REFUSALS.stamp(state)
        judgement = yield from (edited if booking.status.assignments else first_grant)(state, booking, now)
        if judgement.status.reason:
            _REFUSALS.put(state, key, judgement, stamp)
    status = judgement.status
    if not status.reason:
        if booking.status.assignments or replace(booking, status=status).longest_idle < FOREVER:
            yield RequeueAt(now)  # its risk and its idleness have yet to be looked at
        return replace(status, generation=booking.generation, idle_since=booking.status.idle_since)
    if judgement.until < FOREVER:
        yield RequeueAt(judgement.until)
    if booking.status.assignments:
        status = replace(booking.status, reason=status.reason, message=status.message)
    return replace(status, generation=booking.generation, edited=_edited_at(booking, now))


def _reconciled(state: State, booking: Reservation, suspects: set[str], now: int) -> Steps[ReservationStatus]:
    status = booking.status
    if status.granted is None and not booking.error:
        # An earlier release granted it, under a CRD that let neither of these be edited.
        status = replace(status, granted=Grant(slots=booking.asked_slots, asked_start=booking.start))
    if status.phase is Phase.EXPIRED or now >= status.end:
        return replace(status, generation=booking.generation)
    status = _with_its_spec(booking, replace(status, risk=None), now)
    if risks := node_risks(state, booking, suspects, now):
        status = yield from moved(state, booking, status, risks, now)
    return (yield from with_idleness(state, booking, status, now))


def _with_its_spec(booking: Reservation, status: ReservationStatus, now: int) -> ReservationStatus:
    """As far as that needs no room. The rest waits for its turn among the new bookings."""
    if wants_other_room(booking):
        return status
    status = replace(status, generation=booking.generation)
    if booking.error:
        return replace(status, reason=StatusReason.INVALID_EDIT, message=f"It stays booked as it was. {booking.error}")
    # An end in the past would disown the pods that have started in it since, and they would never be overdue.
    return replace(status, end=max(wanted_end(booking), min(now + 1, status.end)), reason=StatusReason.BOOKED)
