"""Holds on a team's limit, so that its own small pods cannot starve a large one."""

import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from extender.model.actions import Action, Pause, RequeueAt
from extender.model.events import DelayedByLimit, LimitHeld
from extender.model.reasons import Cause
from extender.model.reservation import Kind
from extender.model.team import LimitHold
from extender.model.times import FOREVER
from extender.placement.framework import pod_context
from extender.placement.holds.patience import is_patient
from extender.placement.holds.search import shortfall
from extender.placement.queries.limits import (
    Allowance,
    allowances_for,
    allows_backfill,
    binding_limit,
    booked_room,
    in_pool,
    is_blocked,
    limited_tenant,
    open_starts,
    shapes_of,
    too_long,
)
from extender.placement.queries.policy import rules_of
from extender.placement.queries.team_load import reservations_of, rows_of_tenant
from extender.placement.queries.workload import Workload
from extender.placement.stack import filter_ignoring_capacity
from extender.placement.steps import Steps
from extender.state.arrays import Ints
from extender.state.cluster import State

_NO_PROGRESS = sys.float_info.max
"""A shortfall on which any hold on nodes improves."""


def hold_limits(state: State, workloads: list[Workload], now: int) -> Iterator[Action]:
    """In each team, the oldest workload that waits for a limit holds it, and goes on doing so until it has nodes."""
    queues: defaultdict[str, list[Workload]] = defaultdict(list)
    for workload in workloads if state.tenants and rules_of(state).holds.limit else ():
        if tenant := limited_tenant(state, workload.first.namespace):
            queues[tenant.name].append(workload)
    for name in sorted(queues.keys() | state.contest.limit_holds.keys()):
        hold = yield from _first_hold(state, sorted(queues[name], key=attrgetter("seniority")), name, now)
        if hold != state.contest.limit_holds.get(name):
            yield LimitHeld(name, hold)


def _first_hold(state: State, queue: list[Workload], tenant: str, now: int) -> Steps[LimitHold | None]:
    last, passed = state.contest.limit_holds.get(tenant), set[Hashable]()
    for workload in queue:
        is_holder = last is not None and last.first == workload.first.uid
        if (workload.equivalence_key in passed and not is_holder) or not _may_hold(state, workload):
            continue
        if now < (due := (workload.unschedulable_since or now) + rules_of(state).holds.after):
            yield RequeueAt(due)
            continue
        passed.add(workload.equivalence_key)
        if (is_holder or binding_limit(state, workload, now)) and (hold := (yield from _hold(state, workload, now))):
            return (yield from _with_its_due(state, workload, hold, last.due if last and is_holder else None, now))
        yield Pause()
    return None


def _with_its_due(state: State, workload: Workload, hold: LimitHold, due: int | None, now: int) -> Steps[LimitHold]:
    """Backfill that overruns could put its start off for ever, a little at a time."""
    if due is None and hold.start is not None:
        due = hold.start or now
    if due is not None and due < now and hold.start != 0 and allows_backfill(state, workload):
        yield DelayedByLimit(workload.first)
    return replace(hold, due=due, start=hold.start if allows_backfill(state, workload) else None)


def _may_hold(state: State, workload: Workload) -> bool:
    is_hopeless = bool(state.gangs.hopeless.get(workload.gang))
    is_placed = workload.first.uid in state.assumed
    return workload.is_waiting(state) and not (workload.is_interruptible or is_hopeless or is_placed)


def _hold(state: State, workload: Workload, now: int) -> Steps[LimitHold | None]:
    verdict = filter_ignoring_capacity(pod_context(state, workload.first, now))
    is_limited = any(reason.cause is Cause.LIMIT for reason, _ in verdict.refusals)
    limits = allowances_for(state, workload, now)
    if not limits or too_long(state, workload.first) or not (is_limited or verdict.feasible.any()):
        return None
    shapes, run_time = shapes_of(state, workload, now), workload.run_time(state)
    if is_blocked(shapes, limits, [_left_ever(state, each) for each in limits])[0]:
        return None
    usable = np.logical_or.reduce([shape.capacity > 0 for shape in shapes])
    amounts = tuple((each.limit, workload.requests) for each in limits if each.pool[usable].any())
    if len(starts := open_starts(shapes, limits, now, run_time)):
        start: int | None = int(starts[0]) if starts[0] > now else 0
        # It now waits for nodes, and with no hold on any, nothing says that it will ever have them.
        is_adrift = not start and workload.hold_key not in state.reservations.live
        if is_adrift and not (yield from is_patient(state, workload, _NO_PROGRESS, now)):
            return None
    elif (yield from is_patient(state, workload, _shortfall(limits, workload, now), now)):
        start = None
    else:
        return None
    return LimitHold(workload.first.uid, workload.seniority, amounts, start, run_time)


def _left_ever(state: State, allowance: Allowance) -> Ints:
    """Beside the team's services, daemons and bookings that never end."""
    tenant, kept = allowance.tenant, Counter[str]()
    endless = [each for each in reservations_of(state, tenant, Kind.BOOKING) if each.status.end >= FOREVER]
    for booking in endless:
        kept += booked_room(state, booking, in_pool(state, booking.status.assignments, allowance.limit))
    rows = rows_of_tenant(state, tenant)
    for row in rows[allowance.pool[rows] & state.nodes.lasting[:, rows].any(axis=0)].tolist():
        for pod in state.node_pods.on(row):
            if pod.never_ends and pod.namespace in tenant.namespaces and not any(each.selects(pod) for each in endless):
                kept.update(dict(pod.requests))
    return allowance.vector(dict(allowance.limit.amounts)) - allowance.vector(kept)


def _shortfall(limits: list[Allowance], workload: Workload, now: int) -> float:
    asked = dict(workload.requests)
    return sum(float(shortfall(each.vector(asked), each.left(now, now + 1))[0]) for each in limits)
