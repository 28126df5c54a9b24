"""Serving the waiting pods and gangs: first those that hold, by seniority, and then the rest as backfill."""

from collections.abc import Iterator
from functools import partial

from extender.model.actions import Action, Pause
from extender.model.pod import Pod
from extender.model.policy import Backfill
from extender.placement.eviction.reclaim import HeldRoom
from extender.placement.filters.prefilter import prepare
from extender.placement.gangs.lifecycle import start_gang
from extender.placement.holds.lifecycle import Holds
from extender.placement.queries.gangs import GangStatus, gang_status, members_to_start, waiting_singly
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload
from extender.placement.queue.requeue import Waker
from extender.placement.steps import AT_ONCE, Steps, map_in_steps, sort_in_steps
from extender.placement.timeline.reader import warm_up
from extender.state.cluster import State


def serve_the_queue(state: State, now: int) -> Steps[HeldRoom]:
    holds, waker = Holds(state, now), Waker(state, now)
    workloads = yield from _workloads(state)
    if workloads and state.reservations.bookings_in:
        yield from warm_up(state, now, state.nodes.find(state.reservations.on))
    waiting = (*state.unschedulable.values(), *(workload.first for workload in workloads if workload.gang))
    unlike = {(pod.annotations, pod.node_requirements): pod for pod in waiting if not pod.annotations.error}
    for pod in unlike.values():
        yield from prepare(state, pod)
    others = []
    by_seniority = yield from sort_in_steps(workloads, lambda workload: workload.seniority(state), AT_ONCE)
    for number, workload in enumerate(by_seniority):
        if number % AT_ONCE == 1:
            yield Pause()
        if workload.is_waiting(state) and (yield from holds.consider(workload)):
            yield from _try(state, workload, waker, holds, now, holding=True)
        else:
            others.append(workload)
    yield from holds.withdraw_the_rest()
    if rules_of(state).holds.backfill is Backfill.SHORTEST:
        others = yield from sort_in_steps(others, partial(_shortest_first, state), AT_ONCE)
    waker = Waker(state, now)
    for workload in others:
        if workload.is_waiting(state):
            yield from _try(state, workload, waker, holds, now, holding=workload.first.uid in holds.deferred)
    for key in {pod.gang.key for pod in state.unschedulable.values() if pod.gang}:
        yield from waker.report_to_gang(key, holds.notes)
    return holds.surplus.held_room


def _shortest_first(state: State, workload: Workload) -> tuple[int, float]:
    return -workload.priority, state.history.estimate(workload.first, workload.run_time(state))


def _workloads(state: State) -> Steps[list[Workload]]:
    workloads = yield from map_in_steps(partial(_alone, state), waiting_singly(state), AT_ONCE)
    for key in state.gangs.waiting.keys() - state.reservations.live.keys():
        gang = gang_status(state, key)
        if (
            gang
            and not gang.running
            and key not in state.reservations.live
            and (workload := _workload(state, gang)).members
        ):
            workloads.append(workload)
        yield Pause()
    return workloads


def _alone(state: State, pod: Pod) -> Workload:
    """Kept between passes, since thousands may wait. The workload keeps its pod alive, so the id stays that pod's."""
    attempts = state.attempts.get(pod.uid)
    return attempts.memo.get(id(pod), lambda: Workload((pod,))) if attempts else Workload((pod,))


def _workload(state: State, gang: GangStatus) -> Workload:
    return state.gangs.memos[gang.key].get(
        ("party", state.records_version), lambda: Workload(members_to_start(state, gang), gang.key)
    )


def _try(state: State, workload: Workload, waker: Waker, holds: Holds, now: int, *, holding: bool) -> Iterator[Action]:
    if not workload.gang:
        yield from waker.requeue_or_report(workload.first, holds.notes.get(workload.first.uid, ""), holding=holding)
        return
    outcome = yield from start_gang(state, workload, now)
    if outcome.note:
        holds.notes[workload.first.uid] = outcome.note
    yield Pause()
