"""Keeping a solution within a team's limits, when only some of the nodes that it may use count against them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from extender.placement.fit.solver import PodSet, Solution
from extender.placement.queries.limits import Allowance, Breach, copies_within
from extender.placement.steps import Steps
from extender.state.arrays import Ints
from extender.state.nodes import Nodes


class Budget(NamedTuple):
    """What may still go to one limit's pool."""

    allowance: Allowance
    left: Ints


def solve_within_limits(
    nodes: Nodes,
    free: Ints,
    pod_sets: Sequence[PodSet],
    solve: Callable[[Sequence[PodSet]], Steps[Solution]],
    check: Callable[[Solution], tuple[Breach | None, list[Budget]]],
    booked: Callable[[PodSet], Ints | int] = lambda _: 0,
) -> Steps[Solution]:
    """`check` gives what a solution breaks. `booked` gives how many chunks each node takes at no cost to the limits.

    The best nodes are tried first. Then each pool gives what its limit leaves to its best nodes, and last to none.
    """
    solution = yield from solve(pod_sets)
    breach, budgets = check(solution) if solution.nodes else (None, [])
    if breach is None:
        return solution
    closed = [each._replace(left=each.left * (each.allowance.limit != breach.limit)) for each in budgets]
    for attempt in (budgets, closed):
        solution = yield from solve(_rationed(nodes, free, pod_sets, attempt, booked))
        if solution.nodes and check(solution)[0] is None:
            return solution
    return Solution(is_partial=True, breach=str(breach))


def _rationed(
    nodes: Nodes, free: Ints, pod_sets: Sequence[PodSet], budgets: list[Budget], booked: Callable[[PodSet], Ints | int]
) -> list[PodSet]:
    """The pod sets with the least room outside the pools are served first."""
    lefts = [each.left.copy() for each in budgets]
    pooled = np.logical_or.reduce([each.allowance.pool & bool(each.allowance.limit.pool) for each in budgets])
    outside = [each.capacity(free)[~pooled[each.nodes]].sum() / each.count for each in pod_sets]
    rationed = list(pod_sets)
    for index in np.argsort(outside, kind="stable").tolist():
        pod_set = pod_sets[index]
        rows, capacity = pod_set.nodes, pod_set.capacity(free)
        gratis = np.minimum(capacity, np.broadcast_to(booked(pod_set), len(nodes))[rows])
        capacity = capacity - gratis
        costs = [_cost(nodes, pod_set, each.allowance) for each in budgets]
        # A narrow pool is rationed before a wide one, which would otherwise spend its part on nodes that are then cut.
        for number in np.argsort([each.allowance.pool.sum() for each in budgets], kind="stable").tolist():
            capacity = _while_affordable(capacity, costs[number], lefts[number])
        needed = np.minimum(capacity, (pod_set.count - gratis.sum() - (capacity.cumsum() - capacity)).clip(0))
        for left, cost in zip(lefts, costs, strict=True):
            left -= (cost * needed).sum(axis=1, keepdims=True)
        limit = np.zeros(len(nodes), dtype=np.int64)
        limit[rows] = gratis + capacity
        rationed[index] = replace(pod_set, limit=limit)
    return rationed


def _cost(nodes: Nodes, pod_set: PodSet, allowance: Allowance) -> Ints:
    """What one chunk takes of the limit on each of its nodes, as the limit's resources by `pod_set.nodes`."""
    demand = pod_set.demand[[nodes.resources.get(name, 0) for name, _ in allowance.limit.amounts]]
    return np.broadcast_to(demand, (len(demand), len(nodes)))[:, pod_set.nodes] * allowance.pool[pod_set.nodes]


def _while_affordable(capacity: Ints, cost: Ints, left: Ints) -> Ints:
    spent = cost * capacity
    return np.minimum(capacity, copies_within(left - (spent.cumsum(axis=1) - spent), cost))
