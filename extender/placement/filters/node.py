"""Filters that model kube-scheduler's own filters on a node's definition, for nodes that it has not offered."""

from collections.abc import Iterator

from extender.model.pod import NodeRequirements, Pod
from extender.model.reasons import Cause, Reason
from extender.model.records import Volume, VolumeClaim
from extender.model.selectors import Affinity, Taint, Toleration, tolerated
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.caches import StateCache, on_nodes
from extender.state.arrays import Mask
from extender.state.cluster import State
from extender.state.column import Column
from extender.state.nodes import Nodes

_CORDONED = Reason(Cause.CORDONED, "node(s) were unschedulable")
_NOT_SELECTED = Reason(Cause.SELECTOR, "node(s) didn't match Pod's node affinity/selector")
_TAINTED = Reason(Cause.TAINT, "node(s) had untolerated taint(s)")
_FAR_FROM_VOLUME = Reason(Cause.VOLUME, "node(s) didn't match PersistentVolume's node affinity")

_SOFTLY_TAINTED: StateCache[tuple[Toleration, ...], Mask] = StateCache(1024, on_nodes)


def refuse_cordoned(context: PodContext, _: Mask) -> Iterator[Refusal]:
    if not context.pod.node_requirements.tolerates_cordon:
        yield Refusal(_CORDONED, context.nodes.cordoned)


def refuse_by_node_requirements(context: PodContext, _: Mask) -> Iterator[Refusal]:
    yield Refusal(_NOT_SELECTED, ~selected(context.nodes, context.pod.node_requirements))
    yield Refusal(_TAINTED, tainted(context.nodes, context.pod.node_requirements))


def refuse_far_from_volumes(context: PodContext, _: Mask) -> Iterator[Refusal]:
    for affinity in volume_affinities(context.state, context.pod):
        yield Refusal(_FAR_FROM_VOLUME, ~context.nodes.matching_any(affinity))


def selected(nodes: Nodes, node_requirements: NodeRequirements) -> Mask:
    matching = nodes.matching(node_requirements.selector)
    return matching if node_requirements.affinity is None else matching & nodes.matching_any(node_requirements.affinity)


def tainted(nodes: Nodes, node_requirements: NodeRequirements) -> Mask:
    """The nodes with a taint that keeps the pod off."""

    def repels(taints: tuple[Taint, ...] | None) -> bool:
        hard = (taint for taint in taints or () if taint.effect != "PreferNoSchedule")
        return not all(tolerated(taint, node_requirements.tolerations) for taint in hard)

    return _taints(nodes).where(("hard", node_requirements.tolerations), repels)


def softly_tainted(state: State, tolerations: tuple[Toleration, ...]) -> Mask:
    """The nodes with a `PreferNoSchedule` taint that the pod does not tolerate."""

    def discourages(taints: tuple[Taint, ...] | None) -> bool:
        soft = (taint for taint in taints or () if taint.effect == "PreferNoSchedule")
        return not all(tolerated(taint, tolerations) for taint in soft)

    return _SOFTLY_TAINTED.get(
        state, tolerations, lambda: _taints(state.nodes).where(("soft", tolerations), discourages)
    )


def volume_affinities(state: State, pod: Pod) -> tuple[Affinity, ...]:
    """The node affinity of each of the pod's bound volumes."""
    claims = (state.all(VolumeClaim).get(f"{pod.namespace}/{name}") for name in pod.volume_claims)
    volumes = (state.all(Volume).get(claim.volume) for claim in claims if claim)
    return tuple(volume.affinity for volume in volumes if volume and volume.affinity is not None)


def _taints(nodes: Nodes) -> Column[tuple[Taint, ...]]:
    return nodes.column("taints", lambda node: node.taints)
