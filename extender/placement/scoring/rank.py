"""Ranking feasible nodes: lexicographic, by keys of which the lowest is best."""

import math
from collections.abc import Iterator

import numpy as np

from extender.model.gang import MAX_LEVELS
from extender.placement.framework import PodContext
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.queries.node_requirements import softly_tainted
from extender.placement.queries.topology import cluster_levels, levels_of
from extender.placement.scoring.balance import soft_balance
from extender.placement.scoring.maintenance import earliness, modes
from extender.placement.scoring.order import KEYS, generator
from extender.placement.scoring.topology import (
    apart_from_the_gang,
    breaks_a_domain,
    idle_neighbours,
    too_small_for_the_slice,
)
from extender.state.arrays import Rows, Scores


def best_tier(context: PodContext, rows: Rows) -> Rows:
    """The rows that lead on what no preference of the pod's outranks."""
    return _narrowed(rows, _tiers(context, rows)) if len(rows) > 1 else rows


def preferred(context: PodContext, rows: Rows) -> Rows:
    """Those of the best tier that no soft taint discourages, if there are any."""
    rows = best_tier(context, rows)
    untainted = rows[~softly_tainted(context.state, context.pod.node_requirements.tolerations)[rows]]
    return untainted if len(untainted) else rows


def may_be_beaten(context: PodContext, row: int) -> bool:
    """Whether another node could be in a better tier than this one."""
    return any(key[0] for _, key in _tiers(context, np.array([row])))


def best(context: PodContext, rows: Rows) -> int:
    """The first of `ranked`, without scoring the nodes that are already beaten."""
    rows = _sample(context, leaders(context, rows))
    for key in context.rules.order:
        if len(rows) > 1:
            scores = KEYS[key](context, rows)
            rows = rows[scores == scores.min()]
    if len(rows) > 1 and cluster_levels(context.state):
        rows = _narrowed(rows, _ties(context, rows))
    return int(rows[context.nodes.name_ranks()[rows].argmin()])


def ranked(context: PodContext, rows: Rows) -> Rows:
    """The rows, best first."""
    keys = [key for _, key in _preferences(context, rows)]
    if context.rules.log2_limit and len(rows):
        keys.append(~np.isin(rows, _sample(context, leaders(context, rows))))
    keys += [KEYS[key](context, rows) for key in context.rules.order]
    keys += [key for _, key in _ties(context, rows)]
    keys.append(context.nodes.name_ranks()[rows])
    return rows[np.lexsort(keys[::-1])]


def named_keys(context: PodContext, rows: Rows) -> Iterator[tuple[str, Scores]]:
    """Every key that `ranked` goes by, for showing."""
    yield from _preferences(context, rows)
    yield from ((key.value, KEYS[key](context, rows)) for key in context.rules.order)
    yield from _ties(context, rows)


def _tiers(context: PodContext, rows: Rows) -> Iterator[tuple[str, Scores]]:
    if rejecting := context.state.history.rejecting_nodes(context.pod, context.now):
        yield "rejected by its kubelet", np.isin(rows, context.nodes.find(rejecting))
    if context.own_reservations:
        yield "outside its claim", ~np.logical_or.reduce([where[rows] for _, where in context.own_reservations])
    if not maintenance_schedule(context.state, context.now).is_clear:
        yield "maintenance mode", modes(context, rows)
    if cluster_levels(context.state) and not (context.pod.gang or context.pod.is_replica or _has_wishes(context)):
        is_tainted = softly_tainted(context.state, context.pod.node_requirements.tolerations)[rows]
        yield "breaks a whole domain", np.where(is_tainted, MAX_LEVELS, breaks_a_domain(context, rows))


def _has_wishes(context: PodContext) -> bool:
    return context.pod.has_preferences or bool(context.pod.annotations.balance or context.rules.balance)


def _ties(context: PodContext, rows: Rows) -> Iterator[tuple[str, Scores]]:
    """The keys that come after the policy's `order`."""
    if levels := cluster_levels(context.state):
        names = (f"idle nodes in its {level.label}" for level in reversed(levels))
        yield from zip(names, idle_neighbours(context, rows), strict=True)


def _preferences(context: PodContext, rows: Rows) -> Iterator[tuple[str, Scores]]:
    """The keys that outrank the policy's `order`."""
    yield from _tiers(context, rows)
    if context.pod.gang and levels_of(context.state, [context.pod]):
        yield "apart from its gang", apart_from_the_gang(context, rows)
        yield "too small for its slice", too_small_for_the_slice(context, rows)
    yield "soft taint", softly_tainted(context.state, context.pod.node_requirements.tolerations)[rows]
    yield from zip(("soft balance", "siblings"), soft_balance(context, rows), strict=False)
    if not maintenance_schedule(context.state, context.now).is_clear:
        yield "earliness of maintenance", earliness(context, rows)
    if last := context.state.history.last_node(context.pod):
        yield "not its last node", rows != context.nodes.rows.get(last, -1)
    if cluster_levels(context.state) and not context.pod.gang:
        yield "breaks a whole domain", breaks_a_domain(context, rows)


def leaders(context: PodContext, rows: Rows) -> Rows:
    """The rows that tie for the lead before `order`."""
    return _narrowed(rows, _preferences(context, rows))


def _narrowed(rows: Rows, keys: Iterator[tuple[str, Scores]]) -> Rows:
    leading: Rows | None = None
    for _, key in keys:
        scores = key if leading is None else key[leading]
        best_of_these = (scores == scores.min()).nonzero()[0]
        leading = best_of_these if leading is None else leading[best_of_these]
    return rows if leading is None else rows[leading]


def _sample(context: PodContext, rows: Rows) -> Rows:
    if not context.rules.log2_limit:
        return rows
    size = max(2, math.ceil(math.log2(np.count_nonzero(context.nodes.present))))
    return generator(context, "limit").permutation(rows)[:size]
