"""The order of the queue. Everything that goes through waiting pods takes its order from here."""

from collections.abc import Container

from extender.model.pod import Pod
from extender.model.policy import Backfill
from extender.model.reservation import Kind
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload, single
from extender.state.cluster import State

SortKey = tuple[object, ...]


def pod_order(pod: Pod) -> SortKey:
    """By priority, then age. kube-scheduler retries single pods so."""
    return -pod.priority, pod.created, pod.path


def sharers(state: State) -> list[Workload]:
    """Those that the last pass gave a part of another's held room."""
    return [single(state, state.unschedulable[uid]) for uid in state.reservations.sharers if uid in state.unschedulable]


def holds_owed(state: State) -> set[str]:
    """The holds, and those that sharers go without. If a sharer lost its place, pods of one age would trade a hold."""
    return {*state.reservations.by_kind[Kind.HOLD], *(each.hold_key for each in sharers(state))}


def seniority(holds: Container[str], workload: Workload) -> SortKey:
    """Who holds first. A gang is as old as its youngest member. Within one second, a holder stays ahead."""
    is_holding = workload.hold_key in holds
    return -workload.priority, workload.members[-1].created, not is_holding, workload.first.path


def backfill_order(state: State, workload: Workload) -> SortKey:
    """Who gets the room that the holds leave. Ties go by seniority."""
    if rules_of(state).holds.backfill is Backfill.OLDEST:
        return (-workload.priority,)
    return -workload.priority, state.history.estimate(workload.first, workload.run_time(state))
