"""The nodes that a pod's selector, node affinity and tolerations let it use."""

from extender.model.pod import NodeRequirements
from extender.model.selectors import Taint, Toleration, tolerated
from extender.placement.queries.caches import StateCache, on_nodes
from extender.state.arrays import Mask
from extender.state.cluster import State
from extender.state.column import Column
from extender.state.nodes import Nodes

_SOFTLY_TAINTED: StateCache[tuple[Toleration, ...], Mask] = StateCache(1024, on_nodes)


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


def _taints(nodes: Nodes) -> Column[tuple[Taint, ...]]:
    return nodes.column("taints", lambda node: node.taints)
