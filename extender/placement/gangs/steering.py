"""Steering the members of a plan to their nodes."""

from collections.abc import Mapping, Sequence

from extender.model.actions import (
    Nominate,
    Pause,
)
from extender.model.events import BindsInWaves, NodeBackedOff
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
from extender.model.times import FOREVER, after
from extender.placement.eviction.for_gangs import can_be_cleared
from extender.placement.filters.static import static_filters
from extender.placement.framework import pod_context
from extender.placement.gangs.turns import must_bind_in_waves, whose_turn
from extender.placement.queries.gang_waits import is_gang_ruled
from extender.placement.queries.limits import limited_tenant
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.queries.team_load import reservations_of
from extender.placement.stack import accepts, filter_ignoring_capacity
from extender.placement.steps import AT_ONCE, Steps, map_in_steps, unless_outdated
from extender.state.cluster import State


def steer(state: State, plan: Reservation, members: tuple[Pod, ...], now: int) -> Steps[bool]:
    """Nominate each member's node. False if the plan no longer holds."""
    planned = plan.status.node_of
    if any(pod.uid not in planned for pod in members) or _has_slipped(state, plan, members, now):
        return False
    if is_gang_ruled(state, plan.key):
        return (yield from _steer_in_waves(state, plan, members, now))
    return (yield from _nominate(state, plan, members, now))


def _has_slipped(state: State, plan: Reservation, members: tuple[Pod, ...], now: int) -> bool:
    """Whether members have waited so long for the rest that their runs now meet what their filters did not."""
    early = [each for pod in members if (each := state.assumed.get(pod.uid)) and each.at < now and not each.bind_sent]
    starts = _starts_ahead(state, plan, now) if early else ()
    slips = {(each.at, state.run_time(each.pod)) for each in early if starts and not each.pod.is_interruptible}
    return any(after(at, run) <= start < after(now, run) for at, run in slips for start in starts)


def _starts_ahead(state: State, plan: Reservation, now: int) -> set[int]:
    """Of the bookings and windows on its nodes, and of the bookings that count against its team's limits."""
    near = [each for node in plan.status.nodes for each in state.reservations.on_node(node)]
    if tenant := limited_tenant(state, plan.namespace):
        near += reservations_of(state, tenant, Kind.BOOKING)
    windows = maintenance_schedule(state, now).window_start[state.nodes.find(plan.status.nodes)]
    return {each.status.starts_at for each in near if each.kind is Kind.BOOKING}.union(windows.tolist()) - {FOREVER}


def _steer_in_waves(state: State, plan: Reservation, members: tuple[Pod, ...], now: int) -> Steps[bool]:
    layout = state.nodes.layout
    wave = yield from unless_outdated(state, whose_turn(state, plan, now), lambda: True)
    if wave is None:
        return layout != state.nodes.layout  # that change brings another pass
    if must_bind_in_waves(state, plan, wave, now):
        yield BindsInWaves(plan.key)
    if wave:
        return (yield from _nominate(state, plan, wave, now))
    planned = plan.status.node_of
    if is_binding(state, planned):
        return True
    suits = yield from map_in_steps(lambda pod: _still_suits(state, pod, planned[pod.uid], now), members, AT_ONCE)
    return all(suits)


def _nominate(state: State, plan: Reservation, members: Sequence[Pod], now: int) -> Steps[bool]:
    for pod in members:
        node = plan.status.node_of[pod.uid]
        if pod.uid not in state.gangs.waiting.get(plan.key, ()) or plan.key not in state.reservations.live:
            continue
        if pod.uid in state.assumed:
            if not state.assumed[pod.uid].bind_sent and not _still_suits(state, pod, node, now):
                return False
            yield Pause()
        elif accepts(state, pod, node, now):
            yield Nominate(pod, node, now)
        elif not _awaits_evictions(state, plan, pod, node, now):
            yield NodeBackedOff(pod.uid, node, now, by_scheduler=False)
            return False
        else:
            yield Pause()
    return True


def _still_suits(state: State, pod: Pod, node: str, now: int) -> bool:
    return bool(static_filters(pod_context(state, pod, now)).feasible[state.nodes.find([node])].any())


def _awaits_evictions(state: State, plan: Reservation, pod: Pod, node: str, now: int) -> bool:
    row = state.nodes.rows.get(node)
    if row is None or not filter_ignoring_capacity(pod_context(state, pod, now)).feasible[row]:
        return False
    return can_be_cleared(state, plan, row, now)


def is_binding(state: State, planned: Mapping[str, str]) -> bool:
    return any(state.assumed[uid].bind_sent for uid in planned.keys() & state.assumed.keys())
