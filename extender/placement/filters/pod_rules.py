"""The filter for pod affinity, anti-affinity and spread. kube-scheduler has judged them on the nodes it offers."""

from collections.abc import Iterator

import numpy as np

from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.pod_rules import RuleCounts, is_ruled
from extender.state.arrays import Mask

_BARRED = Reason(Cause.ANTI_AFFINITY, "node(s) didn't match pod anti-affinity rules")
_NO_ANCHOR = Reason(Cause.AFFINITY, "node(s) didn't match pod affinity rules")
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
