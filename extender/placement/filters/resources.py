"""Filters for a node's size, and for its room now."""

from collections.abc import Iterator

import numpy as np

from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal
from extender.state.arrays import Mask


def refuse_full(context: PodContext, remaining: Mask) -> Iterator[Refusal]:
    """An offer shows that a node's terminating pods are no longer in the way, even if our watch lags."""
    nodes = context.nodes
    rows = np.flatnonzero(remaining)
    short = nodes.free(context.resource_rows, rows) < context.amounts
    if (doubtful := np.flatnonzero(short.any(axis=0) & context.offered[rows])).size:
        leaving = nodes.leaving[context.resource_rows[:, None], rows[doubtful]]
        short[:, doubtful] = nodes.free(context.resource_rows, rows[doubtful]) + leaving < context.amounts
    for index in np.flatnonzero(short.any(axis=1)).tolist():
        yield Refusal(
            Reason(Cause.FULL, f"Insufficient {context.pod.requests[index][0]}"), nodes.mask(rows[short[index]])
        )


def refuse_too_small(context: PodContext, _: Mask) -> Iterator[Refusal]:
    for (name, amount), resource_row in zip(context.pod.requests, context.resource_rows, strict=True):
        reason = Reason(Cause.TOO_SMALL, f"node(s) were too small for the pod's {name}", name)
        yield Refusal(reason, context.nodes.allocatable[resource_row] < amount)
