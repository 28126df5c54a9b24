"""Each node's coming maintenance, from every window and sign, as arrays. Where they overlap, the worst counts."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from extender.model.maintenance import LEAD_TIME, Mode, NodeClaim, Sign, TurnState, Window, WindowPhase
from extender.model.times import FOREVER
from extender.placement.queries.caches import StateCache, on_nodes, on_windows
from extender.placement.timeline.timeline import Blackout, Outages
from extender.state.arrays import Ints, Mask
from extender.state.cluster import State

_UNKNOWN = 0
"""A node with no known start may go at any time, so it counts as the soonest."""


@dataclass(slots=True)
class MaintenanceSchedule:
    draining: Mask
    start: Ints
    """Of its next maintenance, or FOREVER."""
    lead: Ints
    """When the first lead time begins."""
    turn: Ints
    """Its place in line, if that maintenance is a rolling drain."""
    window: Ints
    """An index into `windows`, for its first window. -1 if it has none."""
    window_start: Ints
    windows: list[Window]
    blackouts: list[Blackout]
    """The times that no booking may cross."""
    outages: list[Outages]
    """Nor may it cross these: the expiries and the clouds' maintenance that signs announce."""
    is_clear: bool = True


_TURNING_POINTS: StateCache[None, list[int]] = StateCache(1, on_nodes, on_windows)
_SCHEDULES: StateCache[int, MaintenanceSchedule] = StateCache(4, on_nodes, on_windows)
_SCHEDULES_BY_SECOND: StateCache[int, MaintenanceSchedule] = StateCache(4, on_nodes, on_windows)


def maintenance_schedule(state: State, now: int) -> MaintenanceSchedule:
    """Several filters and keys ask for it in each decision, so it is kept by the second as well as by the era."""
    return _SCHEDULES_BY_SECOND.get(
        state, now, lambda: _SCHEDULES.get(state, era_of(state, now), lambda: _work_out(state, now))
    )


def era_of(state: State, now: int) -> int:
    """How many turning points have passed. Within one era, time changes nothing about maintenance."""
    return bisect_right(_in_order(state), now)


def end_of_era(state: State, now: int) -> int:
    times, era = _in_order(state), era_of(state, now)
    return times[era] if era < len(times) else FOREVER


def _in_order(state: State) -> list[int]:
    return _TURNING_POINTS.get(state, None, lambda: sorted(turning_points(state)))


def turning_points(state: State) -> list[int]:
    windows = state.windows.live.values()
    times = [time for each in windows for time in (each.start - each.lead_time, each.start, each.end)]
    signs = state.nodes.column("sign", lambda node: node.sign).values
    return times + [sign.outage[1] for sign in signs if sign and sign.outage]


def nodes_in(state: State, window: Window) -> Mask:
    """The nodes that a window selects. A rolling drain leaves out those made since it began, which are new anyway."""
    nodes = state.nodes
    if not window.selector:
        return nodes.mask([])
    selected = nodes.matching(window.selector)
    if window.drain is None:
        return selected
    began = max(window.start, window.created)
    births = nodes.column("created", lambda node: node.created)
    return selected & births.where(began, lambda created: (created or 0) <= began)


def _work_out(state: State, now: int) -> MaintenanceSchedule:
    nodes, size = state.nodes, len(state.nodes)
    never, zero = np.full(size, FOREVER), np.zeros(size, dtype=np.int64)
    found = MaintenanceSchedule(nodes.mask([]), never.copy(), never.copy(), zero, zero - 1, never, [], [], [])
    _add_signs(state, found)
    if found.draining.any():
        found.blackouts.append(Blackout(found.draining.copy(), 0, FOREVER))
    for window in sorted(state.windows.live.values(), key=lambda window: (window.start, window.name)):
        _add_window(state, found, window, now)
    found.is_clear = not found.draining.any() and bool((found.start == FOREVER).all())
    return found


def _add_signs(state: State, found: MaintenanceSchedule) -> None:
    nodes = state.nodes
    column = nodes.column("sign", lambda node: node.sign)
    node_claims = [
        node_claim for node_claim in state.all(NodeClaim).values() if node_claim.sign and node_claim.node in nodes.rows
    ]
    signs: list[Sign | None] = [*column.values, *(node_claim.sign for node_claim in node_claims)]
    rows = np.concatenate([np.arange(len(nodes)), nodes.find(node_claim.node for node_claim in node_claims)])
    codes = np.concatenate([column.codes, len(column.values) + np.arange(len(node_claims))])
    starts = np.array([(sign.start or _UNKNOWN) if sign else FOREVER for sign in signs])[codes]
    np.minimum.at(found.start, rows, starts)
    found.lead[:] = np.where(found.start < FOREVER, found.start - LEAD_TIME, FOREVER)
    found.draining[rows[np.array([bool(sign and sign.mode is Mode.DRAINING) for sign in signs])[codes]]] = True
    spans = np.array([sign.outage if sign and sign.outage else (FOREVER, 0) for sign in signs])[codes]
    for source in (slice(len(nodes)), slice(len(nodes), None)):  # a node may have one of its own and its NodeClaim's
        if (spans[source, 0] < FOREVER).any():
            outages = Outages(np.full(len(nodes), FOREVER), np.zeros(len(nodes), dtype=np.int64))
            outages.starts[rows[source]], outages.ends[rows[source]] = spans[source].T
            found.outages.append(outages)


def _add_window(state: State, found: MaintenanceSchedule, window: Window, now: int) -> None:
    nodes, turns = state.nodes, window.progress.turns
    under_way = nodes.mask(nodes.find(turn.node for turn in turns if turn.is_under_way))
    coming = nodes_in(state, window) & (now < window.end and not window.error)
    if window.drain:
        coming[nodes.find(turn.node for turn in turns if turn.state is TurnState.FINISHED)] = False
        coming &= window.progress.phase is not WindowPhase.COMPLETED
    elif now >= window.start - window.lead_time:
        found.draining |= coming
    found.draining |= under_way
    coming |= under_way
    if not coming.any():
        return
    first_window, first = coming & (found.window < 0), coming & (window.start < found.start)
    found.window[first_window], found.window_start[first_window] = len(found.windows), window.start
    found.start[first] = window.start
    found.lead[coming] = np.minimum(found.lead[coming], window.start - window.lead_time)
    if window.drain:
        line = np.full(len(nodes), len(turns))
        rows = nodes.find(turn.node for turn in turns)
        line[rows] = np.arange(len(rows))
        found.turn[first] = line[first]
    found.windows.append(window)
    found.blackouts.append(Blackout(coming, window.start, window.end))
