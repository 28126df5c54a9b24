"""Keeping autoscalers from removing nodes that are promised."""

from collections.abc import Iterator

from extender.model.actions import Action, Pause, SyncScaleDownGuards
from extender.model.names import GUARD_MARK
from extender.model.node import Node, NodeChange
from extender.model.reservation import Kind, Phase, Reservation
from extender.placement.queries.caches import on_bookings, on_nodes, on_plans
from extender.placement.routines import Routine
from extender.placement.steps import AT_ONCE
from extender.state.cluster import State

_GUARDS = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")

_GUARDING = Routine(on_nodes, on_bookings, on_plans)


def guard_promised_nodes(state: State, now: int) -> Iterator[Action]:
    return _GUARDING.run(state, now, _guard(state))


def _guard(state: State) -> Iterator[Action]:
    nodes, by_kind = state.nodes, state.reservations.by_kind
    names = set(nodes.named(nodes.annotated(GUARD_MARK)))
    for reservation in (*by_kind[Kind.BOOKING].values(), *by_kind[Kind.GANG].values()):
        if _promises(reservation):
            names |= reservation.status.nodes
    for number, name in enumerate(names):
        if (node := nodes.get(name)) and (change := guard_change(state, node)):
            yield SyncScaleDownGuards(name, change)
        elif number % AT_ONCE == 0:
            yield Pause()


def guard_change(state: State, node: Node) -> NodeChange | None:
    ours = [key for key in _GUARDS if key in node.annotations.get(GUARD_MARK, "").split(",")]
    if not any(map(_promises, state.reservations.on_node(node.name))):
        return NodeChange(dict.fromkeys([GUARD_MARK, *ours]), {}) if GUARD_MARK in node.annotations else None
    missing = [key for key in _GUARDS if key not in node.annotations]
    if not missing:
        return None
    return NodeChange({GUARD_MARK: ",".join(sorted({*ours, *missing})), **dict.fromkeys(missing, "true")}, {})


def _promises(reservation: Reservation) -> bool:
    return reservation.kind is not Kind.HOLD and reservation.status.phase is not Phase.EXPIRED
