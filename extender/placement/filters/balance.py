"""Balance: spreading siblings over the values of a node label."""

from collections.abc import Iterator

import numpy as np

from extender.model.balance import Balance, Strictness
from extender.model.reasons import Cause, Reason
from extender.model.resources import has_accelerator
from extender.model.selectors import HOSTNAME, NODE_NAME, ZONE
from extender.placement.filters.constraints import siblings_per_value
from extender.placement.filters.node import volume_affinities
from extender.placement.filters.static import static_filters
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.gangs import starts_singly
from extender.placement.queries.maintenance import maintenance_schedule
from extender.state.arrays import Ints, Mask
from extender.state.column import Column

_HOSTS_FOR_A_SERVICE = 3


def refuse_unbalanced(context: PodContext, _: Mask) -> Iterator[Refusal]:
    for rule in rules_for(context, Strictness.HARD):
        column = context.nodes.domains(rule.label)
        yield Refusal(Reason(Cause.BALANCE, f"node(s) had no label {rule.label} to balance by"), column.codes == 0)
        if context.pod.gang and not starts_singly(context.state, context.pod):
            continue  # its plan balances the gang as a whole, and members then come in any order
        crowded = overloaded(*census(context, rule, column))
        text = f"node(s) were in a {rule.label} that already has the most siblings"
        yield Refusal(Reason(Cause.BALANCE, text), crowded[column.codes])


def overloaded(counts: Ints, expected: int) -> Mask:
    """The values whose count is the maximum, unless all are equal. Those expected but unused count as 0."""
    used = counts[counts > 0]
    if not len(used) or (len(used) >= expected and used.min() == used.max()):
        return np.zeros(len(counts), dtype=np.bool_)
    most: Mask = counts == used.max()
    return most


def rules_for(context: PodContext, mode: Strictness) -> list[Balance]:
    """A pod's rule for a label replaces the policy's, which replaces the default."""
    stated = {rule.label: rule for rule in (*context.rules.balance, *context.pod.annotations.balance)}
    rules = _defaults(context) | stated if mode is Strictness.SOFT else stated
    return [rule for rule in rules.values() if rule.mode is mode and not _pinned(context, rule)]


def _defaults(context: PodContext) -> dict[str, Balance]:
    """So that packing never puts a service on one machine."""
    pod = context.pod
    if not pod.is_replica or pod.gang or has_accelerator(pod.requests):
        return {}
    rules = {ZONE: Balance(ZONE, Strictness.SOFT)}
    if len(context.state.node_pods.siblings.rows(pod.sibling_group)) < _HOSTS_FOR_A_SERVICE:
        rules[HOSTNAME] = Balance(NODE_NAME, Strictness.SOFT)
    return rules


def census(context: PodContext, rule: Balance, column: Column[str]) -> tuple[Ints, int]:
    """The siblings under each value that the pod could use, and how many values are expected."""
    usable = np.zeros(len(column.values), dtype=np.bool_)
    closed = context.nodes.cordoned | maintenance_schedule(context.state, context.now).draining
    usable[column.codes[static_filters(context).feasible & ~closed]] = True
    usable[0] = False
    return siblings_per_value(context, column) * usable, rule.expected or int(np.count_nonzero(usable))


def _pinned(context: PodContext, rule: Balance) -> bool:
    """Whether a volume leaves the pod only one value of the label."""
    return bool(context.pod.volume_claims) and any(
        len(np.unique(context.nodes.domains(rule.label).codes[context.nodes.matching_any(affinity)])) == 1
        for affinity in volume_affinities(context.state, context.pod)
    )
