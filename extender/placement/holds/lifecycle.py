"""Holds: a workload that has waited too long for room reserves the nodes on which it can start soonest."""

from collections.abc import Hashable, Iterator
from functools import cached_property

import numpy as np

from extender.model.actions import Action, DeleteReservation, Pause, RequeueAt, WriteReservation
from extender.model.events import DelayedByLimit
from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.reservation import Kind, Phase, Reservation, ReservationStatus, StatusReason, own_reservation
from extender.model.times import FOREVER, after
from extender.placement.filters.static import refusal_everywhere
from extender.placement.fit.chunks import has_too_many_shapes
from extender.placement.holds.clearing import Surplus, is_being_cleared
from extender.placement.holds.patience import is_patient
from extender.placement.holds.search import Pick, pick_hold
from extender.placement.queries.caches import WorkloadCache
from extender.placement.queries.capacity import room_ever
from extender.placement.queries.likeness import likeness
from extender.placement.queries.limits import allowances_for, allows_backfill, binding_limit, breach_on, opening_for
from extender.placement.queries.ownership import holders
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload, search_inputs
from extender.placement.steps import Steps, unless_outdated
from extender.state.arrays import Rows
from extender.state.cluster import State

NEVER_FITS = (
    "It holds no node, since it would fit on none even once every pod but the services' and daemons' had ended."
)

_STANDING: WorkloadCache[Rows] = WorkloadCache()
"""For a hold that is still to start: the nodes that its workload could use."""
_CROWDED_OUT: WorkloadCache[bool] = WorkloadCache()
"""Set for a workload that could hold no node, although it may fit some day."""


def withdraw_spent_holds(state: State) -> list[DeleteReservation]:
    """Those whose pods have all bound or gone."""
    holds = state.reservations.by_kind[Kind.HOLD]
    return [DeleteReservation(key) for key, hold in holds.items() if not any(holders(state, hold))]


class Holds:
    """Serves one pass, which offers it the workloads by seniority. A hold stays in force until it is picked again."""

    def __init__(self, state: State, now: int) -> None:
        self._state, self._now = state, now
        self._rules = rules_of(state).holds
        self._picked: dict[str, Reservation] = {}
        self._clearing = {
            key: state.unschedulable[hold.pods[0]].priority
            for key, hold in state.reservations.by_kind[Kind.HOLD].items()
            if is_being_cleared(state, hold, now)
        }
        """The holds that wait for their victims, each with its priority. Only a higher priority takes their place."""
        self.surplus = Surplus(state, now)
        for key in self._clearing:
            self.surplus.add(state.reservations.live[key])
        self._hopeless: dict[object, bool] = {}
        """For the kinds of workload that can hold nothing: whether they would never fit."""
        self._limited: dict[Hashable, bool] = {}
        self.never_fitting: dict[str, Workload] = {}
        self._seniors: list[tuple[int, Rows]] = []
        """For each hold with a known start still to come: its priority, and the nodes that its workload could use."""
        self.deferred: dict[str, Workload] = {}
        """The workloads that were owed a hold but have room now or soon, and so take their turn as backfill."""

    def are_all_given(self) -> bool:
        return len(self._picked.keys() & self._state.reservations.live.keys()) >= self._rules.limit

    def note_for(self, workload: Workload) -> str:
        """What to tell its first pod, once it has been considered."""
        if hold := self._picked.get(workload.hold_key):
            return f"Reservation {hold.name} holds room for it."
        return NEVER_FITS if workload.key in self.never_fitting else ""

    def consider(self, workload: Workload) -> Steps[bool]:
        """Give the workload a hold, if it is owed one."""
        state, now = self._state, self._now
        self._picked = {key: hold for key, hold in self._picked.items() if key in state.reservations.live}
        since = workload.unschedulable_since
        if since is None or workload.is_interruptible or len(self._ahead_of(workload)) >= self._rules.limit:
            return False
        if self._state.gangs.hopeless.get(workload.gang) or self._suits_no_node(workload):
            return False
        is_replacement = workload.first.gang is not None and not workload.gang
        if now < since + self._rules.after and not is_replacement:
            yield RequeueAt(since + self._rules.after)
            return False
        alike = (None if workload.gang else likeness(state, workload.first, now)) or workload.key
        hold = old = state.reservations.live.get(workload.hold_key)
        if (earliest := (yield from self._earliest_by_limits(workload, alike, old))) is None:
            return False
        if not (old and old.key in self._clearing):
            if self._is_hopeless(workload, alike):
                return False
            if not workload.gang and workload.first.uid not in state.assumed and self.surplus.take(workload.first):
                self.deferred[workload.key] = workload
                return False
            if workload.first.uid not in state.assumed and not self._stands(workload, old):
                hold = yield from self._pick(workload, alike, old, earliest)
        if hold is None:
            yield Pause()
            return False
        yield from self._install(hold, old)
        if hold.key not in self._clearing:
            self.surplus.add(hold)
        return True

    def has_one_for(self, tenant: str) -> bool:
        return any(self._state.tenants.of(hold.namespace).name == tenant for hold in self._picked.values())

    def withdraw_the_rest(self) -> Iterator[Action]:
        for key in self._state.reservations.by_kind[Kind.HOLD].keys() - self._picked.keys():
            yield DeleteReservation(key)

    def _earliest_by_limits(self, workload: Workload, alike: Hashable, old: Reservation | None) -> Steps[int | None]:
        """None if it waits for a limit. Its team's backfill, which ends by its hold's start, is no such wait."""
        state, now = self._state, self._now
        if old and workload.first.uid not in state.assumed:
            opening = opening_for(state, workload, old, now)
            if now < opening <= (old.status.start or now):
                return opening
            if now < opening and allows_backfill(state, workload):
                yield DelayedByLimit(workload.first)
        if alike not in self._limited:
            self._limited[alike] = binding_limit(state, workload, now) is not None
        return None if self._limited[alike] else now

    def _suits_no_node(self, workload: Workload) -> bool:
        """One that is too large is searched for all the same, so that it is told."""
        verdict = refusal_everywhere(self._state, workload.first, self._now)
        if verdict is None or workload.hold_key in self._clearing:
            return False
        return all(reason.cause is not Cause.TOO_SMALL for reason, _ in verdict.refusals)

    def _is_hopeless(self, workload: Workload, alike: Hashable) -> bool:
        never_fits = self._hopeless.get(alike, self._hopeless.get(workload.equivalence_key))
        if never_fits:
            self.never_fitting[workload.key] = workload
        return never_fits is not None

    def _ahead_of(self, workload: Workload) -> dict[str, Reservation]:
        """The holds whose nodes it cannot take."""
        live = self._state.reservations.live
        clearing = (key for key, priority in self._clearing.items() if priority >= workload.priority)
        return self._picked | {key: live[key] for key in clearing if key in live and key != workload.hold_key}

    def _stands(self, workload: Workload, old: Reservation | None) -> bool:
        """Whether a hold that is still to start was picked in the same circumstances."""
        if old is None or old.status.starts_at <= self._now:
            return False
        usable = _STANDING.find(self._state, workload.key, self._search_inputs(workload))
        if usable is not None:
            self._seniors.append((workload.priority, usable))
        return usable is not None

    @cached_property
    def _prospects(self) -> Hashable:
        """What decides whether a workload could ever fit."""
        return self._state.nodes.version, hash(room_ever(self._state, self._now).tobytes())

    def _search_inputs(self, workload: Workload) -> object:
        return search_inputs(self._state, workload, self._now), tuple(self._ahead_of(workload))

    def _install(self, hold: Reservation, old: Reservation | None) -> Iterator[Action]:
        reservations = self._state.reservations
        self._picked[hold.key] = hold
        self._limited.clear()
        if old is None or old.status != hold.status:
            yield WriteReservation(hold)
            rivals = {key for node in hold.status.nodes for key in reservations.on.get(node, ())}
            for key in (rivals & reservations.by_kind[Kind.HOLD].keys()) - {hold.key}:
                yield DeleteReservation(key)
        if hold.status.start is not None and hold.status.start > self._now:
            yield RequeueAt(hold.status.start)

    def _pick(
        self, workload: Workload, alike: Hashable, old: Reservation | None, earliest: int
    ) -> Steps[Reservation | None]:
        state, nodes, now = self._state, self._state.nodes, self._now
        if has_too_many_shapes(state, workload):
            return None
        yield Pause()
        held = nodes.mask(nodes.find(node for hold in self._ahead_of(workload).values() for node in hold.status.nodes))
        is_too_large = workload.exceeds(nodes.totals(nodes.allocatable * ~held))
        if is_too_large and _CROWDED_OUT.find(state, workload.key, (workload, self._prospects)):
            self._hopeless[workload.equivalence_key] = False
            return None
        began_in = self._search_inputs(workload)
        found = yield from unless_outdated(
            state,
            pick_hold(state, workload, now, earliest, held),
            lambda: workload.is_waiting(state) and workload.first.uid not in state.assumed,
        )
        if found is None:
            return state.reservations.live.get(workload.hold_key)
        pick, usable = found
        if not pick.pod_nodes:
            is_final = pick.never_fits or not len(usable)
            self._hopeless[alike if is_final else workload.equivalence_key] = pick.never_fits
            if pick.never_fits:
                self.never_fitting[workload.key] = workload
            _CROWDED_OUT.put(state, workload.key, (workload, self._prospects), not pick.never_fits)
            return None
        limits, begins = allowances_for(state, workload, now), pick.start or now
        if breach_on(state, limits, pick.pod_nodes, begins, after(begins, workload.run_time(state)), now):
            return None  # by then it would run into a booking of its team
        if pick.start is None:
            hold = self._hold(workload, pick.pod_nodes, None, FOREVER)
            return hold if (yield from is_patient(state, workload, pick.shortfall, now)) else None
        if pick.is_free and self._is_behind_a_senior(workload, pick):
            self.deferred[workload.key] = workload
            return None
        if pick.start > now:
            self._seniors.append((workload.priority, usable))
            _STANDING.put(state, workload.key, began_in, usable)
        was_due = old is not None and old.is_due(now) and pick.start == now
        start = (old.status.start or now) if old and was_due else pick.start
        return self._hold(workload, pick.pod_nodes, start, after(start, workload.run_time(state)))

    def _is_behind_a_senior(self, workload: Workload, pick: Pick) -> bool:
        """One that waits for the same nodes. The workload then takes its turn as backfill.

        Otherwise every old workload would pass every short one. It cannot starve, since the senior's start is known.
        """
        rows = self._state.nodes.find(node for _, node in pick.pod_nodes)
        is_behind = any(
            priority == workload.priority and np.isin(rows, usable, kind="table").all()
            for priority, usable in self._seniors
        )
        return is_behind and workload.run_time(self._state) < FOREVER

    def _hold(self, workload: Workload, pod_nodes: list[tuple[Pod, str]], start: int | None, end: int) -> Reservation:
        phase = Phase.ACTIVE if start is not None and start <= self._now else Phase.BOOKED
        message = "Its start is unknown, since pods in its way state no end." if start is None else "Room is held."
        status = ReservationStatus(phase=phase, start=start, end=end, reason=StatusReason.HELD, message=message)
        return own_reservation(workload.hold_key, Kind.HOLD, pod_nodes, status)
