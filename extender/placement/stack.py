"""The stack: from a pod and an offer to a node, or to the reasons why there is none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.model.times import FOREVER
from extender.placement.filters import (
    backoff,
    balance,
    constraints,
    gang,
    maintenance,
    pod_conflicts,
    reservations,
    resources,
)
from extender.placement.filters.static import suitability
from extender.placement.framework import Ask, Refusal, Verdict, ask_for
from extender.placement.queries.policy import problem_of
from extender.placement.scoring.rank import best, best_tier, leaders, may_be_beaten
from extender.state.arrays import Mask, Rows
from extender.state.cluster import State

SMALLEST_SAMPLE = 100
"""kube-scheduler stops looking once it has this many nodes, so a smaller offer holds all that pass its filters."""

STAGES = (
    # `suitability` has run: schedulable, could ever fit, constraints, drivers, container constraints.
    backoff.refuse_dropped,
    gang.refuse_apart_from_the_gang,
    constraints.refuse_beside_siblings,
    maintenance.refuse_for_maintenance,
    balance.refuse_unbalanced,
    pod_conflicts.refuse_taken_ports,
    pod_conflicts.refuse_averse,
)
ROOM_STAGES = (resources.refuse_full, reservations.refuse_reserved)


@dataclass(frozen=True, slots=True)
class Placement:
    """At most one of `node`, `advised` and `steer_to` is set. With none, the pod is refused."""

    verdict: Verdict
    """Over the whole cluster if the pod is refused. Otherwise it may cover only a sample."""
    node: str = ""
    advised: Sequence[str] = ()
    """The nodes that kube-scheduler may choose from."""
    steer_to: str = ""
    """A node outside the offer that is worth another attempt."""


def place(state: State, pod: Pod, offer: Sequence[str] | None, now: int) -> Placement:
    """Choose among the offered nodes or, with no offer, among all. An earlier choice for the pod must be released."""
    nodes = state.nodes
    ask = ask_for(state, pod, now, None if offer is None else nodes.mask(nodes.find(offer)))
    verdict = judge(ask, None if offer is None else ask.offered)
    rows = best_tier(ask, np.flatnonzero(verdict.feasible))
    if offer is not None and (not len(rows) or (len(offer) >= SMALLEST_SAMPLE and may_be_beaten(ask, rows[0]))):
        verdict = judge(ask, _second_look(ask, rows) if len(offer) >= SMALLEST_SAMPLE else None)
        better = best_tier(ask, np.flatnonzero(verdict.feasible))
        if len(offer) >= SMALLEST_SAMPLE and len(better) and not ask.offered[better].any():
            return Placement(verdict, steer_to=nodes.names[best(ask, better)])
    if not len(rows):
        return Placement(verdict)
    if offer is not None and len(rows) > 1 and (ask.rules.advise or pod.has_preferences):
        return Placement(verdict, advised=nodes.named(rows))
    return Placement(verdict, node=nodes.names[best(ask, rows)])


def _second_look(ask: Ask, acceptable: Rows) -> Mask | None:
    """Where to look beyond the offer: at a sample of sure nodes if that many tie for the lead, and otherwise at all.

    The best of a sample packs as well as the best of all, and only a reserved node is costly to judge.
    """
    roomy = _run(ask, (gang.refuse_outside_the_plan, resources.refuse_full), judge_apart_from_room(ask)).feasible
    if np.count_nonzero(roomy) < SMALLEST_SAMPLE:
        return None
    leading = leaders(ask, np.flatnonzero(roomy))
    sure = leading[ask.state.bounds.current().first_start[leading] == FOREVER][:SMALLEST_SAMPLE]
    return ask.nodes.mask(np.concatenate([acceptable, sure])) if len(sure) == SMALLEST_SAMPLE else None


def refused_everywhere(state: State, reason: Reason) -> Placement:
    everywhere = state.nodes.present
    return Placement(Verdict(everywhere).after([Refusal(reason, everywhere)]))


def accepts(state: State, pod: Pod, node: str, now: int, *, offered: bool = False) -> bool:
    """Whether Berth would put the pod on this node."""
    only = state.nodes.mask(state.nodes.find([node]))
    return bool(judge(ask_for(state, pod, now, only & offered), only).feasible.any())


def passed_over_with_room(state: State, pod: Pod, offer: Sequence[str], now: int) -> list[str]:
    """The nodes that were not offered although Berth's model of kube-scheduler's filters passes them."""
    ask = ask_for(state, pod, now)
    modelled = _run(ask, [resources.refuse_full], judge_apart_from_room(ask)).feasible
    return state.nodes.named(modelled & ~state.nodes.mask(state.nodes.find(offer)))


def judge(ask: Ask, among: Mask | None = None) -> Verdict:
    """Which nodes may take the pod now. Only a verdict on all nodes has exact reasons."""
    ask.explained = among is None
    if ask.pod.gang and not problem_of(ask.state, ask.pod):
        planned = Verdict(ask.nodes.present).after(gang.refuse_outside_the_plan(ask))
        if not planned.feasible.any():
            return planned
    return _run(ask, (gang.refuse_outside_the_plan, *ROOM_STAGES), judge_apart_from_room(ask, among))


def judge_alone(ask: Ask) -> Verdict:
    """As `judge`, but leaving aside that a gang's member must start with the rest."""
    return _run(ask, ROOM_STAGES, judge_apart_from_room(ask))


def judge_apart_from_room(ask: Ask, among: Mask | None = None) -> Verdict:
    if problem := problem_of(ask.state, ask.pod):
        return refused_everywhere(ask.state, Reason(Cause.INVALID, f"node(s) refused: {problem}")).verdict
    verdict = suitability(ask)
    return _run(ask, STAGES, verdict if among is None else Verdict(verdict.feasible & among))


def _run(ask: Ask, stages: Iterable[Callable[[Ask], Iterable[Refusal]]], verdict: Verdict) -> Verdict:
    for stage in stages:
        ask.remaining = verdict.feasible
        verdict = verdict.after(stage(ask))
    return verdict
