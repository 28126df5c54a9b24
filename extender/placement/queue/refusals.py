"""Refusing pods that are alike with one decision. kube-scheduler retries them all whenever any pod starts or ends."""

from collections.abc import Hashable, Sequence

from extender.model.pod import Pod
from extender.placement.filters.static import refusal_everywhere
from extender.placement.queries.caches import StateCache, on_anything
from extender.placement.queries.likeness import likeness
from extender.placement.stack import Decision, place
from extender.state.cluster import State

_REFUSALS: StateCache[Hashable, Decision] = StateCache(1024, on_anything)


def place_as_its_like(state: State, pod: Pod, offer: Sequence[str] | None, now: int) -> Decision:
    """As `place`. A refusal is kept for the rest of the second, or until anything changes."""
    if offer is None and (verdict := refusal_everywhere(state, pod, now)):
        return Decision(verdict)
    alike = likeness(state, pod, now)
    if alike is None:
        return place(state, pod, offer, now)
    key = alike, None if offer is None else frozenset(offer), now
    decision = _REFUSALS.find(state, key)
    if decision is None:
        decision = place(state, pod, offer, now)
        if not (decision.node or decision.advised or decision.steer_to):
            _REFUSALS.put(state, key, decision, _REFUSALS.stamp(state))
    return decision
