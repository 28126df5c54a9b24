"""Remembering why a booking or an edit was refused, for as long as a search would only say so again."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.model.reservation import Reservation, StatusReason
from extender.placement.bookings.grants import Judgement
from extender.placement.bookings.search import demand_of_slot, suitable_for
from extender.placement.fit.solver import how_many_fit
from extender.placement.queries.caches import StateCache, on_nodes, on_records, on_windows
from extender.placement.queries.limits import limited_tenant
from extender.placement.queries.maintenance import era_of
from extender.placement.queries.visibility import for_booking
from extender.placement.steps import Steps
from extender.placement.timeline.timeline import Timeline
from extender.state.arrays import Ints, Rows
from extender.state.cluster import State
from extender.state.pod_ends import Step

_NODES_AT_ONCE = 250


class _Refusal(NamedTuple):
    judgement: Judgement
    load: int
    """The profiles' `load_version` at which it held."""
    outlook: Ints | None
    """None if it rests on more than that."""


_REFUSALS: StateCache[Hashable, _Refusal] = StateCache(4096, on_nodes, on_windows, on_records)


def remembered(
    state: State, booking: Reservation, now: int, judge: Callable[[State, Reservation, int], Steps[Judgement]]
) -> Steps[Judgement]:
    stamp, load = _REFUSALS.stamp(state), state.profiles.at(now).load_version
    asked = booking.asked_slots, booking.topology, booking.start, booking.duration, booking.error
    key = booking.key, asked, booking.status.granted, booking.status.phase, era_of(state, now)
    last = _REFUSALS.find(state, key)
    if last and now < last.judgement.until and _stands(state, booking, last, now):
        _REFUSALS.put(state, key, last._replace(load=load), stamp)
        return last.judgement
    judgement = yield from judge(state, booking, now)
    if judgement.status.reason:
        outlook, lacks_room = None, judgement.status.reason == StatusReason.NO_ROOM
        if lacks_room and load == state.profiles.load_version and _needs_only_room(state, booking, now):
            outlook = yield from _whole_outlook(state, booking, now)
        # A node that changed during the search may have been read in either state.
        is_sure = load == state.profiles.load_version
        _REFUSALS.put(state, key, _Refusal(judgement, load, outlook if is_sure else None), stamp)
    return judgement


def _needs_only_room(state: State, booking: Reservation, now: int) -> bool:
    """Whether all that counts is how many of its slots each node holds, from a start that is still to come."""
    is_plain = len(booking.asked_slots) == 1 and not booking.status.assignments
    return is_plain and now < (booking.start or 0) and not limited_tenant(state, booking.namespace)


def _stands(state: State, booking: Reservation, refusal: _Refusal, now: int) -> bool:
    """It looks only at the nodes whose load has changed."""
    if refusal.load == state.profiles.load_version:
        return True
    if refusal.outlook is None or not _needs_only_room(state, booking, now):
        return False
    changed = state.nodes.mask(state.profiles.loaded_since(refusal.load))
    rows = np.flatnonzero(changed & suitable_for(state, booking.asked_slots[0], now).feasible)
    if not 0 < len(rows) <= _NODES_AT_ONCE:
        return not len(rows)
    outlook = _outlook(state, booking, rows, now)
    return outlook is not None and np.array_equal(outlook, refusal.outlook[:, changed[refusal.outlook[0]]])


def _whole_outlook(state: State, booking: Reservation, now: int) -> Steps[Ints | None]:
    rows = np.flatnonzero(suitable_for(state, booking.asked_slots[0], now).feasible)
    parts = [np.zeros((3, 0), dtype=np.int64)]
    for start in range(0, len(rows), _NODES_AT_ONCE):
        if (part := _outlook(state, booking, rows[start : start + _NODES_AT_ONCE], now)) is None:
            return None
        parts.append(part)
        yield Pause()
    return np.concatenate(parts, axis=1)


def _outlook(state: State, booking: Reservation, rows: Rows, now: int) -> Ints | None:
    """Rows, times, and how many of its slots that row holds from that time on.

    None if an overdue pod would go only after its start, since a refusal may then tell of that.
    """
    slot, start, profiles = booking.asked_slots[0], booking.start or now, state.profiles.at(now)
    ends = (end for row in rows.tolist() if profiles[row].has_evictable for end in profiles[row].pod_ends.values())
    if any(end.step is Step.OVERDUE and end.time >= start for end in ends):
        return None
    on, times, room = Timeline(state, rows, now, for_booking(state, booking, now)).segments(start, 1)
    demand = demand_of_slot(state.nodes, slot)
    held = how_many_fit(room, demand if demand.shape[1] == 1 else demand[:, on]).clip(0, slot.count)
    differs = np.ones(len(on), dtype=np.bool_)
    differs[1:] = (on[1:] != on[:-1]) | (held[1:] != held[:-1])
    return np.stack([on, times, held])[:, differs]
