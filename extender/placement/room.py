"""The stage for room at this moment."""

from collections.abc import Iterator

from extender.model.reasons import Cause, Reason
from extender.placement.ask import Ask
from extender.placement.verdict import Refusal


def refuse_full(ask: Ask) -> Iterator[Refusal]:
    """An offer shows that a node's terminating pods are no longer in the way, even if our watch lags."""
    nodes = ask.nodes
    for (name, amount), place in zip(ask.pod.requests, ask.places.tolist(), strict=True):
        free = nodes.allocatable[place] - nodes.used[place] + nodes.leaving[place] * ask.offered
        yield Refusal(Reason(Cause.FULL, f"Insufficient {name}"), free < amount)
