"""Picking out of a deep queue the few pods that need looking at, with one decision for each part of a form."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import attrgetter

from extender.model.actions import Pause
from extender.model.reasons import Reason
from extender.placement.queries.likeness import is_singular, turning_times
from extender.placement.queries.limits import holds_ahead_of, limited_tenant
from extender.placement.queries.waiting import Waiter, Waiting, by_turning_time
from extender.placement.queries.workload import Workload
from extender.placement.queue.refusals import place_as_its_like
from extender.placement.stack import Decision
from extender.placement.steps import Steps
from extender.state.cluster import State

_SHORTEST, _OLDEST = 64, 16


def worth_serving(
    state: State, waiting: Waiting, now: int, uninformed: Callable[[list[Waiter], frozenset[Reason]], list[Workload]]
) -> Steps[list[Workload]]:
    """Those that may start, and those of the rest that `uninformed` picks by their reasons."""
    found = []
    for alike in list(waiting.by_form.values()):
        for part in _refused_alike(state, alike, now):
            decision = _decision(state, part, now)
            if decision is None or decision.node:
                found += [each.workload for each in part]
            else:
                found += uninformed(part, decision.verdict.own_reasons())
            yield Pause()
    return found


def might_start(state: State, waiting: Waiting, now: int) -> Iterator[Workload]:
    """For a simulation, which tells nobody why. It leaves out only those that can neither start nor preempt now."""
    lowest, free = min(state.node_pods.priorities, default=None), state.nodes.all_free()
    for alike in waiting.by_form.values():
        sample = alike[0].workload.first
        resource_rows, amounts = state.nodes.vector(sample.requests)
        may_preempt = lowest is not None and sample.priority > lowest
        if not (may_preempt or (free[resource_rows] >= amounts).all(axis=0).any()):
            continue
        for part in _refused_alike(state, alike, now):
            decision = None if may_preempt else _decision(state, part, now)
            if decision is None or decision.node:
                yield from (each.workload for each in part)
            elif not limited_tenant(state, sample.namespace):
                break  # longer ones fare no better, unless they are older than a hold on their limit


def foremost(waiting: Waiting) -> Iterator[Workload]:
    """The shortest and the oldest of each form. They stand for the rest as other teams' rivals."""
    for alike in waiting.by_form.values():
        oldest = heapq.nsmallest(_OLDEST, alike[_SHORTEST:], key=attrgetter("seniority"))
        yield from (each.workload for each in (*alike[:_SHORTEST], *oldest))


def _refused_alike(state: State, alike: list[Waiter], now: int) -> Iterator[list[Waiter]]:
    """Of one form, the shortest first. Under a limit, a pod's age counts too."""
    tenant = limited_tenant(state, alike[0].workload.first.namespace)
    for part in by_turning_time(alike, turning_times(state, now), now):
        if tenant is None:
            yield part
            continue
        by_seniors = defaultdict(list)
        for each in part:
            by_seniors[len(holds_ahead_of(state, tenant, each.workload))].append(each)
        yield from by_seniors.values()


def _decision(state: State, alike: list[Waiter], now: int) -> Decision | None:
    """None if no pod among them can stand for the rest."""
    pods = (each.workload.first for each in alike if each.uid not in state.assumed)
    sample = next((pod for pod in pods if not is_singular(state, pod, now)), None)
    return place_as_its_like(state, sample, None, now) if sample else None
