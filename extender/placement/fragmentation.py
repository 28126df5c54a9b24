"""The `Fragmentation` key, after Weng et al., "Beware of Fragmentation", USENIX ATC 2023.

A node's free accelerators are stranded for each shape of pod that could not use them. Shapes that want no
accelerator strand them on every node alike, so they cannot change the order and are left out.
"""

from typing import NamedTuple

import numpy as np

from extender.model.resources import is_accelerator
from extender.placement.ask import Ask
from extender.placement.built_in import selected, tainted
from extender.state.arrays import Floats, Ints, Mask, Rows
from extender.state.history import Shape
from extender.state.nodes import Nodes


class _Demand(NamedTuple):
    places: Ints
    """The resources that some shape asks for."""
    requests: Ints
    """Resources by shapes."""
    reach: Mask
    """Shapes by nodes."""
    accelerators: Mask
    """Which of `places` are accelerators."""
    weights: Floats
    """Accelerators by shapes: how often the shape was seen, if it wants that accelerator."""


def stranding(ask: Ask, rows: Rows) -> Floats:
    """How much the weight of stranded accelerators would grow on each node."""
    nodes, shapes = ask.nodes, ask.state.history.commonest
    if not shapes:
        return np.zeros(len(rows))
    # The cached value keeps `shapes` alive, so that its id is not used again.
    _, demand = nodes.memo.get(("demand", id(shapes)), lambda: (shapes, _demand(nodes, shapes)))
    before = nodes.allocatable[:, rows] - nodes.used[:, rows]
    after = before.copy()
    after[ask.places] -= ask.amounts
    reach = demand.reach[:, rows]
    return _stranded(demand, after[demand.places], reach) - _stranded(demand, before[demand.places], reach)


def _stranded(demand: _Demand, free: Ints, reach: Mask) -> Floats:
    free = np.maximum(free, 0)
    fits = reach & (demand.requests[:, :, None] <= free[:, None, :]).all(axis=0)
    unable = demand.weights.max(axis=0, initial=0).sum() - demand.weights @ fits
    stranded: Floats = (free[demand.accelerators] * unable).sum(axis=0)
    return stranded


def _demand(nodes: Nodes, shapes: tuple[tuple[Shape, int], ...]) -> _Demand:
    requests = np.zeros((len(nodes.resources), len(shapes)), dtype=np.int64)
    for index, ((amounts, _), _) in enumerate(shapes):
        places, column = nodes.vector(amounts)
        requests[places, index] = column[:, 0]
    places = np.flatnonzero(requests.any(axis=1))
    accelerators = np.array([is_accelerator(name) for name in nodes.resources])[places]
    weights = (requests[places][accelerators] > 0) * np.array([count for _, count in shapes], dtype=np.float64)
    reach = np.array([selected(nodes, reach) & ~tainted(nodes, reach) for (_, reach), _ in shapes])
    return _Demand(places, requests[places], reach, accelerators, weights)
