"""Choosing whom to evict."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from extender.model.pod import Pod
from extender.model.records import Budget
from extender.model.selectors import matches
from extender.placement.fitting import demand_of
from extender.state.arrays import Ints
from extender.state.cluster import State
from extender.state.loads import STAYS, Step

_MOST_COMBINATIONS = 2000


def fewest_victims(state: State, candidates: Sequence[Pod], lacking: Ints) -> list[Pod] | None:
    """The fewest of the candidates that free what is lacking, preferring earlier ones. None if all would not do."""
    short = lacking > 0
    if not short.any():
        return []
    needed = lacking[short]
    frees = np.array([demand_of(state.nodes, pod.requests)[short, 0] for pod in candidates]).reshape(-1, len(needed))
    if (frees.sum(axis=0) < needed).any():
        return None
    chosen = _greedy(frees, needed)
    for size in range(1, len(chosen) + 1):
        if math.comb(len(candidates), size) > _MOST_COMBINATIONS:
            break
        sets = np.array(list(combinations(range(len(candidates)), size)))
        if (enough := (frees[sets].sum(axis=1) >= needed).all(axis=1)).any():
            chosen = sets[enough.argmax()].tolist()
            break
    return [candidates[index] for index in chosen]


def _greedy(frees: Ints, needed: Ints) -> list[int]:
    chosen: list[int] = []
    while (left := needed - frees[chosen].sum(axis=0)).max() > 0:
        gains = (np.minimum(frees, left.clip(0)) / needed).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
    for index in list(chosen):
        others = [other for other in chosen if other != index]
        if (frees[others].sum(axis=0) >= needed).all():
            chosen = others
    return chosen


def may_preempt(members: Iterable[Pod]) -> bool:
    return all(pod.preempts and not pod.wishes.interruptible for pod in members)


def preemptible(state: State, row: int, priority: int, now: int) -> list[Pod]:
    """The pods on a node that a gang of this priority may preempt, the least harmful first."""
    load = state.loads.at(now)[row]
    found = [
        pod
        for pod in state.residents.on(row)
        if pod.node and pod.priority < priority and not pod.is_exempt and pod.uid not in load.homes
        if load.departures.get(pod.uid, STAYS).step is Step.ENDS and pod.uid not in state.loads.unevictable
    ]
    return sorted(found, key=lambda pod: (pod.gang is not None, pod.priority, -pod.started, pod.uid))


def budgets_over(state: State, pod: Pod) -> list[Budget]:
    return [
        budget
        for budget in state.all(Budget).values()
        if budget.namespace == pod.namespace and budget.selector is not None and matches(budget.selector, pod.labels)
    ]


def budgets_allow(state: State, pods: Iterable[Pod]) -> bool:
    """Whether the disruption budgets, as last seen, would let all these pods go."""
    return all(
        count <= budget.allowed for budget, count in Counter(b for p in pods for b in budgets_over(state, p)).items()
    )
