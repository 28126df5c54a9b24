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
from extender.placement.queries.gang_waits import takes_turns, unknown_cause, was_barred_by_rules
from extender.placement.queries.pod_rules import RuleCounts, SpreadCount, as_rules_see
from extender.placement.steps import Steps
from extender.state.cluster import State

_LARGEST_WAVE = 64
_LONGEST_WAIT = 12
_ORDERS: WorkloadCache[list[OnNode]] = WorkloadCache()


def whose_turn(state: State, plan: Reservation, now: int) -> Steps[list[Pod] | None]:
    """Nobody's while a wave is on its way, or victims are. None if the rules can no longer be met."""
    absent = absent_members(state, plan)
    if not absent:
        return []
    uids, order = {pod.uid for pod, _ in absent}, _ORDERS.find(state, plan.key, plan.status.assignments)
    if order is None or not uids <= {pod.uid for pod, _ in order}:
        arrivals = yield from Arrivals.build(state, absent)
        order = (yield from arrivals.order()) if _has_room(state, absent) else None
        if order is None:
            return None if (yield from clearances_for_gang(state, plan, now)) is None else []
        _ORDERS.put(state, plan.key, plan.status.assignments, order)
    order = [each for each in order if each[0].uid in uids]
    if state.is_simulated or not takes_turns(state, plan.key):
        return [pod for pod, _ in order]
    if any(state.assumed[uid].steered for uid in state.assumed.keys() & plan.status.node_of.keys()):
        return []
    return _first_wave(state, order)


def must_bind_in_waves(state: State, plan: Reservation, wave: list[Pod], now: int) -> bool:
    """Whether those at the barrier must be bound for the next wave to come.

    No wake makes kube-scheduler retry a pod that its rules barred from every node: another pod must be bound.
    And it waits for no bind as long as the many waves of a large gang may take.
    """
    assumed = [state.assumed[uid] for uid in state.assumed.keys() & plan.status.node_of.keys()]
    arrivals = [each.at for each in assumed if not each.steered]
    if not arrivals or plan.key in state.gangs.in_waves or not takes_turns(state, plan.key):
        return False
    steered = (state.pods.get(each.pod.uid, each.pod) for each in assumed if each.steered)
    is_due = any(map(was_barred_by_rules, (*wave, *steered))) or (bool(wave) and now >= min(arrivals) + _LONGEST_WAIT)
    return is_due and not any(unknown_cause(pod) for pod, _ in absent_members(state, plan))


def _has_room(state: State, absent: list[OnNode]) -> bool:
    free = state.nodes.all_free()
    needed = np.zeros_like(free)
    for pod, row in absent:
        needed[:, row] += demand_of(state.nodes, pod.requests)[:, 0]
    return bool(((needed <= free) | (needed == 0)).all())


def _first_wave(state: State, order: list[OnNode]) -> list[Pod]:
    """The first few, if each is allowed already, and still would be if only the others in its domain came first."""
    order = order[:_LARGEST_WAVE]
    seen = as_rules_see(state, [pod for pod, _ in order], ())
    known: dict[Hashable, RuleCounts] = {}
    wave: list[OnNode] = []
    # For each spread and domain that the wave looks at: how many that it counts may still join.
    slack: dict[tuple[SpreadCount, int], int] = {}
    for pod, row in order:
        if (alike := (seen[pod.uid], pod.node_requirements)) not in known:
            known[alike] = RuleCounts.now(state, pod)
        counts = known[alike]
        for spread in counts.spreads:
            if (place := (spread, int(spread.codes[row]))) not in slack:
                joining = sum(
                    spread.codes[other] == place[1] and spread in counts.counting(each) for each, other in wave
                )
                slack[place] = spread.ceiling(spread.counts) + spread.own - int(spread.counts[place[1]] + joining)
        for count in (count for judge in known.values() for count in judge.counting(pod)):
            if isinstance(count, SpreadCount) and (place := (count, int(count.codes[row]))) in slack:
                slack[place] -= 1
        is_safe = counts.allows(np.array([row]))[0] and not counts.is_first and min(slack.values(), default=0) >= 0
        if is_safe or not wave:
            wave.append((pod, row))
        if not is_safe:
            break
    return [pod for pod, _ in wave]
