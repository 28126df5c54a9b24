"""Stages for host ports and anti-affinity by hostname. kube-scheduler has judged both on the nodes it offers."""

from collections.abc import Iterator
from functools import partial
from itertools import repeat

import numpy as np

from extender.model.constraints import DISTINCT_HOSTS
from extender.model.pod import Aversion, HostPort, Pod
from extender.model.reasons import Cause, Reason
from extender.model.selectors import HOSTNAME, Labels, Selector, matches
from extender.placement.ask import Ask
from extender.placement.verdict import Refusal
from extender.state.arrays import Mask

_PORT_TAKEN = Reason(Cause.PORT, "node(s) didn't have free ports for the requested pod ports")
_AVERSE = Reason(Cause.ANTI_AFFINITY, "node(s) didn't match pod anti-affinity rules")


def refuse_taken_ports(ask: Ask) -> Iterator[Refusal]:
    taken = ask.state.residents.ports
    for wanted in ask.pod.ports:
        for port in taken:
            if _collide(port, wanted):
                yield Refusal(_PORT_TAKEN, ask.nodes.mask(taken.rows(port)) & ~ask.offered)


def refuse_averse(ask: Ask) -> Iterator[Refusal]:
    residents, pod = ask.state.residents, ask.pod
    if not (pod.aversions or residents.aversions) or not (ask.remaining & ~ask.offered).any():
        return
    where = ask.nodes.mask(residents.aversions.rows_where(lambda each: [_repels(aversion, pod) for aversion in each]))
    for aversion in pod.aversions:
        for namespace in residents.labelled.keys() & (
            residents.labelled if aversion.namespaces is None else aversion.namespaces
        ):
            where[residents.labelled[namespace].rows_where(partial(_matching, aversion.selector))] = True
    yield Refusal(_AVERSE, where & ~ask.offered & (ask.nodes.attribute(HOSTNAME).codes != 0))


def _matching(selector: Selector, label_sets: list[Labels]) -> Mask:
    """Tests each value once, since a namespace may have a set of labels for every pod."""
    matching = np.ones(len(label_sets), dtype=np.bool_)
    for requirement in selector:
        values = list(map(dict.get, label_sets, repeat(requirement.key)))
        matching &= np.fromiter(map(requirement.accepted(values).__contains__, values), dtype=np.bool_)
    return matching


def _collide(one: HostPort, other: HostPort) -> bool:
    same_address = one.address == other.address or not one.address or not other.address
    return same_address and (one.protocol, one.port) == (other.protocol, other.port)


def _repels(aversion: Aversion, pod: Pod) -> bool:
    in_scope = aversion.namespaces is None or pod.namespace in aversion.namespaces
    return in_scope and matches(aversion.selector, pod.labels)


def cannot_share_a_node(one: Pod, other: Pod) -> bool:
    are_siblings = bool(one.sibling_group) and one.sibling_group == other.sibling_group
    return (
        any(_collide(left, right) for left in one.ports for right in other.ports)
        or any(_repels(aversion, other) for aversion in one.aversions)
        or any(_repels(aversion, one) for aversion in other.aversions)
        or (are_siblings and DISTINCT_HOSTS in one.wishes.constraints + other.wishes.constraints)
    )
