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
from extender.placement.filters.static import static_filters
from extender.placement.framework import PodContext, Refusal, Verdict, pod_context
from extender.placement.queries.policy import spec_error
from extender.placement.scoring.rank import best, best_tier, leaders, may_be_beaten
from extender.state.arrays import Mask, Rows
from extender.state.cluster import State

SMALLEST_SAMPLE = 100
"""kube-scheduler stops looking once it has this many nodes, so a smaller offer holds all that pass its filters."""

FILTERS = (
    # `static_filters` has run: schedulable, could ever fit, constraints, drivers, container constraints.
    backoff.refuse_backed_off,
    gang.refuse_apart_from_the_gang,
    constraints.refuse_beside_siblings,
    maintenance.refuse_for_maintenance,
    balance.refuse_unbalanced,
    pod_conflicts.refuse_taken_ports,
    pod_conflicts.refuse_by_anti_affinity,
)
CAPACITY_FILTERS = (resources.refuse_full, reservations.refuse_reserved)


@dataclass(frozen=True, slots=True)
class Decision:
    """At most one of `node`, `advised` and `steer_to` is set. With none, the pod is refused."""

    verdict: Verdict
    """Over the whole cluster if the pod is refused. Otherwise it may cover only a sample."""
    node: str = ""
    advised: Sequence[str] = ()
    """The nodes that kube-scheduler may choose from."""
    steer_to: str = ""
    """A node outside the offer that is worth another attempt."""


def place(state: State, pod: Pod, offer: Sequence[str] | None, now: int) -> Decision:
    """Choose among the offered nodes or, with no offer, among all. An earlier choice for the pod must be released."""
    nodes = state.nodes
    context = pod_context(state, pod, now, None if offer is None else nodes.mask(nodes.find(offer)))
    verdict = run_filters(context, None if offer is None else context.offered)
    rows = best_tier(context, np.flatnonzero(verdict.feasible))
    if offer is not None and (not len(rows) or (len(offer) >= SMALLEST_SAMPLE and may_be_beaten(context, rows[0]))):
        verdict = run_filters(context, _second_look(context, rows) if len(offer) >= SMALLEST_SAMPLE else None)
        better = best_tier(context, np.flatnonzero(verdict.feasible))
        if len(offer) >= SMALLEST_SAMPLE and len(better) and not context.offered[better].any():
            return Decision(verdict, steer_to=nodes.names[best(context, better)])
    if not len(rows):
        return Decision(verdict)
    if offer is not None and len(rows) > 1 and (context.rules.advise or pod.has_preferences):
        return Decision(verdict, advised=nodes.named(rows))
    return Decision(verdict, node=nodes.names[best(context, rows)])


def _second_look(context: PodContext, acceptable: Rows) -> Mask | None:
    """Where to look beyond the offer: at a sample of sure nodes if that many tie for the lead, and otherwise at all.

    The best of a sample packs as well as the best of all, and only a reserved node is costly to judge.
    """
    roomy = _run(
        context, (gang.refuse_outside_the_plan, resources.refuse_full), filter_ignoring_capacity(context)
    ).feasible
    if np.count_nonzero(roomy) < SMALLEST_SAMPLE:
        return None
    leading = leaders(context, np.flatnonzero(roomy))
    sure = leading[context.state.bounds.current().first_start[leading] == FOREVER][:SMALLEST_SAMPLE]
    return context.nodes.mask(np.concatenate([acceptable, sure])) if len(sure) == SMALLEST_SAMPLE else None


def refused_everywhere(state: State, reason: Reason) -> Decision:
    everywhere = state.nodes.present
    return Decision(Verdict(everywhere).after([Refusal(reason, everywhere)]))


def accepts(state: State, pod: Pod, node: str, now: int, *, offered: bool = False) -> bool:
    """Whether Berth would put the pod on this node."""
    only = state.nodes.mask(state.nodes.find([node]))
    return bool(run_filters(pod_context(state, pod, now, only & offered), only).feasible.any())


def passed_over_with_room(state: State, pod: Pod, offer: Sequence[str], now: int) -> list[str]:
    """The nodes that were not offered although Berth's model of kube-scheduler's filters passes them."""
    context = pod_context(state, pod, now)
    modelled = _run(context, [resources.refuse_full], filter_ignoring_capacity(context)).feasible
    return state.nodes.named(modelled & ~state.nodes.mask(state.nodes.find(offer)))


def run_filters(context: PodContext, among: Mask | None = None) -> Verdict:
    """Which nodes may take the pod now. Only a verdict on all nodes has exact reasons."""
    context.wants_reasons = among is None
    if context.pod.gang and not spec_error(context.state, context.pod):
        planned = Verdict(context.nodes.present).after(gang.refuse_outside_the_plan(context))
        if not planned.feasible.any():
            return planned
    return _run(context, (gang.refuse_outside_the_plan, *CAPACITY_FILTERS), filter_ignoring_capacity(context, among))


def filter_ignoring_gang(context: PodContext) -> Verdict:
    """As `run_filters`, but leaving aside that a gang's member must start with the rest."""
    return _run(context, CAPACITY_FILTERS, filter_ignoring_capacity(context))


def filter_ignoring_capacity(context: PodContext, among: Mask | None = None) -> Verdict:
    if error := spec_error(context.state, context.pod):
        return refused_everywhere(context.state, Reason(Cause.INVALID, f"node(s) refused: {error}")).verdict
    verdict = static_filters(context)
    return _run(context, FILTERS, verdict if among is None else Verdict(verdict.feasible & among))


def _run(
    context: PodContext, filters: Iterable[Callable[[PodContext], Iterable[Refusal]]], verdict: Verdict
) -> Verdict:
    for each_filter in filters:
        context.remaining = verdict.feasible
        verdict = verdict.after(each_filter(context))
    return verdict
