"""The stage for room at this moment."""

from collections.abc import Iterator

import numpy as np

from extender.model.reasons import Cause, Reason
from extender.placement.framework import Ask, Refusal


def refuse_full(ask: Ask) -> Iterator[Refusal]:
    """An offer shows that a node's terminating pods are no longer in the way, even if our watch lags."""
    nodes = ask.nodes
    rows = np.flatnonzero(ask.remaining)
    short = nodes.free(ask.places, rows) < ask.amounts
    if (doubtful := np.flatnonzero(short.any(axis=0) & ask.offered[rows])).size:
        leaving = nodes.leaving[ask.places[:, None], rows[doubtful]]
        short[:, doubtful] = nodes.free(ask.places, rows[doubtful]) + leaving < ask.amounts
    for index in np.flatnonzero(short.any(axis=1)).tolist():
        yield Refusal(Reason(Cause.FULL, f"Insufficient {ask.pod.requests[index][0]}"), nodes.mask(rows[short[index]]))


def refuse_too_small(ask: Ask) -> Iterator[Refusal]:
    for (name, amount), place in zip(ask.pod.requests, ask.places, strict=True):
        reason = Reason(Cause.TOO_SMALL, f"node(s) were too small for the pod's {name}")
        yield Refusal(reason, ask.nodes.allocatable[place] < amount)
