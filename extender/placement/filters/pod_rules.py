"""The filters for pod affinity, anti-affinity and spread. kube-scheduler has judged them on the nodes it offers."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from extender.model.pod import Pod
from extender.model.pod_rules import NO_POD_RULES
from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.gangs import planned_node
from extender.placement.queries.pod_rules import RuleCounts, is_ruled, selects
from extender.state.arrays import Mask
from extender.state.cluster import State

_BARRED = Reason(Cause.ANTI_AFFINITY, "node(s) didn't match pod anti-affinity rules")
_NO_ANCHOR = Reason(Cause.AFFINITY, "node(s) didn't match pod affinity rules")
_BEING_CLEARED = Reason(Cause.HELD, "node(s) were kept clear for a waiting pod, by anti-affinity or spread")
_SKEWED = Reason(Cause.SPREAD, "node(s) didn't match pod topology spread constraints")


def refuse_by_pod_rules(context: PodContext, remaining: Mask) -> Iterator[Refusal]:
    state, pod = context.state, context.pod
    if not (pod.rules.terms or state.node_pods.anti_affinity):
        return
    rows = np.flatnonzero(remaining & ~context.offered)
    if len(rows) and is_ruled(state, pod):
        counts = RuleCounts.now(state, pod)
        yield Refusal(_SKEWED, context.nodes.mask(rows[counts.is_too_skewed(rows)]))
        yield Refusal(_NO_ANCHOR, context.nodes.mask(rows[counts.lacks_an_anchor(rows)]))
        yield Refusal(_BARRED, context.nodes.mask(rows[counts.is_barred(rows)]))


def refuse_in_a_gainers_way(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """Or a victim's replacement would come back to the domain, and be evicted in its turn."""
    state, pod = context.state, context.pod
    if not state.gainers or pod.ignores_reservations or pod.uid in state.gainers:
        return
    near: defaultdict[str, list[str]] = defaultdict(list)
    for gainer in filter(None, map(state.unschedulable.get, state.gainers)):
        if gainer.rules is pod.rules is NO_POD_RULES or gainer.priority < pod.priority or _is_fellow(pod, gainer):
            continue
        terms = [*gainer.rules.anti_affinity, *(each.term for each in gainer.rules.spread)]
        keys = [term.key for term in terms if selects(state, term, pod)]
        for key in keys + [term.key for term in pod.rules.anti_affinity if selects(state, term, gainer)]:
            near[key] += _awaited_nodes(state, gainer, context.now)
    for key, names in near.items():
        codes = context.nodes.attribute(key).codes
        yield Refusal(_BEING_CLEARED, (codes != 0) & np.isin(codes, codes[context.nodes.find(names)]))


def _is_fellow(pod: Pod, other: Pod) -> bool:
    return pod.gang is not None and other.gang is not None and pod.gang.key == other.gang.key


def _awaited_nodes(state: State, gainer: Pod, now: int) -> list[str]:
    if gainer.uid in state.assumed:
        return []
    if node := planned_node(state, gainer):
        return [node]
    return [
        node
        for node in state.attempts[gainer.uid].cleared
        for each in state.reservations.on_node(node)
        if each.is_due(now) and (each.status.node_of.get(gainer.uid) == node or each.selects(gainer))
    ]
