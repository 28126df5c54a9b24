"""The stage for the timeline: a pod must fit beside every reservation for the whole of its run."""

from collections.abc import Iterator

import numpy as np

from extender.model.pod import LONGEST_GRACE
from extender.model.reasons import Cause, Reason
from extender.model.reservation import Kind, Reservation
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.framework import Ask, Refusal
from extender.placement.queries.ownership import reservations_that_yield
from extender.placement.timeline.profile import ANY_PRIORITY, Timeline, View
from extender.state.arrays import Ints, Mask, Rows
from extender.state.loads import AMOUNTS, ROW, TAG

_CAUSES = {Kind.BOOKING: Cause.BOOKED, Kind.HOLD: Cause.HELD, Kind.GANG: Cause.HELD}
_WORDS = {Kind.BOOKING: "booked", Kind.HOLD: "held for a waiting pod", Kind.GANG: "planned for a gang"}
_RESERVED = Reason(Cause.BOOKED, "node(s) were claimed")
_NAMED = 3
"""How many of the reservations in the way a message names."""


def refuse_reserved(ask: Ask) -> Iterator[Refusal]:
    state, pod = ask.state, ask.pod
    if not state.reservations.on or pod.is_exempt:
        return
    end = ask.now + 1 if pod.is_interruptible else after(ask.now, state.loads.run_time(pod))
    strange = (state.bounds.current().first_start < end) & ask.remaining
    if booked := [
        (reservation, where)
        for reservation, where in ask.own
        if reservation.kind is Kind.BOOKING and (where & strange).any()
    ]:
        strange = strange & ~_suits_owner(ask, booked, strange)
    rows = np.flatnonzero(strange)
    rows = rows[_may_be_short(ask, rows)] if len(rows) else rows
    if len(rows) and not ask.explained and not pod.is_interruptible:
        is_short = _is_surely_short(ask, rows, end)
        yield Refusal(_RESERVED, ask.nodes.mask(rows[is_short]))
        rows = rows[~is_short]
    if not len(rows):
        return
    ignored, may_evict = reservations_that_yield(state, pod) | _own_plan(ask), ANY_PRIORITY
    if pod.is_interruptible:
        ignored |= state.reservations.open_to_guests()
        may_evict = -ANY_PRIORITY
    timeline = Timeline(state, rows, ask.now, View(ignored, may_evict, departed=_departed(ask)), ask.places)
    short = timeline.room(ask.now, end)[ask.places] < ask.amounts
    if not ask.explained:
        yield Refusal(_RESERVED, ask.nodes.mask(rows[short.any(axis=0)]))
    elif short.any():
        yield from _blame(ask, timeline, short, end)


def _may_be_short(ask: Ask, rows: Rows) -> Mask:
    """The others would hold the pod even if all their reservations came at once and no pod ended."""
    most = ask.state.bounds.most[ask.places[:, None], rows]
    return np.logical_or.reduce(ask.nodes.free(ask.places, rows) - most < ask.amounts)


def _is_surely_short(ask: Ask, rows: Rows, end: int) -> Mask:
    """These would not hold the pod beside one booking even if every other pod ended."""
    bounds, cells = ask.state.bounds, (ask.places[:, None], rows)
    meets = (bounds.least_start[rows] < end) & (ask.now < bounds.least_end[rows])
    return meets & (ask.nodes.allocatable[cells] - bounds.least[cells] < ask.amounts).any(axis=0)


def _suits_owner(ask: Ask, bookings: list[tuple[Reservation, Mask]], among: Mask) -> Mask:
    """An owner runs until its booking ends. It must fit until the start, and from then on in what is not booked.

    No two of its bookings count on one node, so one timeline serves for all.
    """
    state, now = ask.state, ask.now
    numbers, starts, ends = np.zeros((3, len(ask.nodes)), dtype=np.int64)
    is_booked = np.zeros((len(ask.places), len(ask.nodes)), dtype=np.bool_)
    for booking, where in bookings:
        rows, grant = np.flatnonzero(where), booking.grant
        numbers[rows], starts[rows], ends[rows] = state.reservations.numbers[booking.key], grant.start or 0, grant.end
        booked = {name for slot in booking.slots for name, _ in slot.room}
        whole = all(slot.whole_node for slot in booking.slots)
        is_booked[:, rows] = [[whole or name in booked] for name, _ in ask.pod.requests]
    rows = np.flatnonzero(among & (numbers > 0))
    view = View({*state.reservations.by_kind[Kind.HOLD], *_own_plan(ask)}, departed=_departed(ask), ignored_on=numbers)
    timeline, starts = Timeline(state, rows, now, view, ask.places), np.maximum(starts[rows], now)
    fits_inside = is_booked[:, rows] | (timeline.room(starts, ends[rows])[ask.places] >= ask.amounts)
    fits_before = (starts == now) | (timeline.room(now, starts)[ask.places] >= ask.amounts)
    return ask.nodes.mask(rows[(fits_inside & fits_before).all(axis=0)])


def _own_plan(ask: Ask) -> set[str]:
    """A planned member's own plan, and the holds, which come after plans."""
    plans = {reservation.key for reservation, _ in ask.own if reservation.kind is Kind.GANG}
    return plans and plans | ask.state.reservations.by_kind[Kind.HOLD].keys()


def _departed(ask: Ask) -> Mask:
    """An offer of a node that looks full shows that its terminating pods have gone."""
    nodes = ask.nodes
    rows = np.flatnonzero(ask.offered)
    return nodes.mask(rows[(nodes.free(ask.places, rows) < ask.amounts).any(axis=0)])


def _blame(ask: Ask, timeline: Timeline, short: Mask, end: int) -> Iterator[Refusal]:
    """Put each refusal down to the first reservation on that node that takes what the pod lacks."""
    steps = timeline.reservation_steps(end)
    steps = steps[:, ((steps[AMOUNTS:] > 0) & short[:, timeline.rows.searchsorted(steps[ROW])]).any(axis=0)]
    rows, first = np.unique(steps[ROW], return_index=True)
    yield from _by_reservation(ask, rows, steps[TAG, first], endless=end >= FOREVER)


def _by_reservation(ask: Ask, rows: Rows, numbers: Ints, *, endless: bool) -> Iterator[Refusal]:
    reservations = ask.state.reservations
    in_the_way = sorted(
        map(reservations.numbered.__getitem__, np.unique(numbers).tolist()), key=lambda reservation: reservation.key
    )
    named = [reservation for reservation in in_the_way if reservation.namespace == ask.pod.namespace][:_NAMED]
    for reservation in named:
        where = ask.nodes.mask(rows[numbers == reservations.numbers[reservation.key]])
        yield Refusal(_reason(ask, reservation.kind, reservation, endless=endless), where)
    for kind in Kind:
        if unnamed := [reservations.numbers[reservation.key] for reservation in in_the_way if reservation.kind is kind]:
            yield Refusal(_reason(ask, kind, None, endless=endless), ask.nodes.mask(rows[np.isin(numbers, unnamed)]))


def _reason(ask: Ask, kind: Kind, reservation: Reservation | None, *, endless: bool) -> Reason:
    text = f"node(s) were {_WORDS[kind]}"
    text += f" by Reservation {reservation.name}" if reservation else " by another Reservation"
    if reservation and kind is Kind.BOOKING:
        text += f" from {format_time(reservation.grant.start or 0)}"
    return Reason(_CAUSES[kind], text + _consequence(ask, reservation, endless=endless))


def _consequence(ask: Ask, reservation: Reservation | None, *, endless: bool) -> str:
    if reservation and reservation.selects(ask.pod):
        return ", whose slots have too little left for this owner"
    if ask.pod.is_interruptible:
        return ", and an owner is waiting"
    if ask.pod.wishes.interruptible:
        return f", and an interruptible pod may have a grace period of {format_duration(LONGEST_GRACE)} at most"
    if reservation and reservation.grant.start is None:
        return ", which lets only berth.dev/interruptible pods in"
    if reservation and reservation.is_due(ask.now):
        return ""
    return ", and the pod states no berth.dev/duration" if endless else ", and the pod would not end before it"
