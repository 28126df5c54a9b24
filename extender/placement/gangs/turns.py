"""Which members of a plan may be steered now, under the rules between pods.

kube-scheduler counts a nominated pod only on its own node, and tries pods in any order. So members go in waves, within
which no order can fail.
"""

from collections.abc import Hashable

import numpy as np

from extender.model.pod import Pod
from extender.model.reservation import Reservation
from extender.placement.eviction.for_gangs import absent_members, clearances_for_gang
from extender.placement.eviction.obstacles import Arrivals, OnNode
from extender.placement.queries.caches import WorkloadCache
from extender.placement.queries.capacity import demand_of
from extender.placement.queries.gang_waits import takes_turns
from extender.placement.queries.pod_rules import RuleCounts, as_rules_see
from extender.placement.steps import Steps
from extender.state.cluster import State

_LARGEST_WAVE = 64
_ORDERS: WorkloadCache[list[OnNode]] = WorkloadCache()


def whose_turn(state: State, plan: Reservation, now: int) -> Steps[list[Pod] | None]:
    """Nobody's while a wave is on its way, or victims are. None if the rules can no longer be met."""
    absent = absent_members(state, plan)
    if not absent:
        return []
    uids, order = {pod.uid for pod, _ in absent}, _ORDERS.find(state, plan.key, plan.status.assignments)
    if order is None or not uids <= {pod.uid for pod, _ in order}:
        order = (yield from (yield from Arrivals.build(state, absent)).order()) if _has_room(state, absent) else None
        if order is None:
            return None if (yield from clearances_for_gang(state, plan, now)) is None else []
        _ORDERS.put(state, plan.key, plan.status.assignments, order)
    order = [each for each in order if each[0].uid in uids]
    if state.is_simulated or not takes_turns(state, plan.key):
        return [pod for pod, _ in order]
    if any(state.assumed[uid].steered for uid in state.assumed.keys() & plan.status.node_of.keys()):
        return []
    return _first_wave(state, order)


def _has_room(state: State, absent: list[OnNode]) -> bool:
    free = state.nodes.all_free()
    needed = np.zeros_like(free)
    for pod, row in absent:
        needed[:, row] += demand_of(state.nodes, pod.requests)[:, 0]
    return bool(((needed <= free) | (needed == 0)).all())


def _first_wave(state: State, order: list[OnNode]) -> list[Pod]:
    """The first few, if each is allowed already, and none adds to the domain that another's spread looks at."""
    seen = as_rules_see(state, [pod for pod, _ in order], ())
    known: dict[Hashable, RuleCounts] = {}
    wave: list[tuple[RuleCounts, OnNode]] = []
    for pod, row in order[:_LARGEST_WAVE]:
        if (alike := (seen[pod.uid], pod.node_requirements)) not in known:
            known[alike] = RuleCounts.now(state, pod)
        entry = known[alike], (pod, row)
        is_safe = known[alike].allows(np.array([row]))[0] and not known[alike].is_first
        if wave and (not is_safe or any(_crowds(entry, other) or _crowds(other, entry) for other in wave)):
            break
        wave.append(entry)
        if not is_safe:
            break
    return [pod for _, (pod, _) in wave]


def _crowds(one: tuple[RuleCounts, OnNode], other: tuple[RuleCounts, OnNode]) -> bool:
    (counts, (_, row)), (_, (pod, other_row)) = one, other
    return any(each.codes[row] == each.codes[other_row] and each in counts.counting(pod) for each in counts.spreads)
