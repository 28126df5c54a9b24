"""Serving the waiting pods and gangs: first those that hold, by seniority, and then the rest as backfill."""

from collections.abc import Iterable, Iterator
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
from extender.placement.queries.standings import Standings
from extender.placement.queries.workload import Workload, single, whole_gang
from extender.placement.queue.fair_queue import in_fair_order
from extender.placement.queue.requeue import Waker
from extender.placement.queue.rivals import lacks_only_room, list_rivals
from extender.placement.steps import AT_ONCE, Steps, map_in_steps, sort_in_steps
from extender.placement.timeline.reader import warm_up
from extender.state.cluster import State

_BEHIND = "Another team is ahead of it by fair share."


def serve_the_queue(state: State, now: int) -> Steps[HeldRoom]:
    yield from withdraw_spent_holds(state)
    holds = Holds(state, now)
    workloads = yield from waiting_workloads(state, now)
    yield from _prepare(state, workloads, now)
    notes: dict[str, str] = {}
    workloads = yield from with_their_least_room(state, workloads, notes, now)
    yield from hold_limits(state, workloads, now)
    yield from _Service(state, holds, workloads, notes, now).run()
    return holds.surplus.held_room


class _Service:
    """Of one pass. `notes` has what to tell the first pods of gangs."""

    def __init__(self, state: State, holds: Holds, workloads: list[Workload], notes: dict[str, str], now: int) -> None:
        self._state, self._holds, self._workloads, self._notes, self._now = state, holds, workloads, notes, now
        namespaces = {workload.first.namespace for workload in workloads} if state.tenants else set()
        self._ranks = Standings(state, namespaces, now) if len(namespaces) > 1 else None

    def run(self) -> Iterator[Action]:
        state, holds = self._state, self._holds
        holders, others, waker = [], [], Waker(state, self._now)
        for number, workload in enumerate((yield from self._by_seniority())):
            if number % AT_ONCE == 1:
                yield Pause()
            if workload.is_waiting(state) and (yield from holds.consider(workload)):
                holders.append(workload)
                yield from self._attempt(workload, waker, holding=True)
            else:
                others.append(workload)
        yield from holds.withdraw_the_rest()

        # The holds have changed, and so may any refusal.
        waker, in_order = Waker(state, self._now, is_contested=self._ranks is not None), holders
        teams: set[str] = set()
        leaders = {each.priority: state.tenants.of(each.first.namespace).name for each in reversed(holders)}
        for workload in (yield from self._as_backfill(others)):
            if workload.is_waiting(state):
                is_behind = self._is_first_behind_another_team(workload, leaders, teams)
                in_order.append(workload)
                yield from self._attempt(workload, waker, holding=workload.key in holds.deferred, is_behind=is_behind)
        for key in {pod.gang.key for pod in state.unschedulable.values() if pod.gang}:
            yield from waker.report_to_gang(key, self._notes)
        if state.tenants or state.contest.rivals:
            yield from list_rivals(state, in_order if state.tenants else [], self._now)

    def _by_seniority(self) -> Steps[Iterable[Workload]]:
        state, key = self._state, partial(seniority, self._state)
        if self._ranks is None:
            return (yield from sort_in_steps(self._workloads, key, AT_ONCE))
        return (yield from in_fair_order(state, self._workloads, self._ranks, lambda _: (), self._holds.has_one_for))

    def _as_backfill(self, workloads: list[Workload]) -> Steps[Iterable[Workload]]:
        key = partial(backfill_order, self._state)
        if self._ranks is None:
            return (yield from sort_in_steps(workloads, key, AT_ONCE))
        return (yield from in_fair_order(self._state, workloads, self._ranks, key))

    def _is_first_behind_another_team(self, workload: Workload, leaders: dict[int, str], seen: set[str]) -> bool:
        """Only a team's first workload is told, since the order changes often and a flood has thousands.

        `leaders` has the team that is first at each priority.
        """
        if self._ranks is None or (tenant := self._ranks.usage_of(workload.first.namespace)[0]).name in seen:
            return False
        seen.add(tenant.name)
        competes = lacks_only_room(self._state, workload, self._now)
        return competes and leaders.setdefault(workload.priority, tenant.name) != tenant.name

    def _attempt(self, workload: Workload, waker: Waker, *, holding: bool, is_behind: bool = False) -> Iterator[Action]:
        state, note = self._state, self._holds.note_for(workload)
        if is_behind and not note:
            note = _BEHIND
        if workload.gang:
            note = (yield from start_gang(state, workload, self._now)).note or note
            if note:
                self._notes[workload.first.uid] = note
            yield Pause()
        else:
            yield from waker.requeue_or_report(workload.first, note, holding=holding)
        if self._ranks and (workload.first.uid in state.assumed or workload.gang in state.reservations.live):
            self._ranks.count(workload)


def waiting_workloads(state: State, now: int) -> Steps[list[Workload]]:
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
