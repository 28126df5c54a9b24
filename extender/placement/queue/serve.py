"""Serving the waiting pods and gangs: first those that hold, by seniority, and then the rest as backfill."""

from collections.abc import Iterator
from functools import partial

from extender.model.actions import Action, Pause, RequeueAt
from extender.placement.eviction.reclaim import HeldRoom
from extender.placement.filters.prefilter import prepare
from extender.placement.filters.teams import WATCH_LAG, is_too_new
from extender.placement.gangs.lifecycle import start_gang
from extender.placement.gangs.marks import with_their_least_room
from extender.placement.holds.lifecycle import Holds, withdraw_spent_holds
from extender.placement.holds.limits import hold_limits
from extender.placement.queries.gangs import gang_status, waiting_singly
from extender.placement.queries.order import backfill_order, seniority
from extender.placement.queries.workload import Workload, single, whole_gang
from extender.placement.queue.requeue import Waker
from extender.placement.steps import AT_ONCE, Steps, map_in_steps, sort_in_steps
from extender.placement.timeline.reader import warm_up
from extender.state.cluster import State


def serve_the_queue(state: State, now: int) -> Steps[HeldRoom]:
    yield from withdraw_spent_holds(state)
    holds = Holds(state, now)
    workloads = yield from _waiting_workloads(state, now)
    yield from _prepare(state, workloads, now)
    notes: dict[str, str] = {}
    workloads = yield from with_their_least_room(state, workloads, notes, now)

    yield from hold_limits(state, workloads, now)

    def attempt(workload: Workload, waker: Waker, *, holding: bool) -> Iterator[Action]:
        note = holds.note_for(workload)
        if workload.gang:
            note = (yield from start_gang(state, workload, now)).note or note
            if note:
                notes[workload.first.uid] = note
            yield Pause()
        else:
            yield from waker.requeue_or_report(workload.first, note, holding=holding)

    others, waker = [], Waker(state, now)
    for number, workload in enumerate((yield from sort_in_steps(workloads, partial(seniority, state), AT_ONCE))):
        if number % AT_ONCE == 1:
            yield Pause()
        if workload.is_waiting(state) and (yield from holds.consider(workload)):
            yield from attempt(workload, waker, holding=True)
        else:
            others.append(workload)
    yield from holds.withdraw_the_rest()
    waker = Waker(state, now)  # the holds have changed, and so may any refusal
    for workload in (yield from sort_in_steps(others, partial(backfill_order, state), AT_ONCE)):
        if workload.is_waiting(state):
            yield from attempt(workload, waker, holding=workload.key in holds.deferred)
    for key in {pod.gang.key for pod in state.unschedulable.values() if pod.gang}:
        yield from waker.report_to_gang(key, notes)
    return holds.surplus.held_room


def _waiting_workloads(state: State, now: int) -> Steps[list[Workload]]:
    workloads = yield from map_in_steps(partial(single, state), waiting_singly(state), AT_ONCE)
    for key in state.gangs.waiting.keys() - state.reservations.live.keys():
        gang = gang_status(state, key)
        is_unplanned = key not in state.reservations.live
        if setback := state.gangs.setback(key, now):
            yield RequeueAt(setback.until)
        elif gang and is_unplanned and not gang.running and (workload := whole_gang(state, gang)):
            workloads.append(workload)
        yield Pause()
    return workloads


def _prepare(state: State, workloads: list[Workload], now: int) -> Iterator[Action]:
    """Do in steps what the filters would otherwise do all at once."""
    if workloads and state.reservations.bookings_in:
        yield from warm_up(state, now, state.nodes.find(state.reservations.on))
    waiting = (*state.unschedulable.values(), *(workload.first for workload in workloads if workload.gang))
    unlike = {(pod.annotations, pod.node_requirements): pod for pod in waiting if not pod.annotations.error}
    for pod in unlike.values():
        yield from prepare(state, pod)
    for pod in waiting if state.tenants else ():
        if is_too_new(state, pod, now):
            yield RequeueAt(pod.created + WATCH_LAG)
