"""The filters for gang members."""

from collections.abc import Iterator

import numpy as np

from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.gangs import (
    gang_status,
    is_complete,
    planned_node,
    starts_singly,
    what_is_missing,
)
from extender.state.arrays import Mask

_NOT_PLANNED = Reason(Cause.GANG, "node(s) were not the one planned for this member of its gang")


def refuse_outside_the_plan(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """A member goes only where its gang's plan puts it, and only while the gang is complete."""
    state, pod = context.state, context.pod
    if not pod.gang or starts_singly(state, pod):
        return
    gang, node = gang_status(state, pod.gang.key), planned_node(state, pod)
    if gang and node and is_complete(state, gang):
        yield Refusal(_NOT_PLANNED, ~context.nodes.mask(context.nodes.find([node])))
    else:
        yield Refusal(what_is_missing(state, gang, pod), context.nodes.present)


def refuse_apart_from_the_gang(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """A late member or a replacement keeps the topology of those that are running."""
    pod, topology = context.pod, next(iter(context.pod.annotations.gang_topology), None)
    running = _running(context)
    if running and topology and topology.hard:
        text = f"node(s) were outside the {topology.label} of the pod's gang"
        yield Refusal(Reason(Cause.GANG, text), outside_the_gangs_domain(context))
    if pod.annotations.same_node and (
        peers := [p.node for p in running if p.annotations.same_node == pod.annotations.same_node]
    ):
        text = "node(s) didn't run the members with the same berth.dev/same-node"
        yield Refusal(Reason(Cause.GANG, text), ~context.nodes.mask(context.nodes.find(peers)))


def outside_the_gangs_domain(context: PodContext) -> Mask:
    topology = next(iter(context.pod.annotations.gang_topology), None)
    rows = context.nodes.find(pod.node for pod in _running(context))
    if topology is None or not len(rows):
        return context.nodes.mask([])
    codes = context.nodes.domains(topology.label).codes
    return (codes == 0) | ~np.isin(codes, codes[rows])


def _running(context: PodContext) -> tuple[Pod, ...]:
    gang = gang_status(context.state, context.pod.gang.key) if context.pod.gang else None
    return gang.running if gang else ()
