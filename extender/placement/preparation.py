"""Testing a pod's constraints on every value ahead of time, in slices, when doing it in a verb would take too long."""

from collections.abc import Iterator

from extender.model.actions import Action, Pause
from extender.model.constraints import Constraint
from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.placement.ask import rules_of
from extender.state.cluster import State

PREPARING = Reason(Cause.PREPARING, "node(s) were still being tested against the pod's constraints")
_AT_ONCE = 3000
"""Values that may be tested in one go. A slow pattern takes about 10 microseconds on each."""
_COLUMN_COST = 0.2
"""Of reading a node's value, as a share of one test."""


def needs_preparing(state: State, pod: Pod) -> bool:
    nodes, backlog = state.nodes, 0.0
    for constraint in _constraints(state, pod):
        if not nodes.has_attribute(constraint.key):
            backlog += len(nodes) * _COLUMN_COST
        if backlog <= _AT_ONCE:
            backlog += nodes.attribute(constraint.key).untested(constraint)
    return backlog > _AT_ONCE


def prepare(state: State, pod: Pod) -> Iterator[Action]:
    for constraint in _constraints(state, pod):
        while state.nodes.attribute(constraint.key).untested(constraint):
            state.nodes.attribute(constraint.key).test(constraint, constraint.accepts, _AT_ONCE // 10)
            yield Pause()


def _constraints(state: State, pod: Pod) -> tuple[Constraint, ...]:
    wishes = pod.wishes
    of_containers = (constraint for _, constraint in wishes.container_constraints)
    return (*rules_of(state, wishes.policy).constraints, *wishes.constraints, *of_containers)
