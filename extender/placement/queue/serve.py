"""Serving the waiting pods and gangs: first those that hold, by seniority, and then the rest as backfill."""

import heapq
from collections.abc import Hashable, Iterable, Iterator
from functools import partial

from extender.model.actions import Action, Pause, RequeueAt
from extender.model.events import RoomShared
from extender.model.pod import Pod
from extender.placement.eviction.reclaim import HeldRoom
from extender.placement.filters.prefilter import prepare
from extender.placement.gangs.lifecycle import start_gang
from extender.placement.gangs.marks import with_their_least_room
from extender.placement.holds.lifecycle import Holds, withdraw_spent_holds
from extender.placement.holds.limits import hold_limits
from extender.placement.queries.gangs import gang_status
from extender.placement.queries.order import SortKey, backfill_order, holds_owed, seniority, sharers
from extender.placement.queries.standings import Standings
from extender.placement.queries.waiting import Waiting, favoured, late_members, waiting_pods
from extender.placement.queries.workload import Workload, single, whole_gang
from extender.placement.queue.fair_queue import in_fair_order
from extender.placement.queue.firm_holds import firm_first, make_firm
from extender.placement.queue.gates import send_scouts
from extender.placement.queue.requeue import Waker
from extender.placement.queue.rivals import lacks_only_room, list_rivals
from extender.placement.queue.shortlists import foremost, might_start, worth_serving
from extender.placement.steps import AT_ONCE, Steps, map_in_steps, sort_in_steps
from extender.placement.timeline.reader import warm_up
from extender.state.cluster import State
from extender.state.contents import WATCH_LAG

_BEHIND = "Another team is ahead of it by fair share."


def serve_the_queue(state: State, now: int) -> Steps[HeldRoom]:
    yield from withdraw_spent_holds(state)
    holds = Holds(state, now)
    waiting = yield from waiting_pods(state)
    of_gangs = yield from _of_gangs(state, now)
    yield from _prepare(state, waiting, of_gangs, now)
    notes: dict[str, str] = {}
    of_gangs = yield from with_their_least_room(state, of_gangs, notes, now)
    yield from hold_limits(state, waiting.by_age + of_gangs, now)
    yield from _Service(state, holds, waiting, of_gangs, notes, now).run()
    if holds.surplus.takers != state.reservations.sharers:
        yield RoomShared(frozenset(holds.surplus.takers))
    if not state.is_simulated:
        yield from send_scouts(state, waiting, now)
    return holds.surplus.held_room


class _Service:
    """Of one pass. `notes` has what to tell the first pods of gangs."""

    def __init__(
        self, state: State, holds: Holds, waiting: Waiting, of_gangs: list[Workload], notes: dict[str, str], now: int
    ) -> None:
        self._state, self._holds, self._notes, self._now = state, holds, notes, now
        self._waiting, self._of_gangs = waiting, of_gangs
        self._seniority = partial(seniority, holds_owed(state))
        """By the holds that the pass began with."""
        samples = [alike[0].workload for alike in waiting.by_form.values()] + of_gangs if state.tenants else []
        namespaces = {workload.first.namespace for workload in samples}
        self._ranks = Standings(state, namespaces, now) if len(namespaces) > 1 else None

    def run(self) -> Iterator[Action]:
        state, holds = self._state, self._holds
        holders = yield from self._give_holds()
        yield from holds.withdraw_the_rest()
        yield from make_firm(state, holders, self._ranks, self._now)

        # The holds have changed, and so may any refusal.
        waker, in_order = Waker(state, self._now, is_contested=self._ranks is not None), list(holders)
        teams: set[str] = set()
        leaders = {each.priority: state.tenants.of(each.first.namespace).name for each in reversed(holders)}
        others = yield from self._worth_serving(waker)
        for holder in holders:
            others.pop(holder.key, None)
        for workload in (yield from self._as_backfill(list(others.values()))):
            if workload.is_waiting(state):
                is_behind = self._is_first_behind_another_team(workload, leaders, teams)
                in_order.append(workload)
                yield from self._attempt(workload, waker, holding=workload.key in holds.deferred, is_behind=is_behind)
        for key in _gangs_to_report_to(state):
            yield from waker.report_to_gang(key, self._notes)
        if state.tenants or state.contest.rivals:
            yield from list_rivals(state, in_order if state.tenants else [], self._now)

    def _give_holds(self) -> Steps[list[Workload]]:
        holders, waker = [], Waker(self._state, self._now)
        for number, workload in enumerate((yield from self._by_seniority())):
            if number % AT_ONCE == 1:
                yield Pause()
            if self._holds.are_all_given():
                break
            if workload.is_waiting(self._state) and (yield from self._holds.consider(workload)):
                holders.append(workload)
                yield from self._attempt(workload, waker, holding=True)
        return holders

    def _by_seniority(self) -> Steps[Iterable[Workload]]:
        state, singles = self._state, self._waiting.by_age
        if self._ranks:
            return (yield from firm_first(state, singles + self._of_gangs, self._ranks, self._holds.has_one_for))
        # Only a holder's place differs from that by age.
        holders = {pod.uid: single(state, pod) for pod in favoured(state)} | {each.key: each for each in sharers(state)}
        few = yield from sort_in_steps([*holders.values(), *self._of_gangs], self._seniority, AT_ONCE)
        return heapq.merge(few, (each for each in singles if each.key not in holders), key=self._seniority)

    def _worth_serving(self, waker: Waker) -> Steps[dict[str, Workload]]:
        state, holds, waiting = self._state, self._holds, self._waiting
        if state.is_simulated:
            singles = list(might_start(state, waiting, self._now))
        else:
            singles = yield from worth_serving(state, waiting, self._now, waker.uninformed)
        if state.tenants:
            singles += foremost(waiting)
        special = (single(state, pod) for pod in favoured(state))
        everyone = (*singles, *special, *holds.deferred.values(), *holds.never_fitting.values(), *self._of_gangs)
        return {each.key: each for each in everyone}

    def _as_backfill(self, workloads: list[Workload]) -> Steps[Iterable[Workload]]:
        key = partial(backfill_order, self._state)
        if ranks := self._ranks:

            def within_a_team(workload: Workload) -> SortKey:
                return ranks.usage_of(workload.first.namespace)[2], *key(workload)

            return (yield from in_fair_order(self._state, workloads, ranks, within_a_team))
        return (yield from sort_in_steps(workloads, lambda each: key(each) + self._seniority(each), AT_ONCE))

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


def _gangs_to_report_to(state: State) -> list[str]:
    """A simulation tells nobody why, and needs only the times at which members' back-offs lapse."""
    waiting = state.gangs.waiting
    if not state.is_simulated:
        return list(waiting)
    backed_off = {uid for uid, attempts in state.attempts.items() if attempts.node_backoffs}
    return [key for key, uids in waiting.items() if not backed_off.isdisjoint(uids)] if backed_off else []


def waiting_workloads(state: State, now: int) -> Steps[list[Workload]]:
    """In no order. Unlike a pass, it keeps no index."""
    singles = [pod for pod in state.unschedulable.values() if not pod.gang and not pod.gated]
    return [single(state, pod) for pod in singles] + (yield from _of_gangs(state, now))


def _of_gangs(state: State, now: int) -> Steps[list[Workload]]:
    """The gangs that need a plan, and the members that come late."""
    workloads = yield from map_in_steps(partial(single, state), late_members(state), AT_ONCE)
    for key in state.gangs.waiting.keys() - state.reservations.live.keys():
        gang = gang_status(state, key)
        is_unplanned = key not in state.reservations.live
        if setback := state.gangs.setback(key, now):
            yield RequeueAt(setback.until)
        elif gang and is_unplanned and not gang.running and (workload := whole_gang(state, gang)):
            workloads.append(workload)
        yield Pause()
    return workloads


def _prepare(state: State, waiting: Waiting, of_gangs: list[Workload], now: int) -> Iterator[Action]:
    """Do in steps what the filters would otherwise do all at once."""
    if (waiting.by_age or of_gangs) and state.reservations.bookings_in:
        yield from warm_up(state, now, state.nodes.find(state.reservations.on))
    members = [state.gangs.members[key][uid] for key, uids in state.gangs.waiting.items() for uid in uids]
    samples = [alike[0].workload.first for alike in waiting.by_form.values()] + members
    for pod in {_tests_of(pod): pod for pod in samples}.values():
        yield from prepare(state, pod, now)
    for pod in [*state.unschedulable.values(), *members] if state.tenants else ():
        if state.is_too_new(pod, now):
            yield RequeueAt(pod.created + WATCH_LAG)


def _tests_of(pod: Pod) -> Hashable:
    stated = pod.annotations
    return stated.constraints, stated.container_constraints, stated.policy, pod.node_requirements
