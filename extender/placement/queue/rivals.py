"""Giving way. kube-scheduler retries single pods oldest first, so filter leaves room to the teams that are ahead."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from extender.model.actions import Action, Pause
from extender.model.events import RivalsListed
from extender.model.pod import Pod
from extender.model.reservation import Kind
from extender.model.resources import PODS
from extender.model.team import Rival
from extender.placement.eviction.victims import requests_of
from extender.placement.filters.static import static_filters
from extender.placement.framework import pod_context
from extender.placement.queries.gangs import planned_node, yet_to_come
from extender.placement.queries.limits import binding_limit, too_long
from extender.placement.queries.node_requirements import selected, tainted
from extender.placement.queries.ownership import own_room
from extender.placement.queries.standings import standings
from extender.placement.queries.workload import Workload
from extender.placement.stack import CAPACITY_FILTERS, filter_ignoring_capacity
from extender.state.cluster import State

_MOST_RIVALS = 256
_MOST_OF_A_KIND = 128
_MOST_TRIED = 4
"""With more rivals for one node, the pod gives way untried, and the next pass decides."""


def list_rivals(state: State, in_order: Sequence[Workload], now: int) -> Iterator[Action]:
    """Those that lack nothing but room."""
    kinds: defaultdict[Hashable, list[Workload]] = defaultdict(list)
    for workload in in_order:
        if workload.is_waiting(state) and workload.first.uid not in state.assumed:
            kinds[_kind(workload)].append(workload)
    listed: set[Hashable] = set()
    for kind in _in_rounds(state, kinds):
        if len(listed) < _MOST_RIVALS and lacks_only_room(state, kinds[kind][0], now):
            listed.add(kind)
        yield Pause()
    rivals = [_rival(alike) for kind, alike in kinds.items() if kind in listed]
    if tuple(rivals) != state.contest.rivals or not state.contest.is_known:
        yield RivalsListed(tuple(rivals))


def _in_rounds(state: State, kinds: Mapping[Hashable, list[Workload]]) -> list[Hashable]:
    """Each team's first, then each team's second, so that no team's variety keeps another off the list."""
    counters: defaultdict[str, Iterator[int]] = defaultdict(count)
    rounds = {kind: next(counters[state.tenants.of(alike[0].first.namespace).name]) for kind, alike in kinds.items()}
    return sorted(rounds, key=rounds.__getitem__)


def _rival(alike: list[Workload]) -> Rival:
    return Rival(tuple(each.first.uid for each in alike[:_MOST_OF_A_KIND]), alike[0].requests if alike[0].gang else ())


def _kind(workload: Workload) -> Hashable:
    """Only what decides whether it fits, since the pods of an array differ in their labels."""
    pod = workload.first
    return workload.gang or (
        pod.namespace,
        pod.priority,
        pod.requests,
        pod.node_requirements,
        pod.annotations,
        pod.rules,
    )


def lacks_only_room(state: State, workload: Workload, now: int) -> bool:
    if (
        state.gangs.hopeless.get(workload.gang)
        or too_long(state, workload.first)
        or binding_limit(state, workload, now)
    ):
        return False
    return bool(static_filters(pod_context(state, workload.first, now)).feasible.any())


def must_give_way(state: State, pod: Pod, node: str, now: int) -> bool:
    """Whether waiting work of teams that are ahead could start on the node now, and not all of it beside the pod."""
    if not state.contest.rivals or _has_a_right(state, pod, node, now):
        return False
    row, tried = state.nodes.rows[node], 0
    free = state.nodes.free_on(row)
    # An offer of a node that looks full shows that its terminating pods have gone, for the rivals too.
    if has_departures := any(amount > free[name] for name, amount in pod.requests):
        free.update(state.nodes.by_resource(state.nodes.leaving[:, row]))
    left = free.copy()
    left.subtract(requests_of([pod, *_planned_for(state, row)]))
    for rival, first in _ahead_of(state, pod, row, free, now):
        if (tried := tried + 1) > _MOST_TRIED:
            return True
        if has_departures or _could_start(state, rival, first, row, now):
            number = dict(rival.total).get(PODS) or sum(1 for _ in _ready(state, rival, now))
            left.subtract({name: amount * number for name, amount in first.requests})
            if any(left[name] < 0 for name, _ in pod.requests):
                return True
    return False


def has_unlisted_rivals(state: State, pod: Pod) -> bool:
    """After a restart, a flood's retries would take all the room that was freed meanwhile, before the first pass."""
    if state.contest.is_known or not state.tenants or pod.ignores_reservations:
        return False
    return any(each.namespace != pod.namespace for each in state.unschedulable.values())


def is_kept_for_another_team(state: State, pod: Pod, offer: Sequence[str]) -> bool:
    """Whether an offered node lacks room only since kube-scheduler has yet to see another team's turn there."""
    if not state.tenants:
        return False
    own = state.tenants.of(pod.namespace)
    turns = (each for each in state.assumed.values() if each.is_turn and each.pod.namespace not in own.namespaces)
    return not {each.node for each in turns}.isdisjoint(offer)


def _has_a_right(state: State, pod: Pod, node: str, now: int) -> bool:
    row = state.nodes.rows[node]
    return pod.ignores_reservations or any(where[row] for _, where in own_room(state, pod, now))


def _planned_for(state: State, row: int) -> list[Pod]:
    """A gang with a plan is no rival any more, but its room still looks free."""
    plans = (each for each in state.reservations.on_node(state.nodes.names[row]) if each.kind is Kind.GANG)
    return [pod for plan in plans for pod in yet_to_come(state, plan, row) if planned_node(state, pod)]


def _ahead_of(state: State, pod: Pod, row: int, free: Counter[str], now: int) -> Iterator[tuple[Rival, Pod]]:
    """Those that the node may suit, each with its first pod that still waits.

    Within one namespace, kube-scheduler's own order is right.
    """
    nodes, ranks = state.nodes, standings(state, now)
    own = ranks.key(pod.namespace, pod.priority, pod.created)
    for rival in state.contest.rivals:
        sample = next(filter(None, map(state.pods.get, rival.pods)), None)
        if sample is None or sample.namespace == pod.namespace or state.contest.teams_next_turn(sample.namespace) > now:
            continue
        if any(amount > free[name] for name, amount in sample.requests):
            continue
        if not selected(nodes, sample.node_requirements)[row] or tainted(nodes, sample.node_requirements)[row]:
            continue
        first = next(_ready(state, rival, now), None)
        if first and ranks.key(first.namespace, first.priority, first.created) < own:
            yield rival, first


def _ready(state: State, rival: Rival, now: int) -> Iterator[Pod]:
    for pod in filter(None, map(state.pods.get, rival.pods)):
        is_placed = pod.node or pod.uid in state.assumed or planned_node(state, pod)
        if not is_placed and state.contest.next_turn(pod) <= now:
            yield pod


def _could_start(state: State, rival: Rival, first: Pod, row: int, now: int) -> bool:
    """For a gang this is a guess, which the next pass corrects."""
    nodes = state.nodes
    context, only = pod_context(state, first, now), nodes.mask([row])
    if not filter_ignoring_capacity(context, only).after_filters(context, CAPACITY_FILTERS).feasible[row]:
        return False
    free = nodes.totals(np.maximum(nodes.all_free(), 0)) if rival.total else {}
    return all(amount <= free.get(name, 0) for name, amount in rival.total)
