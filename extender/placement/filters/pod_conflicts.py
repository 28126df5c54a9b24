"""Filters for host ports and anti-affinity by hostname. kube-scheduler has judged both on the nodes it offers."""

from collections.abc import Iterator
from itertools import compress, islice, repeat

from extender.model.constraints import DISTINCT_HOSTS
from extender.model.pod import HostPort, Pod
from extender.model.pod_rules import Term
from extender.model.reasons import Cause, Reason
from extender.model.selectors import HOSTNAME, matches
from extender.placement.framework import PodContext, Refusal
from extender.state.arrays import Mask
from extender.state.node_pods import NodePods

_PORT_TAKEN = Reason(Cause.PORT, "node(s) didn't have free ports for the requested pod ports")
_ANTI_AFFINITY = Reason(Cause.ANTI_AFFINITY, "node(s) didn't match pod anti-affinity rules")
_MOST_TERMS = 2
_MOST_LABEL_SETS = 1000


def refuse_taken_ports(context: PodContext, _: Mask) -> Iterator[Refusal]:
    taken = context.state.node_pods.ports
    for wanted in context.pod.ports:
        for port in taken:
            if _collide(port, wanted):
                yield Refusal(_PORT_TAKEN, context.nodes.mask(taken.rows(port)) & ~context.offered)


def refuse_by_anti_affinity(context: PodContext, remaining: Mask) -> Iterator[Refusal]:
    node_pods, pod = context.state.node_pods, context.pod
    if not (pod.rules.anti_affinity or node_pods.anti_affinity) or not (remaining & ~context.offered).any():
        return
    where = context.nodes.mask(
        node_pods.anti_affinity.rows_of(each for each in node_pods.anti_affinity if _repels(each, pod))
    )
    for term in pod.rules.anti_affinity[:_MOST_TERMS]:
        where[_rows_of_the_disliked(node_pods, term)] = True
    yield Refusal(_ANTI_AFFINITY, where & ~context.offered & (context.nodes.attribute(HOSTNAME).codes != 0))


def _rows_of_the_disliked(node_pods: NodePods, term: Term) -> list[int]:
    """There may be a set of labels for every pod. What is too costly to find is left to kube-scheduler."""
    naming = next((each for each in term.selector or () if each.operator == "In"), None)
    if naming is None or term.key != HOSTNAME:
        return []
    rows: list[int] = []
    left = _MOST_LABEL_SETS
    for namespace, tally in node_pods.labelled.items():
        if namespace in term.namespaces:
            values = map(dict.get, tally, repeat(naming.key))
            named = list(islice(compress(tally, map(set(naming.values).__contains__, values)), left))
            rows += tally.rows_of(labels for labels in named if matches(term.selector or (), labels)).tolist()
            left -= len(named)
    return rows


def _collide(one: HostPort, other: HostPort) -> bool:
    same_address = one.address == other.address or not one.address or not other.address
    return same_address and (one.protocol, one.port) == (other.protocol, other.port)


def _repels(term: Term, pod: Pod) -> bool:
    in_scope = pod.namespace in term.namespaces
    return in_scope and term.key == HOSTNAME and term.selector is not None and matches(term.selector, pod.labels)


def cannot_share_a_node(one: Pod, other: Pod) -> bool:
    are_siblings = bool(one.sibling_group) and one.sibling_group == other.sibling_group
    return (
        any(_collide(left, right) for left in one.ports for right in other.ports)
        or any(_repels(term, other) for term in one.rules.anti_affinity)
        or any(_repels(term, one) for term in other.rules.anti_affinity)
        or (are_siblings and DISTINCT_HOSTS in one.annotations.constraints + other.annotations.constraints)
    )
