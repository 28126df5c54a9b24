"""Pods that cannot share a node. kube-scheduler has judged host ports on the nodes it offers."""

from collections.abc import Iterator

from extender.model.constraints import DISTINCT_HOSTS
from extender.model.pod import HostPort, Pod
from extender.model.reasons import Cause, Reason
from extender.model.selectors import HOSTNAME
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.pod_rules import selects
from extender.state.arrays import Mask
from extender.state.cluster import State

_PORT_TAKEN = Reason(Cause.PORT, "node(s) didn't have free ports for the requested pod ports")


def refuse_taken_ports(context: PodContext, _: Mask) -> Iterator[Refusal]:
    taken = context.state.node_pods.ports
    for wanted in context.pod.ports:
        for port in taken:
            if _collide(port, wanted):
                yield Refusal(_PORT_TAKEN, context.nodes.mask(taken.rows(port)) & ~context.offered)


def _collide(one: HostPort, other: HostPort) -> bool:
    same_address = one.address == other.address or not one.address or not other.address
    return same_address and (one.protocol, one.port) == (other.protocol, other.port)


def cannot_share_a_node(state: State, one: Pod, other: Pod) -> bool:
    are_siblings = bool(one.sibling_group) and one.sibling_group == other.sibling_group
    return (
        any(_collide(left, right) for left in one.ports for right in other.ports)
        or _repels(state, one, other)
        or _repels(state, other, one)
        or (are_siblings and DISTINCT_HOSTS in one.annotations.constraints + other.annotations.constraints)
    )


def _repels(state: State, pod: Pod, other: Pod) -> bool:
    return any(term.key == HOSTNAME and selects(state, term, other) for term in pod.rules.anti_affinity)
