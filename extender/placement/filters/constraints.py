"""Filters for the constraints of a policy, a pod and its containers."""

from collections.abc import Iterator

import numpy as np

from extender.model.constraints import DISTINCT, Constraint
from extender.model.errors import quoted
from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal
from extender.state.arrays import Ints, Mask
from extender.state.column import Column


def refuse_by_constraints(context: PodContext, _: Mask) -> Iterator[Refusal]:
    for whose, constraint in _own(context):
        yield _refuse_by_value(context, whose, constraint)


def refuse_by_container_constraints(context: PodContext, _: Mask) -> Iterator[Refusal]:
    for whose, constraint in _containers(context):
        yield _refuse_by_value(context, whose, constraint)


def refuse_beside_siblings(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """The part of `distinct_hosts` and `distinct_property` that changes as siblings come and go."""
    for whose, constraint in distinctions(context):
        column = context.nodes.attribute(constraint.key)
        crowded = siblings_per_value(context, column) >= int(constraint.value)
        text = f"node(s) had no place for another sibling under {whose} constraint {quoted(str(constraint))}"
        yield Refusal(Reason(Cause.CONSTRAINT, text), crowded[column.codes])


def distinctions(context: PodContext) -> list[tuple[str, Constraint]]:
    return [(whose, rule) for whose, rule in (*_own(context), *_containers(context)) if rule.operator == DISTINCT]


def _refuse_by_value(context: PodContext, whose: str, constraint: Constraint) -> Refusal:
    reason = Reason(Cause.CONSTRAINT, f"node(s) didn't meet {whose} constraint {quoted(str(constraint))}")
    return Refusal(reason, ~context.nodes.attribute(constraint.key).where(constraint, constraint.accepts))


def _own(context: PodContext) -> Iterator[tuple[str, Constraint]]:
    yield from (("the policy's", constraint) for constraint in context.rules.constraints)
    yield from (("the pod's", constraint) for constraint in context.pod.annotations.constraints)


def _containers(context: PodContext) -> Iterator[tuple[str, Constraint]]:
    yield from (
        (f"container {name}'s", constraint) for name, constraint in context.pod.annotations.container_constraints
    )


def siblings_per_value(context: PodContext, column: Column[str]) -> Ints:
    """How many siblings run under each of the column's codes. Those on nodes without a value are not counted."""
    siblings, group = context.state.node_pods.siblings, context.pod.sibling_group
    counts = np.bincount(column.codes[siblings.rows(group)], siblings.counts(group), minlength=len(column.values))
    counts[0] = 0
    return counts.astype(np.int64)
