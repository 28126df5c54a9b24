"""The filter for the timeline: a pod must fit beside every reservation for the whole of its run."""

from collections.abc import Iterator

import numpy as np

from extender.model.pod import LONGEST_GRACE
from extender.model.reasons import Cause, Reason
from extender.model.reservation import Kind, Reservation
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.gangs import planned_node
from extender.placement.queries.visibility import for_owner, for_pod
from extender.placement.timeline.timeline import Timeline
from extender.state.arrays import Ints, Mask, Rows
from extender.state.profile import AMOUNTS, ROW, TAG

_CAUSES = {Kind.BOOKING: Cause.BOOKED, Kind.HOLD: Cause.HELD, Kind.GANG: Cause.HELD}
_WORDS = {Kind.BOOKING: "booked", Kind.HOLD: "held for a waiting pod", Kind.GANG: "planned for a gang"}
_RESERVED = Reason(Cause.BOOKED, "node(s) were claimed")
_NAMED = 3
"""How many of the reservations in the way a message names."""


def refuse_reserved(context: PodContext, remaining: Mask) -> Iterator[Refusal]:
    state, pod = context.state, context.pod
    if not state.reservations.on or pod.ignores_reservations:
        return
    end = context.now + 1 if pod.is_interruptible else after(context.now, state.run_time(pod))
    if _meets_only_its_plan(context):
        return
    reserved = (state.bounds.current().first_start < end) & remaining
    if context.own_reservations:
        reserved &= ~_suits_owner(context, reserved)
    rows = np.flatnonzero(reserved)
    rows = rows[_may_be_short(context, rows)] if len(rows) else rows
    if len(rows) and not context.wants_reasons and not pod.is_interruptible:
        is_short = _is_surely_short(context, rows, end)
        yield Refusal(_RESERVED, context.nodes.mask(rows[is_short]))
        rows = rows[~is_short]
    if not len(rows):
        return
    timeline = Timeline(state, rows, context.now, for_pod(state, pod, _departed(context)), context.resource_rows)
    ends = _ends_on(context, rows, end)
    short = timeline.room(context.now, ends)[context.resource_rows] < context.amounts
    if not context.wants_reasons:
        yield Refusal(_RESERVED, context.nodes.mask(rows[short.any(axis=0)]))
    elif short.any():
        yield from _blame(context, timeline, short, int(ends.max()))


def _ends_on(context: PodContext, rows: Rows, end: int) -> Ints:
    """In its own booking a pod gets no duration from its Team, so there it cannot count on one to end in time."""
    state, pod = context.state, context.pod
    if pod.is_interruptible or not context.own_reservations or not state.durations.given(pod):
        return np.full(len(rows), end)
    return np.array([end if state.duration_on(pod, node, context.now) else FOREVER for node in state.nodes.named(rows)])


def _meets_only_its_plan(context: PodContext) -> bool:
    """A planned member may use no other node, and most such nodes have no other reservation."""
    node = planned_node(context.state, context.pod)
    return not context.wants_reasons and bool(node) and len(context.state.reservations.on[node]) == 1


def _may_be_short(context: PodContext, rows: Rows) -> Mask:
    """The others would hold the pod even if all their reservations came at once and no pod ended."""
    most = context.state.bounds.upper[context.resource_rows[:, None], rows]
    return np.logical_or.reduce(context.nodes.free(context.resource_rows, rows) - most < context.amounts)


def _is_surely_short(context: PodContext, rows: Rows, end: int) -> Mask:
    """These would not hold the pod beside one booking even if every other pod ended."""
    bounds, cells = context.state.bounds, (context.resource_rows[:, None], rows)
    meets = (bounds.lower_start[rows] < end) & (context.now < bounds.lower_end[rows])
    return meets & (context.nodes.allocatable[cells] - bounds.lower[cells] < context.amounts).any(axis=0)


def _suits_owner(context: PodContext, among: Mask) -> Mask:
    """An owner runs until its booking ends. It must fit until the start, and from then on in what is not booked.

    No two of its bookings count on one node, so one timeline serves for all.
    """
    state, now = context.state, context.now
    own = context.own_reservations
    bookings = [(each, where) for each, where in own if each.kind is Kind.BOOKING and (where & among).any()]
    if not bookings:
        return context.nodes.mask([])
    numbers, starts, ends = np.zeros((3, len(context.nodes)), dtype=np.int64)
    is_booked = np.zeros((len(context.resource_rows), len(context.nodes)), dtype=np.bool_)
    for booking, where in bookings:
        rows, status = np.flatnonzero(where), booking.status
        numbers[rows] = state.reservations.numbers[booking.key]
        starts[rows], ends[rows] = status.starts_at, status.end
        booked = {name for slot in booking.slots for name, _ in slot.room}
        whole = all(slot.whole_node for slot in booking.slots)
        is_booked[:, rows] = [[whole or name in booked] for name, _ in context.pod.requests]
    rows = np.flatnonzero(among & (numbers > 0))
    timeline = Timeline(
        state, rows, now, for_owner(state, context.pod, numbers, _departed(context)), context.resource_rows
    )
    starts = np.maximum(starts[rows], now)
    fits_inside = is_booked[:, rows] | (timeline.room(starts, ends[rows])[context.resource_rows] >= context.amounts)
    fits_before = (starts == now) | (timeline.room(now, starts)[context.resource_rows] >= context.amounts)
    return context.nodes.mask(rows[(fits_inside & fits_before).all(axis=0)])


def _departed(context: PodContext) -> Mask:
    """An offer of a node that looks full shows that its terminating pods have gone."""
    nodes = context.nodes
    rows = np.flatnonzero(context.offered)
    return nodes.mask(rows[(nodes.free(context.resource_rows, rows) < context.amounts).any(axis=0)])


def _blame(context: PodContext, timeline: Timeline, short: Mask, end: int) -> Iterator[Refusal]:
    """Put each refusal down to the first reservation on that node that takes what the pod lacks."""
    steps = timeline.reservation_steps(end)
    steps = steps[:, ((steps[AMOUNTS:] > 0) & short[:, timeline.rows.searchsorted(steps[ROW])]).any(axis=0)]
    rows, first = np.unique(steps[ROW], return_index=True)
    yield from _by_reservation(context, rows, steps[TAG, first], endless=end >= FOREVER)


def _by_reservation(context: PodContext, rows: Rows, numbers: Ints, *, endless: bool) -> Iterator[Refusal]:
    reservations = context.state.reservations
    in_the_way = sorted(
        map(reservations.numbered.__getitem__, np.unique(numbers).tolist()), key=lambda reservation: reservation.key
    )
    named = [each for each in in_the_way if each.namespace == context.pod.namespace or each.selects(context.pod)][
        :_NAMED
    ]
    for reservation in named:
        where = context.nodes.mask(rows[numbers == reservations.numbers[reservation.key]])
        yield Refusal(_reason(context, reservation.kind, reservation, endless=endless), where)
    for kind in Kind:
        if unnamed := [reservations.numbers[reservation.key] for reservation in in_the_way if reservation.kind is kind]:
            yield Refusal(
                _reason(context, kind, None, endless=endless), context.nodes.mask(rows[np.isin(numbers, unnamed)])
            )


def _reason(context: PodContext, kind: Kind, reservation: Reservation | None, *, endless: bool) -> Reason:
    text = f"node(s) were {_WORDS[kind]}"
    text += f" by Reservation {reservation.name}" if reservation else " by another Reservation"
    if reservation and kind is Kind.BOOKING:
        text += f" from {format_time(reservation.status.starts_at)}"
    return Reason(_CAUSES[kind], text + _consequence(context, reservation, endless=endless))


def _consequence(context: PodContext, reservation: Reservation | None, *, endless: bool) -> str:
    if reservation and reservation.selects(context.pod):
        return ", whose slots have too little left for this owner"
    if context.pod.is_interruptible:
        return ", and an owner is waiting"
    if context.pod.annotations.interruptible:
        return f", and an interruptible pod may have a grace period of {format_duration(LONGEST_GRACE)} at most"
    if reservation and reservation.status.start is None:
        return ", which lets only berth.dev/interruptible pods in"
    if reservation and reservation.is_due(context.now):
        return ""
    return ", and the pod states no berth.dev/duration" if endless else ", and the pod would not end before it"
