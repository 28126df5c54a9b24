"""Keeping autoscalers from removing nodes that are promised."""

from collections.abc import Iterator

from extender.model.actions import Action, Pause, SyncScaleDownGuards
from extender.model.names import GUARD_MARK
from extender.model.node import Node
from extender.model.reservation import Kind, Phase
from extender.placement.steps import AT_ONCE
from extender.state.cluster import State

_GUARDS = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")


def guard_promised_nodes(state: State) -> Iterator[Action]:
    nodes, reservations = state.nodes, state.reservations.by_kind
    marked = nodes.named(nodes.annotated(GUARD_MARK))
    promised = (
        assignment.node
        for kind in (Kind.BOOKING, Kind.GANG)
        for reservation in reservations[kind].values()
        for assignment in reservation.status.assignments
    )
    for number, name in enumerate({*marked, *promised}):
        if (node := nodes.get(name)) and guard_changes(state, node):
            yield SyncScaleDownGuards(name)
        elif number % AT_ONCE == 0:
            yield Pause()


def guard_changes(state: State, node: Node) -> dict[str, str | None]:
    """The annotations to set on the node, and with None those to remove."""
    reservations = map(state.reservations.live.__getitem__, state.reservations.on.get(node.name, ()))
    ours = [key for key in _GUARDS if key in node.annotations.get(GUARD_MARK, "").split(",")]
    if not any(
        reservation.kind is not Kind.HOLD and reservation.status.phase is not Phase.EXPIRED
        for reservation in reservations
    ):
        return dict.fromkeys([GUARD_MARK, *ours]) if GUARD_MARK in node.annotations else {}
    missing = [key for key in _GUARDS if key not in node.annotations]
    return {GUARD_MARK: ",".join(sorted({*ours, *missing})), **dict.fromkeys(missing, "true")} if missing else {}
