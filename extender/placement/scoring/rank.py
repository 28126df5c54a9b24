"""Ranking feasible nodes: lexicographic, by keys of which the lowest is best."""

import math
from collections.abc import Iterator

import numpy as np

from extender.placement.filters.gang import outside_the_gangs_domain
from extender.placement.filters.node import softly_tainted
from extender.placement.framework import Ask
from extender.placement.queries.maintenance import outlook
from extender.placement.scoring.balance import soft_balance
from extender.placement.scoring.maintenance import earliness, modes
from extender.placement.scoring.order import KEYS, generator
from extender.state.arrays import Rows, Scores


def best_tier(ask: Ask, rows: Rows) -> Rows:
    """The rows that lead on what no preference of the pod's outranks."""
    return _narrowed(rows, _tiers(ask, rows)) if len(rows) > 1 else rows


def may_be_beaten(ask: Ask, row: int) -> bool:
    """Whether another node could be in a better tier than this one."""
    return any(key[0] for _, key in _tiers(ask, np.array([row])))


def best(ask: Ask, rows: Rows) -> int:
    """The first of `ranked`, without scoring the nodes that are already beaten."""
    rows = _sample(ask, leaders(ask, rows))
    for key in ask.rules.order:
        if len(rows) > 1:
            scores = KEYS[key](ask, rows)
            rows = rows[scores == scores.min()]
    return int(rows[ask.nodes.name_ranks()[rows].argmin()])


def ranked(ask: Ask, rows: Rows) -> Rows:
    """The rows, best first."""
    keys = [key for _, key in _preferences(ask, rows)]
    if ask.rules.log2_limit and len(rows):
        keys.append(~np.isin(rows, _sample(ask, leaders(ask, rows))))
    keys += [KEYS[key](ask, rows) for key in ask.rules.order]
    keys.append(ask.nodes.name_ranks()[rows])
    return rows[np.lexsort(keys[::-1])]


def named_keys(ask: Ask, rows: Rows) -> Iterator[tuple[str, Scores]]:
    """Every key that `ranked` goes by, for showing."""
    yield from _preferences(ask, rows)
    yield from ((key.value, KEYS[key](ask, rows)) for key in ask.rules.order)


def _tiers(ask: Ask, rows: Rows) -> Iterator[tuple[str, Scores]]:
    if rejecting := ask.state.history.rejecting_nodes(ask.pod, ask.now):
        yield "rejected by its kubelet", np.isin(rows, ask.nodes.find(rejecting))
    if ask.own:
        yield "outside its claim", ~np.logical_or.reduce([where[rows] for _, where in ask.own])
    if not outlook(ask.state, ask.now).is_clear:
        yield "maintenance mode", modes(ask, rows)


def _preferences(ask: Ask, rows: Rows) -> Iterator[tuple[str, Scores]]:
    """The keys that outrank the policy's `order`."""
    yield from _tiers(ask, rows)
    if ask.pod.wishes.gang_topology:
        yield "apart from its gang", outside_the_gangs_domain(ask)[rows]
    yield "soft taint", softly_tainted(ask.nodes, ask.pod.reach)[rows]
    yield from zip(("soft balance", "siblings"), soft_balance(ask, rows), strict=False)
    if not outlook(ask.state, ask.now).is_clear:
        yield "earliness of maintenance", earliness(ask, rows)
    if last := ask.state.history.last_node(ask.pod):
        yield "not its last node", rows != ask.nodes.rows.get(last, -1)


def leaders(ask: Ask, rows: Rows) -> Rows:
    """The rows that tie for the lead before `order`."""
    return _narrowed(rows, _preferences(ask, rows))


def _narrowed(rows: Rows, keys: Iterator[tuple[str, Scores]]) -> Rows:
    leading = np.arange(len(rows))
    for _, key in keys:
        scores = key[leading]
        leading = leading[scores == scores.min()]
    return rows[leading]


def _sample(ask: Ask, rows: Rows) -> Rows:
    if not ask.rules.log2_limit:
        return rows
    size = max(2, math.ceil(math.log2(np.count_nonzero(ask.nodes.present))))
    return generator(ask, "limit").permutation(rows)[:size]
