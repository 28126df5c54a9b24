"""Firm holds. Work that has waited `maxWait` keeps its place, however the teams' usage changes.

Otherwise any team that came to be ahead could take the nodes that had been emptied for it, time after time.
"""

import heapq
from collections.abc import Callable, Iterator

from extender.model.events import HoldsMadeFirm
from extender.placement.queries.standings import Standings, Urgency
from extender.placement.queries.workload import Workload
from extender.placement.queue.fair_queue import in_fair_order
from extender.placement.steps import Steps
from extender.state.cluster import State


def firm_first(
    state: State, workloads: list[Workload], ranks: Standings, has_a_hold: Callable[[str], bool]
) -> Steps[Iterator[Workload]]:
    """The order in which holds are given."""
    rest = {each.key: each for each in workloads}
    firm = sorted((rest.pop(key) for key in state.contest.firm if key in rest), key=lambda each: -each.priority)
    served = {state.tenants.of(each.first.namespace).name for each in firm}
    others = yield from in_fair_order(
        state, list(rest.values()), ranks, lambda _: (), lambda team: team in served or has_a_hold(team)
    )
    return heapq.merge(firm, others, key=lambda each: -each.priority)


def make_firm(state: State, holders: list[Workload], ranks: Standings | None) -> Iterator[HoldsMadeFirm]:
    """One to a team, from when the team runs less than its share until the workload starts or can hold nothing."""
    by_team: dict[str, str] = {}
    waiting = {each.key: each for each in holders if each.is_waiting(state)}
    old = [waiting[key] for key in state.contest.firm if key in waiting]
    new = [each for each in waiting.values() if ranks and ranks.urgency_of(each) is not Urgency.PLAIN]
    for workload in old + new:
        by_team.setdefault(state.tenants.of(workload.first.namespace).name, workload.key)
    if (keys := tuple(by_team.values())) != state.contest.firm:
        yield HoldsMadeFirm(keys)
