"""Clearing the nodes of a gang's plan."""

from collections.abc import Collection, Iterator

from extender.model.actions import Action, RequeueAt
from extender.model.pod import Pod
from extender.model.reservation import Reservation, StatusReason
from extender.placement.eviction.budgets import refuse_beyond_budgets
from extender.placement.eviction.notices import Clearance, evict_or_report
from extender.placement.eviction.obstacles import Arrivals, OnNode
from extender.placement.eviction.room import next_change, victims_for_room
from extender.placement.eviction.victims import requests_of
from extender.placement.queries.gang_waits import is_gang_ruled
from extender.placement.queries.gangs import gang_status, is_complete, yet_to_come
from extender.placement.queries.visibility import rights_of
from extender.placement.steps import Steps, map_in_steps, unless_outdated
from extender.state.cluster import State

_NODES_AT_ONCE = 50


def clear_for_gang(state: State, key: str, now: int) -> Iterator[Action]:
    """Nobody is evicted unless the gang is complete, every node can be cleared, and the budgets allow them all."""
    plan = state.reservations.live.get(key)
    if not plan or plan.status.reason != StatusReason.PLANNED:
        return

    def is_wanted() -> bool:
        gang = gang_status(state, key)
        return state.reservations.live.get(key) is plan and gang is not None and is_complete(state, gang)

    clearances = yield from unless_outdated(state, clearances_for_gang(state, plan, now), is_wanted)
    if clearances:
        refusals = refuse_beyond_budgets(state, [victim for each in clearances for victim in each.victims], now)
        yield from refusals or evict_or_report(state, plan, clearances, now)
        changes = yield from map_in_steps(lambda each: next_change(state, [each.node], now), clearances, _NODES_AT_ONCE)
        yield RequeueAt(min(changes))


def can_be_cleared(state: State, plan: Reservation, row: int, now: int) -> bool:
    """Whether a node lacks room for a plan's members now, but will have it once its victims and leavers are gone."""
    coming, free = yet_to_come(state, plan, row), state.nodes.free_on(row)
    is_full = any(amount > free[name] for name, amount in requests_of(coming).items())
    return is_full and victims_for_room(state, plan, coming, row, now) is not None


def absent_members(state: State, plan: Reservation) -> list[OnNode]:
    """Those that do not yet count on their planned nodes."""
    rows, planned = state.nodes.rows, plan.status.node_of.items()
    absent = ((state.pods.get(uid), node) for uid, node in planned if state.node_pods.row_of(uid) is None)
    return [(pod, rows[node]) for pod, node in absent if pod and node in rows]


def clearances_for_gang(state: State, plan: Reservation, now: int) -> Steps[list[Clearance] | None]:
    """None if some node cannot be cleared, or a rule between pods would still bar a member."""
    absent = absent_members(state, plan)
    for_room = yield from _room_for_gang(state, plan, absent, (), now)
    if not absent or not is_gang_ruled(state, plan.key):
        return for_room
    anyway = {victim.uid for each in for_room or () for victim in each.victims}
    members = [pod for pod, _ in absent]
    arrivals, rights = (yield from Arrivals.build(state, absent)), rights_of(state, members, now, is_gang=True)
    if (barring := (yield from arrivals.victims(rights, now, anyway))) is None:
        return None
    if (clearances := (yield from _room_for_gang(state, plan, absent, {pod.uid for pod in barring}, now))) is None:
        return None
    clearances.append(Clearance(members, state.nodes.names[absent[0][1]], barring))
    victims = [victim for each in clearances for victim in each.victims]
    return clearances if not victims or (yield from arrivals.hold_without(victims, rights, now)) else None


def _room_for_gang(
    state: State, plan: Reservation, absent: list[OnNode], going: Collection[str], now: int
) -> Steps[list[Clearance] | None]:
    def read_node(row: int) -> tuple[list[Pod], list[Pod] | None]:
        coming = yet_to_come(state, plan, row)
        return state.node_pods.on(row), victims_for_room(state, plan, coming, row, now, going) if coming else []

    rows, clearances = sorted({row for _, row in absent}, key=state.nodes.names.__getitem__), []
    for row, (node_pods, chosen) in zip(rows, (yield from map_in_steps(read_node, rows, 1)), strict=True):
        victims = chosen if node_pods == state.node_pods.on(row) else read_node(row)[1]
        if victims is None:
            return None
        clearances.append(Clearance(yet_to_come(state, plan, row), state.nodes.names[row], victims))
    return clearances
