"""Firm holds. Work that first had a hold long ago keeps its place, however the teams' usage changes.

Otherwise any team that came to be ahead could take the nodes that had been emptied for it, time after time.
"""

import heapq
from collections.abc import Callable, Iterator

from extender.model.events import HoldsMadeFirm
from extender.placement.queries.order import SortKey
from extender.placement.queries.policy import rules_of
from extender.placement.queries.standings import Standings, Urgency
from extender.placement.queries.workload import Workload
from extender.placement.queue.fair_queue import in_fair_order
from extender.placement.steps import Steps
from extender.state.cluster import State

_FIRM_AFTER = 2
"""Times `maxWait`, from a workload's first hold. The sooner it is, the further a flood gets beyond its share."""


def firm_first(
    state: State, workloads: list[Workload], ranks: Standings, has_a_hold: Callable[[str], bool]
) -> Steps[Iterator[Workload]]:
    """The order in which holds are given."""
    rest = {each.first.uid: each for each in workloads}
    firm = sorted((rest.pop(uid) for uid in state.contest.firm if uid in rest), key=lambda each: -each.priority)
    served = {_team_of(state, each) for each in firm if each.hold_key in state.reservations.live}

    def within_a_team(workload: Workload) -> SortKey:
        """A limit is held by age. If nodes were held in another order, each would undo the other in every pass."""
        tenant, _, usage = ranks.usage_of(workload.first.namespace)
        return (0 if tenant.name in state.contest.limit_holds else usage,)

    others = yield from in_fair_order(
        state, list(rest.values()), ranks, within_a_team, lambda team: team in served or has_a_hold(team)
    )
    return heapq.merge(firm, others, key=lambda each: -each.priority)


def make_firm(state: State, holders: list[Workload], ranks: Standings | None, now: int) -> Iterator[HoldsMadeFirm]:
    """Of a team's holders, one is firm. It stays so until it starts, even if a fault leaves it no hold for a time."""
    contest, waiting = state.contest, [each for each in holders if state.tenants and each.is_waiting(state)]
    first_held = {uid: at for uid, at in contest.first_held.items() if uid in state.pods and not state.is_bound(uid)}
    firm = first_held.keys() & contest.firm
    served = {_team_of(state, each) for each in waiting if each.first.uid in firm}
    long_ago = now - _FIRM_AFTER * rules_of(state).fair_share.max_wait
    for workload in waiting:
        is_due = first_held.setdefault(workload.first.uid, now) <= long_ago and _team_of(state, workload) not in served
        if is_due and not (ranks and ranks.urgency_of(workload) is Urgency.PLAIN):
            firm.add(workload.first.uid)
            served.add(_team_of(state, workload))
    # Whoever held first is first.
    if (in_order := tuple(filter(firm.__contains__, first_held))) != contest.firm or first_held != contest.first_held:
        yield HoldsMadeFirm(in_order, first_held)


def _team_of(state: State, workload: Workload) -> str:
    return state.tenants.of(workload.first.namespace).name
