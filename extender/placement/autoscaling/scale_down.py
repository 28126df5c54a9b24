"""Keeping autoscalers from removing nodes that are promised."""

from collections.abc import Iterator

from extender.model.actions import Action, Annotate, Pause
from extender.model.claim import Kind, Phase
from extender.model.names import GUARD_MARK
from extender.model.node import Node
from extender.placement.steps import AT_ONCE
from extender.state.cluster import State

_GUARDS = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")


def guard_promised_nodes(state: State) -> Iterator[Action]:
    nodes, claims = state.nodes, state.claims.by_kind
    marked = nodes.named(nodes.annotated(GUARD_MARK))
    promised = (
        share.node
        for kind in (Kind.BOOKING, Kind.GANG)
        for claim in claims[kind].values()
        for share in claim.grant.shares
    )
    for number, name in enumerate({*marked, *promised}):
        if (node := nodes.get(name)) and guard_changes(state, node):
            yield Annotate(name)
        elif number % AT_ONCE == 0:
            yield Pause()


def guard_changes(state: State, node: Node) -> dict[str, str | None]:
    """The annotations to set on the node, and with None those to remove."""
    claims = map(state.claims.live.__getitem__, state.claims.on.get(node.name, ()))
    ours = [key for key in _GUARDS if key in node.annotations.get(GUARD_MARK, "").split(",")]
    if not any(claim.kind is not Kind.HOLD and claim.grant.phase is not Phase.EXPIRED for claim in claims):
        return dict.fromkeys([GUARD_MARK, *ours]) if GUARD_MARK in node.annotations else {}
    missing = [key for key in _GUARDS if key not in node.annotations]
    return {GUARD_MARK: ",".join(sorted({*ours, *missing})), **dict.fromkeys(missing, "true")} if missing else {}
