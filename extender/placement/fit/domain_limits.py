"""Hard balance and `distinct_property` for a gang's identical members, as a limit for each node."""

import numpy as np

from extender.model.balance import Strictness
from extender.placement.filters.balance import census, rules_for
from extender.placement.filters.constraints import distinctions, siblings_per_value
from extender.placement.fit.solver import PodSet
from extender.placement.framework import PodContext
from extender.state.arrays import Ints


def limit_per_domain(context: PodContext, pod_set: PodSet, free: Ints) -> PodSet:
    """Each value of a label gets a limit, which goes to its best nodes."""
    rules, distinct = rules_for(context, Strictness.HARD), distinctions(context)
    if pod_set.count == 1 or not context.pod.sibling_group or not (rules or distinct):
        return pod_set
    capacity = pod_set.capacity(free)
    for _, constraint in distinct:
        column = context.nodes.attribute(constraint.key)
        capacity = ration(
            capacity, column.codes[pod_set.nodes], int(constraint.value) - siblings_per_value(context, column)
        )
    for rule in rules:
        column = context.nodes.domains(rule.label)
        counts, expected = census(context, rule, column)
        codes = column.codes[pod_set.nodes]
        level, extra = divmod(int(counts.sum()) + pod_set.count, max(expected, 1))
        roomiest = np.argsort(-(np.bincount(codes, capacity, len(counts)) + counts), kind="stable")
        per_value = level - counts
        per_value[roomiest[:extra]] += 1
        per_value[roomiest[expected:]] = 0
        capacity = ration(capacity, codes, per_value)
    limit = np.zeros(free.shape[1], dtype=np.int64)
    limit[pod_set.nodes] = capacity
    return PodSet(pod_set.count, pod_set.demand, pod_set.nodes, limit, pod_set.wanted)


def ration(capacity: Ints, codes: Ints, per_value: Ints) -> Ints:
    """Each value's amount goes to its first nodes."""
    order = np.argsort(codes, kind="stable")
    before = capacity[order].cumsum() - capacity[order]
    before -= before[codes[order].searchsorted(codes[order])]
    rationed = np.empty_like(capacity)
    rationed[order] = np.minimum(capacity[order], (per_value[codes[order]] - before).clip(0))
    return rationed
