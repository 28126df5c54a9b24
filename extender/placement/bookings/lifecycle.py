"""The life of a booking: granted whole or not at all, kept, moved, edited and ended."""

from collections.abc import Iterator

from msgspec.structs import replace

from extender.model.actions import Action, Pause, RequeueAt, WriteReservation
from extender.model.reservation import Grant, Kind, Phase, Reservation, ReservationStatus, StatusReason
from extender.model.times import FOREVER, format_time
from extender.placement.bookings.edits import edited, wanted_end, wants_other_room
from extender.placement.bookings.grants import first_grant
from extender.placement.bookings.moves import moved
from extender.placement.bookings.refusals import remembered
from extender.placement.bookings.release import is_kept_by_a_waiting_owner, kept_by_waiting_owners, with_idleness
from extender.placement.bookings.risk import node_risks, overfilled_nodes
from extender.placement.queries.caches import (
    StateCache,
    on_bookings,
    on_load,
    on_nodes,
    on_records,
    on_windows,
)
from extender.placement.queries.maintenance import era_of
from extender.placement.routines import Agenda, Routine
from extender.placement.steps import Steps, unless_outdated
from extender.state.cluster import State

_TRIES = 3
_BOOKED = Agenda(
    on_bookings, on_nodes, on_windows, on_records, on_node=lambda state, name: state.reservations.on.get(name, ())
)
_GRANTING = Routine(on_bookings, on_load, on_nodes, on_windows, on_records)
_ASKING: StateCache[None, list[Reservation]] = StateCache(1, on_bookings)


def reconcile_bookings(state: State, now: int) -> Iterator[Action]:
    """What is Booked is never displaced, so these come first. Where a node is overfilled, the youngest moves."""
    if not state.reservations.by_kind[Kind.BOOKING]:
        return
    suspects = yield from overfilled_nodes(state, now)
    woken = kept_by_waiting_owners(state, now).union(*(state.reservations.on.get(name, ()) for name in suspects))

    def reconcile(key: str) -> Iterator[Action]:
        if (booking := state.reservations.live.get(key)) and booking.status.assignments:
            yield from _decide(state, booking, _reconciled(state, booking, suspects, now), now)

    def may_rest(key: str) -> bool:
        """One that is at risk looks for room on every node."""
        booking = state.reservations.live.get(key)
        return booking is None or not (booking.status.risk or is_kept_by_a_waiting_owner(state, booking, now))

    yield from _BOOKED.run(
        state,
        now,
        keys=lambda: _youngest_first(state),
        work=reconcile,
        may_rest=may_rest,
        woken=woken,
        inputs=era_of(state, now),
    )


def _youngest_first(state: State) -> list[str]:
    bookings = state.reservations.by_kind[Kind.BOOKING].values()
    booked = [each for each in bookings if each.status.assignments and not _is_over(each)]
    return [key for _, key in sorted(((booking.created, booking.key) for booking in booked), reverse=True)]


def grant_bookings(state: State, now: int) -> Iterator[Action]:
    return _GRANTING.run(state, now, _grant_in_order(state, now), era_of(state, now))


def _grant_in_order(state: State, now: int) -> Iterator[Action]:
    """New bookings and edits, each in the order in which it was asked for."""
    bookings = state.reservations.by_kind[Kind.BOOKING].values()
    asking = _ASKING.get(state, None, lambda: list(filter(_asks_for_room, bookings)))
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
    """An earlier release's refusal is read with no generation. That release kept the line by age, edited or not."""
    status = booking.status
    is_inherited = status.reason not in ("", StatusReason.BOOKED) and not status.generation
    is_new = booking.generation > max(status.generation, 1) and not is_inherited
    return now if is_new else status.edited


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

    requeues: list[RequeueAt] = []
    status = yield from unless_outdated(state, _keeping_back(requeues, search), is_unchanged)
    if status:
        yield from _write_status(state.reservations.live[booking.key], status, now)
    yield from requeues
    return status is not None


def _keeping_back(requeues: list[RequeueAt], search: Steps[ReservationStatus]) -> Steps[ReservationStatus]:
    """Events come at every action. At one between a search's last check and the write, a pod could take the room."""
    try:
        while True:
            if isinstance(action := next(search), RequeueAt):
                requeues.append(action)
            else:
                yield action
    except StopIteration as done:
        status: ReservationStatus = done.value
        return status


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
    judgement = yield from remembered(state, booking, now, edited if booking.status.assignments else first_grant)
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
