"""Ranking by topology: late members stay near their gangs, and single pods leave whole domains for gangs."""

from collections.abc import Iterator

import numpy as np

from extender.model.resources import PODS
from extender.placement.filters.gang import outside_the_gangs_domains, own_slices
from extender.placement.framework import PodContext
from extender.placement.queries.topology import cluster_levels, domains_at
from extender.state.arrays import Floats, Ints, Mask, Rows
from extender.state.nodes import Nodes


def apart_from_the_gang(context: PodContext, rows: Rows) -> Ints:
    """At how many levels the node is outside the domain of the pod's slice."""
    total = np.zeros(len(rows), dtype=np.int64)
    for _, outside in outside_the_gangs_domains(context):
        total += outside[rows]
    return total


def too_small_for_the_slice(context: PodContext, rows: Rows) -> Ints:
    """At how many levels the pod would open a domain with no free room for the rest of its slice."""
    total = np.zeros(len(rows), dtype=np.int64)
    for part in own_slices(context):
        if not len(part.rows):
            free = context.nodes.all_free()[context.resource_rows].clip(0)
            fitting = np.where(context.amounts > 0, free // context.amounts.clip(1), part.unplaced).min(axis=0)
            total += np.bincount(part.domains, fitting * context.nodes.present)[part.domains[rows]] < part.unplaced
    return total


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
    levels = cluster_levels(context.state)
    return [domains_at(context.state, levels, depth) for depth in range(len(levels))]


def _is_busy(nodes: Nodes) -> Mask:
    pods = nodes.resources[PODS]
    busy: Mask = nodes.used[pods] > nodes.exempt[pods]
    return busy
