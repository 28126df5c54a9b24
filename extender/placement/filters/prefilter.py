"""Testing a pod's constraints on every value ahead of time, in steps, when doing it in a verb would take too long."""

from collections.abc import Iterable, Iterator
from itertools import chain

from extender.model.actions import Action, Pause
from extender.model.constraints import Constraint
from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.model.selectors import Requirement
from extender.placement.filters.static import is_judged, static_filters
from extender.placement.framework import pod_context
from extender.placement.queries.policy import rules_of, spec_error
from extender.state.cluster import State

PREPARING = Reason(Cause.PREPARING, "node(s) were still being tested against the pod's constraints")
_AT_ONCE = 3000
"""Values that may be tested in one go. A plain test takes a few microseconds on each."""
_COLUMN_COST = 0.1
"""Of reading a node's value, as a share of one test."""
_PLAIN_PATTERN = 50
"""A pattern takes about one test more for each this much of its size."""


def needs_preparing(state: State, pod: Pod, now: int) -> bool:
    if spec_error(state, pod) or (_constraints(state, pod) and is_judged(pod_context(state, pod, now))):
        return False
    nodes = state.nodes
    backlog = len(_unread_keys(state, pod)) * len(nodes) * _COLUMN_COST
    for constraint in _constraints(state, pod):
        if backlog <= _AT_ONCE:
            backlog += nodes.attribute(constraint.key).untested(constraint) * _cost(constraint)
    return backlog > _AT_ONCE


def prepare(state: State, pod: Pod, now: int) -> Iterator[Action]:
    """It ends by judging the pod, since the results of single tests are soon pushed out by other pods' tests."""
    if spec_error(state, pod) or is_judged(pod_context(state, pod, now)):
        return
    for key in _unread_keys(state, pod):
        state.nodes.attribute(key)
        yield Pause()
    for constraint in _constraints(state, pod):
        while state.nodes.attribute(constraint.key).untested(constraint):
            state.nodes.attribute(constraint.key).test(
                constraint, constraint.accepts, _AT_ONCE // 10 // _cost(constraint)
            )
            yield Pause()
    if not spec_error(state, pod):
        static_filters(pod_context(state, pod, now))


def _cost(constraint: Constraint) -> int:
    return 1 + constraint.pattern_size // _PLAIN_PATTERN


def _unread_keys(state: State, pod: Pod) -> set[str]:
    rules: Iterable[Constraint | Requirement] = chain(
        _constraints(state, pod), pod.node_requirements.selector, *(pod.node_requirements.affinity or ())
    )
    return state.nodes.unread({rule.key for rule in rules})


def _constraints(state: State, pod: Pod) -> tuple[Constraint, ...]:
    annotations = pod.annotations
    of_containers = (constraint for _, constraint in annotations.container_constraints)
    return (*rules_of(state, annotations.policy).constraints, *annotations.constraints, *of_containers)
