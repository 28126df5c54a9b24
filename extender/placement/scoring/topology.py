"""Ranking by the policy's `topology`, so that whole domains are left for gangs."""

from collections.abc import Iterator

import numpy as np

from extender.model.resources import PODS
from extender.placement.framework import PodContext
from extender.placement.queries.topology import domains_at
from extender.state.arrays import Floats, Ints, Mask, Rows
from extender.state.nodes import Nodes


def breaks_a_domain(context: PodContext, rows: Rows) -> Ints:
    """At how many levels the node's domain has no pod yet, daemons apart."""
    total, is_busy = np.zeros(len(rows), dtype=np.int64), _is_busy(context.nodes)
    for codes in _domains(context):
        total += (np.bincount(codes, is_busy)[codes[rows]] == 0) & (codes[rows] != 0)
    return total


def idle_neighbours(context: PodContext, rows: Rows) -> Iterator[Floats]:
    """How many idle nodes the node's domain has, the innermost level first."""
    is_idle = context.nodes.present & ~_is_busy(context.nodes)
    for codes in reversed(_domains(context)):
        yield np.bincount(codes, is_idle)[codes[rows]].astype(float) * (codes[rows] != 0)


def _domains(context: PodContext) -> list[Ints]:
    levels = context.rules.topology
    return [domains_at(context.state, levels, depth) for depth in range(len(levels))]


def _is_busy(nodes: Nodes) -> Mask:
    pods = nodes.resources[PODS]
    busy: Mask = nodes.used[pods] > nodes.exempt[pods]
    return busy
