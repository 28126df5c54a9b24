"""The `Fragmentation` key, after Weng et al., "Beware of Fragmentation", USENIX ATC 2023.

A node's free accelerators are stranded for each shape of pod that could not use them. Shapes that want no
accelerator strand them on every node alike, so they cannot change the order and are left out.
"""

from typing import NamedTuple

import numpy as np

from extender.model.resources import is_accelerator
from extender.placement.framework import PodContext
from extender.placement.queries.caches import StateCache, on_nodes
from extender.placement.queries.node_requirements import selected, tainted
from extender.state.arrays import Floats, Ints, Mask, Rows
from extender.state.history import Shape
from extender.state.nodes import Nodes


class _Demand(NamedTuple):
    resource_rows: Ints
    """The resources that some shape asks for."""
    requests: Ints
    """Resources by shapes."""
    node_requirements: Mask
    """Shapes by nodes."""
    accelerators: Mask
    """Which of `resource_rows` are accelerators."""
    weights: Floats
    """Accelerators by shapes: how often the shape was seen, if it wants that accelerator."""
    total: float


_DEMAND: StateCache[None, _Demand] = StateCache(1, on_nodes, lambda state: state.history.commonest)


def stranding(context: PodContext, rows: Rows) -> Floats:
    """How much the weight of stranded accelerators would grow on each node."""
    nodes, shapes = context.nodes, context.state.history.commonest
    if not shapes:
        return np.zeros(len(rows))
    demand = _DEMAND.get(context.state, None, lambda: _demand(nodes, shapes))
    free = np.repeat((nodes.allocatable.take(rows, axis=1) - nodes.used.take(rows, axis=1))[None], 2, axis=0)
    free[1, context.resource_rows] -= context.amounts
    before, after = _stranded(demand, np.maximum(free[:, demand.resource_rows], 0), demand.node_requirements[:, rows])
    growth: Floats = after - before
    return growth


def _stranded(demand: _Demand, free: Ints, node_requirements: Mask) -> Floats:
    """`free` is cases by resources by nodes."""
    fits = node_requirements & (demand.requests[:, :, None] <= free[:, :, None, :]).all(axis=1)
    stranded: Floats = (free[:, demand.accelerators] * (demand.total - demand.weights @ fits)).sum(axis=1)
    return stranded


def _demand(nodes: Nodes, shapes: tuple[tuple[Shape, int], ...]) -> _Demand:
    requests = np.zeros((len(nodes.resources), len(shapes)), dtype=np.int64)
    for index, ((amounts, _), _) in enumerate(shapes):
        resource_rows, column = nodes.vector(amounts)
        requests[resource_rows, index] = column[:, 0]
    resource_rows = np.flatnonzero(requests.any(axis=1))
    accelerators = np.array([is_accelerator(name) for name in nodes.resources])[resource_rows]
    weights = (requests[resource_rows][accelerators] > 0) * np.array([count for _, count in shapes], dtype=np.float64)
    node_requirements = np.array(
        [
            selected(nodes, node_requirements) & ~tainted(nodes, node_requirements)
            for (_, node_requirements), _ in shapes
        ]
    )
    return _Demand(
        resource_rows,
        requests[resource_rows],
        node_requirements,
        accelerators,
        weights,
        weights.max(axis=0, initial=0).sum(),
    )
