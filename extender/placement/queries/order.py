"""The order of the queue. Everything that goes through waiting pods takes its order from here."""

from collections.abc import Container

from extender.model.pod import Pod
from extender.model.policy import Backfill
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload
from extender.state.cluster import State

SortKey = tuple[object, ...]


def pod_order(pod: Pod) -> SortKey:
    """By priority, then age. kube-scheduler retries single pods so."""
    return -pod.priority, pod.created, pod.path


def seniority(holds: Container[str], workload: Workload) -> SortKey:
    """Who holds first. A gang is as old as its youngest member. Within one second, a holder stays ahead."""
    is_holding = workload.hold_key in holds
    return -workload.priority, workload.members[-1].created, not is_holding, workload.first.path


def backfill_order(state: State, workload: Workload) -> SortKey:
    """Who gets the room that the holds leave. Ties go by seniority."""
    if rules_of(state).holds.backfill is Backfill.OLDEST:
        return (-workload.priority,)
    return -workload.priority, state.history.estimate(workload.first, workload.run_time(state))
