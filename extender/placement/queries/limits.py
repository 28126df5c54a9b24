"""What a team's limits leave for one piece of work, and which limit keeps it waiting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from extender.model.gang import MAX_SHAPES
from extender.model.pod import Pod
from extender.model.reservation import Assignment, Kind, Reservation
from extender.model.resources import PODS, Resources, resources
from extender.model.team import Limit, LimitHold, Tenant
from extender.model.times import FOREVER, after, format_duration
from extender.placement.queries.caches import StateCache, WorkloadCache, on_nodes, on_records, on_reservations
from extender.placement.queries.gangs import planned_node
from extender.placement.queries.node_requirements import selected, tainted
from extender.placement.queries.ownership import holders, own_bookings
from extender.placement.queries.team_load import Headroom, beyond_bookings, reservations_of, team_load
from extender.placement.queries.workload import Workload, workload_of
from extender.state.arrays import Ints, Mask
from extender.state.charging import fits_in
from extender.state.cluster import State

_HELD: StateCache[str, list[LimitHold]] = StateCache(4096, on_reservations, on_nodes, on_records)
_SHAPES: WorkloadCache[list["Shape"]] = WorkloadCache()
_MANY = 1 << 30


class Allowance(NamedTuple):
    """One limit, over time."""

    tenant: Tenant
    limit: Limit
    pool: Mask
    headroom: Headroom

    def vector(self, amounts: Mapping[str, int]) -> Ints:
        """The amounts of the limit's resources, as a column."""
        return np.array([[amounts.get(name, 0)] for name, _ in self.limit.amounts])

    def left(self, start: int, end: int) -> Ints:
        return self.headroom.least(np.array([start]), end - start)

    def breach(self, amounts: Mapping[str, int], left: Ints) -> "Breach | None":
        """Being over a limit in one resource stops nothing that asks only for others."""
        asked = self.vector(amounts)
        short = np.flatnonzero((asked > left) & (asked > 0))
        if not len(short):
            return None
        name, most = self.limit.amounts[short[0]]
        return Breach(self.tenant, self.limit, name, is_beyond=amounts[name] > most)


class Breach(NamedTuple):
    tenant: Tenant
    limit: Limit
    resource: str
    is_beyond: bool = False
    """Whether the work would pass the limit all by itself."""

    def __str__(self) -> str:
        """What follows the work's name in a message."""
        verb = "asks for more than" if self.is_beyond else "would pass"
        return f"{verb} the limit of {self.limit.describe(self.resource)} of team {self.tenant.name}"


class Shape(NamedTuple):
    """Identical parts of a workload or a booking."""

    number: int
    requests: Mapping[str, int]
    capacity: Ints
    """How many each node would hold if it were empty."""


def limited_tenant(state: State, namespace: str) -> Tenant | None:
    tenant = state.tenants.of(namespace) if state.tenants else None
    return tenant if tenant and tenant.spec.limits else None


def allowances(
    state: State, tenant: Tenant, now: int, without: str = "", held: tuple[LimitHold, ...] = ()
) -> list[Allowance]:
    """`without` is the key of a reservation that does not count."""
    load, number = team_load(state, tenant, now), state.reservations.numbers.get(without)
    return [
        Allowance(tenant, limit, state.nodes.matching(limit.pool), load.headroom(limit, now, number, held))
        for limit in tenant.spec.limits
    ]


def allowances_for(state: State, workload: Workload, now: int) -> list[Allowance]:
    """Empty if no limit can concern it."""
    tenant = limited_tenant(state, workload.first.namespace)
    if tenant is None or borrows(state, workload, now) or is_far_below(state, tenant, workload.requests):
        return []
    # A plan comes before every hold.
    held = () if workload.gang in state.reservations.live else holds_ahead_of(state, tenant, workload)
    return allowances(state, tenant, now, workload.gang, held)


def borrows(state: State, workload: Workload, now: int) -> bool:
    """Whether it can be interrupted wherever it runs. In a booking it cannot."""
    return workload.is_interruptible and not any(own_bookings(state, pod, now) for pod in workload.members)


def is_far_below(state: State, tenant: Tenant, requests: Resources) -> bool:
    """Whether the limits would hold this too, even if every pod ran in every pool for ever. It needs no timeline."""
    if tenant.name in state.contest.limit_holds or any(reservations_of(state, tenant, kind) for kind in Kind):
        return False
    asked, requested = dict(requests), state.node_pods.requested
    return all(
        asked[name] + sum(requested[each][name] for each in tenant.namespaces if each in requested) <= most
        for limit in tenant.spec.limits
        for name, most in limit.amounts
        if name in asked
    )


def holds_ahead_of(state: State, tenant: Tenant, workload: Workload) -> tuple[LimitHold, ...]:
    """A workload that holds nodes holds that much of the limits too, or it might find them spent at its start."""
    holds = {hold.first: hold for hold in _HELD.get(state, tenant.name, lambda: _of_node_holds(state, tenant))}
    if held := state.contest.limit_holds.get(tenant.name):
        holds.setdefault(held.first, held)
    return tuple(
        hold
        for hold in holds.values()
        if hold.seniority < workload.seniority and _is_for_another(state, hold, workload)
    )


def _is_for_another(state: State, hold: LimitHold, workload: Workload) -> bool:
    """Once its workload has nodes, that counts by itself."""
    holder = state.pods.get(hold.first)
    if holder is None or state.node_pods.row_of(holder.uid) is not None or planned_node(state, holder):
        return False
    return holder.uid != workload.first.uid and not (holder.gang and holder.gang == workload.first.gang)


def _of_node_holds(state: State, tenant: Tenant) -> list[LimitHold]:
    found = []
    for hold in reservations_of(state, tenant, Kind.HOLD):
        pod = next(holders(state, hold), None)
        if pod and (workload := workload_of(state, pod)):
            amounts = tuple((limit, _held_in(state, hold, limit)) for limit in tenant.spec.limits)
            start = hold.status.start if allows_backfill(state, workload) else None
            found.append(LimitHold(workload.first.uid, workload.seniority, amounts, start, workload.run_time(state)))
    return found


def allows_backfill(state: State, workload: Workload) -> bool:
    """Whether younger work may use its part of the limits until its start."""
    attempts = state.attempts.get(workload.first.uid)
    return not (attempts and attempts.was_delayed_by_limit)


def opening_for(state: State, workload: Workload, hold: Reservation, now: int) -> int:
    """From when the limits have room for the workload on the nodes that it holds. FOREVER if that is unknown."""
    if not (limits := allowances_for(state, workload, now)) or own_bookings(state, workload.first, now):
        return now
    starts = _changes(limits, now)
    for each in limits:
        asked = each.vector(dict(_held_in(state, hold, each.limit)))
        starts = starts[~_is_short(asked, each.headroom.least(starts, workload.run_time(state)))]
        if not len(starts):
            return FOREVER
    return int(starts[0])


def _held_in(state: State, hold: Reservation, limit: Limit) -> Resources:
    return resources(hold.room_of(in_pool(state, hold.status.assignments, limit)))


def in_pool(state: State, assignments: Iterable[Assignment], limit: Limit) -> list[Assignment]:
    if not limit.pool:
        return list(assignments)
    rows, pool = state.nodes.rows, state.nodes.matching(limit.pool)
    return [each for each in assignments if each.node in rows and pool[rows[each.node]]]


def breach_on(
    state: State, limits: Sequence[Allowance], pod_nodes: list[tuple[Pod, str]], start: int, end: int, now: int
) -> Breach | None:
    """Of these pods on these nodes."""
    on_node: defaultdict[int, list[Pod]] = defaultdict(list)
    for pod, node in pod_nodes if limits else ():
        on_node[state.nodes.rows[node]].append(pod)
    added = {row: beyond_bookings(state, pods, row, now) for row, pods in on_node.items()}
    for each in limits:
        total = sum((amounts for row, amounts in added.items() if each.pool[row]), Counter[str]())
        if breach := each.breach(total, each.left(start, end)):
            return breach
    return breach_by_staying(state, limits, pod_nodes, end, now)


def breach_by_staying(
    state: State, limits: Sequence[Allowance], pod_nodes: list[tuple[Pod, str]], end: int, now: int
) -> Breach | None:
    """Owners may stay past their own `end` until their booking's, with all that it does not name."""
    staying: list[tuple[int, int, Counter[str]]] = []
    for pod, node in pod_nodes if limits else ():
        row = state.nodes.rows[node]
        for booking in own_bookings(state, pod, now):
            spare = state.profiles.at(now)[row].spare.get(booking.key)
            if spare is not None and booking.status.starts_at < end < booking.status.end and fits_in(pod, spare):
                unnamed = Counter({name: amount for name, amount in pod.requests if name not in spare})
                staying.append((booking.status.end, row, unnamed))
                break
    for each, until in product(limits, sorted({until for until, _, _ in staying})):
        total = sum((amounts for last, row, amounts in staying if last >= until and each.pool[row]), Counter[str]())
        if breach := each.breach(total, each.left(end, until)):
            return breach
    return None


def binding_limit(state: State, workload: Workload, now: int) -> Breach | None:
    """The limit that keeps it from starting now, whichever nodes are free."""
    if not (limits := allowances_for(state, workload, now)):
        return None
    end = after(now, workload.run_time(state))
    return sure_breach(shapes_of(state, workload, now), limits, [each.left(now, end) for each in limits])


def sure_breach(shapes: Sequence[Shape], limits: Sequence[Allowance], lefts: Sequence[Ints]) -> Breach | None:
    for each, left in zip(limits, lefts, strict=True):
        if breach := each.breach(_confined(shapes, each.pool), left):
            return breach
    if not is_blocked(shapes, limits, lefts)[0]:
        return None
    # Each pool alone could be avoided, but not all.
    asked = sum((_times(shape, shape.number) for shape in shapes), Counter[str]())
    usable = np.logical_or.reduce([shape.capacity > 0 for shape in shapes])
    breaches = (each.breach(asked, left) for each, left in zip(limits, lefts, strict=True) if each.pool[usable].any())
    return next((breach._replace(is_beyond=False) for breach in breaches if breach), None)


def is_blocked(shapes: Sequence[Shape], limits: Sequence[Allowance], lefts: Sequence[Ints]) -> Mask:
    """For each column of what is left: whether no choice of nodes could keep within the limits."""
    blocked = np.zeros(lefts[0].shape[1], dtype=np.bool_)
    for each, left in zip(limits, lefts, strict=True):
        blocked |= _is_short(each.vector(_confined(shapes, each.pool)), left)
    pools = [(each, left) for each, left in zip(limits, lefts, strict=True) if each.limit.pool]
    for shape in shapes if len(pools) > 1 else ():
        most = shape.capacity[~np.logical_or.reduce([each.pool for each, _ in pools])].sum()
        for each, left in pools:
            most = most + np.minimum(copies_within(left, each.vector(shape.requests)), shape.capacity[each.pool].sum())
        blocked |= most < min(shape.number, shape.capacity.sum())
    return blocked


def open_starts(shapes: Sequence[Shape], limits: Sequence[Allowance], earliest: int, duration: int) -> Ints:
    """The times from which the limits may hold a run. Between two changes, a later start never has more."""
    starts = _changes(limits, earliest)
    return starts[~is_blocked(shapes, limits, [each.headroom.least(starts, duration) for each in limits])]


def _changes(limits: Sequence[Allowance], earliest: int) -> Ints:
    return np.unique(np.concatenate([each.headroom.times for each in limits]).clip(earliest))


def _is_short(asked: Ints, left: Ints) -> Mask:
    return np.asarray(((asked > left) & (asked > 0)).any(axis=0))


def copies_within(left: Ints, asked: Ints) -> Ints:
    return np.where(asked > 0, left.clip(0) // asked.clip(1), _MANY).min(axis=0)


def _confined(shapes: Sequence[Shape], pool: Mask) -> Counter[str]:
    """What must lie in the pool, since the nodes outside it could not hold it."""
    total: Counter[str] = Counter()
    for shape in shapes:
        inside, outside = int(shape.capacity[pool].sum()), int(shape.capacity[~pool].sum())
        total += _times(shape, max(shape.number - outside, 0) if inside else 0)
    return total


def _times(shape: Shape, number: int) -> Counter[str]:
    return Counter({name: amount * number for name, amount in shape.requests.items()})


def shapes_of(state: State, workload: Workload, now: int) -> list[Shape]:
    """Without the members that a due booking has room for."""
    shapes = _SHAPES.get(state, workload.key, (workload, on_nodes(state)), lambda: _shapes(state, workload))
    if not own_bookings(state, workload.first, now):
        return shapes
    booked = (int(booked_places(state, workload.first, each.requests, now).sum()) for each in shapes)
    return [each._replace(number=max(each.number - places, 0)) for each, places in zip(shapes, booked, strict=True)]


def booked_places(state: State, owner: Pod, requests: Mapping[str, int], now: int) -> Ints:
    """For each node, how many such requests the owner's due bookings have room for."""
    places = np.zeros(len(state.nodes), dtype=np.int64)
    for booking in filter(lambda booking: booking.is_due(now), own_bookings(state, owner, now)):
        for row in state.nodes.find(booking.status.nodes).tolist():
            spare = state.profiles.at(now)[row].spare[booking.key]
            named = (spare[name] // amount for name, amount in requests.items() if name in spare and name != PODS)
            places[row] += min(named, default=0)
    return places


def _shapes(state: State, workload: Workload) -> list[Shape]:
    nodes, found = state.nodes, []
    counts = Counter((pod.requests, pod.node_requirements) for pod in workload.members if not pod.is_interruptible)
    for (requests, requirements), number in counts.most_common(MAX_SHAPES):
        resource_rows, amounts = nodes.vector(requests)
        suits = selected(nodes, requirements) & ~tainted(nodes, requirements)
        found.append(Shape(number, dict(requests), (nodes.allocatable[resource_rows] // amounts).min(axis=0) * suits))
    return found


def too_long(state: State, pod: Pod) -> str:
    """What follows the pod's name in a message, if it states a longer duration than its team may have."""
    longest = state.durations.exceeded(pod) if state.tenants else None
    if longest is None:
        return ""
    tenant = state.tenants.of(pod.namespace)
    return f"states a longer duration than the limit of {format_duration(longest)} of team {tenant.name}"


def booked_room(state: State, booking: Reservation, assignments: Iterable[Assignment]) -> Counter[str]:
    """What these slots of a booking take, whole nodes too."""
    nodes, total = state.nodes, Counter[str]()
    for each in assignments:
        if booking.slots[each.slot].whole_node and (row := nodes.rows.get(each.node)) is not None:
            total += nodes.by_resource(nodes.allocatable[:, row] - nodes.exempt[:, row])
        else:
            total += booking.room_of([each])
    return total
