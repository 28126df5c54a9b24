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
    rest = {each.key: each for each in workloads}
    firm = sorted((rest.pop(key) for key in state.contest.firm if key in rest), key=lambda each: -each.priority)
    served = {state.tenants.of(each.first.namespace).name for each in firm}

    def within_a_team(workload: Workload) -> SortKey:
        """A limit is held by age. If nodes were held in another order, each would undo the other in every pass."""
        tenant, _, usage = ranks.usage_of(workload.first.namespace)
        return (0 if tenant.name in state.contest.limit_holds else usage,)

    others = yield from in_fair_order(
        state, list(rest.values()), ranks, within_a_team, lambda team: team in served or has_a_hold(team)
    )
    return heapq.merge(firm, others, key=lambda each: -each.priority)


def make_firm(state: State, holders: list[Workload], ranks: Standings | None, now: int) -> Iterator[HoldsMadeFirm]:
    """One to a team, from when the team runs less than its share until the workload starts or can hold nothing."""
    contest, waiting = state.contest, {each.key: each for each in holders if each.is_waiting(state)}
    first_held = {uid: at for uid, at in contest.first_held.items() if uid in state.pods and not state.is_bound(uid)}
    firm = [waiting[key] for key in contest.firm if key in waiting]
    long_ago = now - _FIRM_AFTER * rules_of(state).fair_share.max_wait
    for workload in waiting.values() if state.tenants else ():
        since = first_held.setdefault(workload.first.uid, now)
        if since <= long_ago and not (ranks and ranks.urgency_of(workload) is Urgency.PLAIN):
            firm.append(workload)
    by_team: dict[str, str] = {}
    for workload in firm:
        by_team.setdefault(state.tenants.of(workload.first.namespace).name, workload.key)
    if (keys := tuple(by_team.values())) != contest.firm or first_held != contest.first_held:
        yield HoldsMadeFirm(keys, first_held)
