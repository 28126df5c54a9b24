"""The stack: from a pod and an offer to a node, or to the reasons why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason, refused_because
from extender.model.times import FOREVER
from extender.placement.filters import (
    backoff,
    balance,
    constraints,
    devices,
    gang,
    maintenance,
    pod_conflicts,
    pod_rules,
    reservations,
    resources,
    static,
    teams,
    volumes,
)
from extender.placement.filters.static import static_filters
from extender.placement.framework import Filter, PodContext, Refusal, Verdict, pod_context
from extender.placement.queries.policy import spec_error
from extender.placement.scoring.rank import best, best_tier, leaders, may_be_beaten
from extender.state.arrays import Mask, Rows
from extender.state.cluster import State

SMALLEST_SAMPLE = 100
"""kube-scheduler stops looking once it has this many nodes, so a smaller offer holds all that pass its filters."""

FILTERS: tuple[Filter, ...] = (
    # Those of `filters/static.py` have run before these, and those for capacity run after.
    volumes.refuse_without_volumes,
    teams.refuse_by_duration,
    devices.refuse_without_devices,
    backoff.refuse_backed_off,
    gang.refuse_apart_from_the_gang,
    constraints.refuse_beside_siblings,
    maintenance.refuse_for_maintenance,
    balance.refuse_unbalanced,
    pod_conflicts.refuse_taken_ports,
    pod_rules.refuse_in_a_gainers_way,
    teams.refuse_over_limits,
    devices.refuse_unseen_use,
)
CAPACITY_FILTERS = (pod_rules.refuse_by_pod_rules, resources.refuse_full, reservations.refuse_reserved)
"""These depend on pods that may end or be evicted, so searches for a later start do without them."""
_NOW = (pod_rules.refuse_by_pod_rules, resources.refuse_full)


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
    """Choose among the offered nodes or, with no offer, among all. The pod must not be assumed on any node."""
    if offer is None:
        context = pod_context(state, pod, now)
        return _choose(context, *_best_feasible(context, among=None), may_advise=False)

    context = pod_context(state, pod, now, state.nodes.mask(state.nodes.find(offer)))
    verdict, rows = _best_feasible(context, among=context.offered)
    is_sample = len(offer) >= SMALLEST_SAMPLE
    if is_sample and (not len(rows) or may_be_beaten(context, rows[0])):
        verdict, better = _best_feasible(context, among=_second_look(context, rows))
        if len(better) and not context.offered[better].any():
            return Decision(verdict, steer_to=state.nodes.names[best(context, better)])
    elif not len(rows):
        verdict = run_filters(context)  # only a verdict on every node has exact reasons
    return _choose(context, verdict, rows, may_advise=True)


def _best_feasible(context: PodContext, among: Mask | None) -> tuple[Verdict, Rows]:
    verdict = run_filters(context, among)
    return verdict, best_tier(context, np.flatnonzero(verdict.feasible))


def _choose(context: PodContext, verdict: Verdict, rows: Rows, *, may_advise: bool) -> Decision:
    if not len(rows):
        return Decision(verdict)
    if may_advise and len(rows) > 1 and (context.rules.advise or context.pod.has_preferences):
        return Decision(verdict, advised=context.nodes.named(rows))
    return Decision(verdict, node=context.nodes.names[best(context, rows)])


def _second_look(context: PodContext, acceptable: Rows) -> Mask | None:
    """Where to look beyond the offer: at a sample of sure nodes if that many tie for the lead, and otherwise at all.

    The best of a sample packs as well as the best of all, and only a reserved node is costly to judge.
    """
    verdict = filter_ignoring_capacity(context)
    roomy = verdict.after_filters(context, (gang.refuse_outside_the_plan, *_NOW)).feasible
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
    modelled = filter_ignoring_capacity(context).after_filters(context, _NOW).feasible
    return state.nodes.named(modelled & ~state.nodes.mask(state.nodes.find(offer)))


def run_filters(context: PodContext, among: Mask | None = None) -> Verdict:
    """Which nodes may take the pod now. Only a verdict on all nodes has exact reasons, and a simulation reads none."""
    if among is not None or context.state.is_simulated:
        context = context._replace(wants_reasons=False)
    if context.pod.gang and not spec_error(context.state, context.pod):
        planned = Verdict(context.nodes.present).after_filters(context, [gang.refuse_outside_the_plan])
        if not planned.feasible.any():
            return planned
    verdict = filter_ignoring_capacity(context, among)
    return verdict.after_filters(context, (gang.refuse_outside_the_plan, *CAPACITY_FILTERS))


def filter_ignoring_gang(context: PodContext) -> Verdict:
    """As `run_filters`, but leaving aside that a gang's member must start with the rest."""
    return filter_ignoring_capacity(context).after_filters(context, CAPACITY_FILTERS)


def filter_ignoring_capacity(context: PodContext, among: Mask | None = None) -> Verdict:
    if error := spec_error(context.state, context.pod):
        return refused_everywhere(context.state, refused_because(Cause.INVALID, error)).verdict
    verdict = static_filters(context)
    if among is not None:
        verdict = Verdict(verdict.feasible & among)
    return verdict.after_filters(context, FILTERS)


def filter_as_kube_scheduler(context: PodContext) -> Verdict:
    """By only those refusals that kube-scheduler would make by itself."""
    everywhere = context.nodes.present
    filters = (*static.FILTERS, *FILTERS, *CAPACITY_FILTERS)
    refusals = (refusal for refuse in filters for refusal in refuse(context, everywhere))
    return Verdict(everywhere).after(refusal for refusal in refusals if refusal.reason.cause.is_built_in)
