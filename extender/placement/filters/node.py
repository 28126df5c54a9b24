"""Filters that model kube-scheduler's own filters on a node's definition, for nodes that it has not offered."""

from collections.abc import Iterator

from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.model.records import Volume, VolumeClaim
from extender.model.selectors import Affinity
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.node_requirements import selected, tainted
from extender.state.arrays import Mask
from extender.state.cluster import State

_CORDONED = Reason(Cause.CORDONED, "node(s) were unschedulable")
_NOT_SELECTED = Reason(Cause.SELECTOR, "node(s) didn't match Pod's node affinity/selector")
_TAINTED = Reason(Cause.TAINT, "node(s) had untolerated taint(s)")
_FAR_FROM_VOLUME = Reason(Cause.VOLUME, "node(s) didn't match PersistentVolume's node affinity")


def refuse_cordoned(context: PodContext, _: Mask) -> Iterator[Refusal]:
    if not context.pod.node_requirements.tolerates_cordon:
        yield Refusal(_CORDONED, context.nodes.cordoned)


def refuse_by_node_requirements(context: PodContext, _: Mask) -> Iterator[Refusal]:
    yield Refusal(_NOT_SELECTED, ~selected(context.nodes, context.pod.node_requirements))
    yield Refusal(_TAINTED, tainted(context.nodes, context.pod.node_requirements))


def refuse_far_from_volumes(context: PodContext, _: Mask) -> Iterator[Refusal]:
    for affinity in volume_affinities(context.state, context.pod):
        yield Refusal(_FAR_FROM_VOLUME, ~context.nodes.matching_any(affinity))


def volume_affinities(state: State, pod: Pod) -> tuple[Affinity, ...]:
    """The node affinity of each of the pod's bound volumes."""
    claims = (state.all(VolumeClaim).get(f"{pod.namespace}/{name}") for name in pod.volume_claims)
    volumes = (state.all(Volume).get(claim.volume) for claim in claims if claim)
    return tuple(volume.affinity for volume in volumes if volume and volume.affinity is not None)
