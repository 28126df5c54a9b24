"""The stack: from a pod and an offer to a node, or to the reasons why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.placement import balance, constraints, drops, neighbours, room
from extender.placement.ask import Ask, ask_for, problem_of
from extender.placement.ranking import best
from extender.placement.suitability import suitability
from extender.placement.verdict import Refusal, Verdict
from extender.state.cluster import State

SMALLEST_SAMPLE = 100
"""kube-scheduler stops looking once it has this many nodes, so a smaller offer holds all that pass its filters."""

STAGES = (
    # `suitability` has run: schedulable, could ever fit, constraints, drivers, container constraints.
    drops.refuse_dropped,
    constraints.refuse_beside_siblings,
    balance.refuse_unbalanced,
    neighbours.refuse_taken_ports,
    neighbours.refuse_averse,
    room.refuse_full,
)


@dataclass(frozen=True, slots=True)
class Placement:
    """At most one of `node`, `advised` and `steer_to` is set. With none, the pod is refused."""

    verdict: Verdict
    """Over the whole cluster, offered or not."""
    node: str = ""
    advised: Sequence[str] = ()
    """The nodes that kube-scheduler may choose from."""
    steer_to: str = ""
    """A node outside the offer that is worth another attempt."""


def judge(ask: Ask) -> Verdict:
    """Which nodes may take the pod now."""
    if problem := problem_of(ask.state, ask.pod):
        everywhere = ask.nodes.present
        return Verdict(everywhere).after([Refusal(Reason(Cause.INVALID, f"node(s) refused: {problem}"), everywhere)])
    verdict = suitability(ask)
    for stage in STAGES:
        verdict = verdict.after(stage(ask))
    return verdict


def place(state: State, pod: Pod, offer: Sequence[str] | None, now: int) -> Placement:
    """Choose among the offered nodes or, with no offer, among all. An earlier choice for the pod must be released."""
    nodes = state.nodes
    ask = ask_for(state, pod, now, None if offer is None else nodes.mask(nodes.find(offer)))
    verdict = judge(ask)
    on_offer = np.flatnonzero(verdict.feasible if offer is None else verdict.feasible & ask.offered)
    if offer is not None and len(offer) >= SMALLEST_SAMPLE and not len(on_offer) and verdict.feasible.any():
        return Placement(verdict, steer_to=nodes.names[best(ask, np.flatnonzero(verdict.feasible))])
    if not len(on_offer):
        return Placement(verdict)
    if offer is not None and len(on_offer) > 1 and (ask.rules.advise or pod.has_preferences):
        return Placement(verdict, advised=nodes.named(on_offer))
    return Placement(verdict, node=nodes.names[best(ask, on_offer)])


def accepts(state: State, pod: Pod, node: str, now: int, *, offered: bool = False) -> bool:
    """Whether Berth would put the pod on this node."""
    rows = state.nodes.find([node])
    return bool(judge(ask_for(state, pod, now, state.nodes.mask(rows) & offered)).feasible[rows].any())
