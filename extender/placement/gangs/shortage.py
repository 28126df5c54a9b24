"""Telling without a search that a gang lacks room. In a full cluster nearly every waiting gang does."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable

import numpy as np

from extender.model.times import after
from extender.placement.fit.solver import how_many_fit
from extender.placement.queries.caches import StateCache, on_anything, on_nodes, on_profiles
from extender.placement.queries.capacity import demand_of
from extender.placement.queries.likeness import turning_times
from extender.placement.queries.ownership import bookings_that_select
from extender.placement.queries.visibility import for_any_gang
from extender.placement.queries.workload import Workload
from extender.placement.steps import Steps, unless_outdated
from extender.placement.timeline.reader import TimelineReader, warm_up
from extender.state.arrays import Ints
from extender.state.cluster import State

_SPARE: StateCache[None, tuple[dict[str, float], bool]] = StateCache(1, on_profiles, on_nodes)
_READERS: StateCache[Hashable, TimelineReader] = StateCache(8, on_anything)
_ROOMS: StateCache[Hashable, Ints] = StateCache(64, on_anything)
_PLACES: StateCache[Hashable, int] = StateCache(1024, on_anything)
_MOST_SHAPES = 4


def is_plainly_short(state: State, workload: Workload, now: int) -> Steps[bool]:
    nodes, profiles = state.nodes, state.profiles
    if workload.priority > min(state.node_pods.priorities, default=math.inf):
        return False
    if len(profiles.at(now).known()) < len(nodes.rows):
        yield from warm_up(state, now, np.flatnonzero(nodes.present))

    def spare() -> tuple[dict[str, float], bool]:
        has_evictable = any(profiles[row].has_evictable for row in np.flatnonzero(nodes.present).tolist())
        return nodes.totals(np.maximum(nodes.all_free(), 0)), has_evictable

    free, has_evictable = _SPARE.get(state, None, spare)
    if not has_evictable and workload.exceeds(free):
        return True
    if workload.is_interruptible or workload.hold_key in state.reservations.live:
        return False
    if bookings_that_select(state, workload.first) or not (state.reservations.on or has_evictable):
        return False
    return bool((yield from unless_outdated(state, _lacks_places(state, workload, now), lambda: True)))


def _lacks_places(state: State, workload: Workload, now: int) -> Steps[bool]:
    """Even on nodes that do not suit it, and with every pod gone that anyone could evict."""
    end = after(now, workload.run_time(state))
    stamp = _ROOMS.stamp(state)
    alike = now, workload.priority, bisect_left(turning_times(state, now), end)
    for requests, members in Counter(pod.requests for pod in workload.members).most_common(_MOST_SHAPES):
        places = _PLACES.find(state, (alike, requests))
        if places is None:
            room = _ROOMS.find(state, alike)
            if room is None:
                room = yield from _room(state, workload.priority, now, end)
                _ROOMS.put(state, alike, room, stamp)
            places = int(how_many_fit(room, demand_of(state.nodes, requests)).sum())
            _PLACES.put(state, (alike, requests), places, stamp)
        if places < members:
            return True
    return False


def _room(state: State, priority: int, now: int, end: int) -> Steps[Ints]:
    rows, resource_rows = np.flatnonzero(state.nodes.present), np.arange(len(state.nodes.resources))
    reader = _READERS.get(
        state, (now, priority), lambda: TimelineReader(state, rows, now, for_any_gang(state, priority), resource_rows)
    )
    yield from reader.read()
    return reader.room(now, end)
