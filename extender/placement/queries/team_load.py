"""What a team has, and is promised, over time: its pods, its bookings and its gangs' plans, each counted once."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase, Reservation
from extender.model.team import MAX_LIMITS, Limit, LimitHold, Tenant
from extender.model.times import FOREVER, after
from extender.placement.queries.caches import StateCache, on_nodes, on_profiles, on_records, on_reservations
from extender.state.arrays import Ints, Rows
from extender.state.charging import fits_in
from extender.state.cluster import State
from extender.state.nodes import Nodes
from extender.state.pod_ends import STAYS, PodEnd, Step
from extender.state.profile import AMOUNTS, ROW, TAG, TIME, NodeProfile

_NO_NODE = -1
_NO_RESERVATION = -1
_LOADS: StateCache[str, "TeamLoad"] = StateCache(4096, on_profiles, on_reservations, on_nodes, on_records)
_ON_NODES: StateCache[int, tuple[NodeProfile, dict[str, bytes]]] = StateCache(1 << 16, on_nodes)
"""By row: the steps of each namespace there, with the profile that they were made from."""


class Headroom:
    """What one limit has left, as a step function. It is negative where the team is over the limit."""

    def __init__(self, limit: Limit, times: Ints, changes: Ints) -> None:
        """`changes` has the limit's resources by `times`, of which the least must be the present."""
        order = times.argsort(kind="stable")
        times, loads = times[order], changes[:, order].cumsum(axis=1)
        last_at_its_time = np.append(times[1:] != times[:-1], True)
        self.times = times[last_at_its_time]
        self._left = np.array([[amount] for _, amount in limit.amounts]) - loads[:, last_at_its_time]

    def least(self, starts: Ints, duration: int) -> Ints:
        """Over a run from each of the starts, as resources by starts."""
        first = (self.times.searchsorted(starts, side="right") - 1).clip(0)
        bounds = np.empty(2 * len(starts), dtype=np.int64)
        bounds[::2] = first
        bounds[1::2] = np.maximum(self.times.searchsorted(np.minimum(starts + duration, FOREVER)), first + 1)
        padded = np.concatenate([self._left, self._left[:, :1]], axis=1)
        return np.minimum.reduceat(padded, bounds, axis=1)[:, ::2]


class TeamLoad:
    """The steps have the fields of a profile's. TAG is the number of the reservation that a step belongs to."""

    def __init__(self, nodes: Nodes, steps: Ints) -> None:
        self._nodes, self._steps = nodes, steps
        self._headrooms: dict[Hashable, Headroom] = {}

    def headroom(
        self, limit: Limit, now: int, without: int | None = None, held: tuple[LimitHold, ...] = ()
    ) -> Headroom:
        """`without` is the number of a reservation that does not count."""
        key = limit, now, without, held
        if key not in self._headrooms:
            if len(self._headrooms) > 4 * MAX_LIMITS:
                self._headrooms.clear()
            self._headrooms[key] = self._work_out(*key)
        return self._headrooms[key]

    def _work_out(self, limit: Limit, now: int, without: int | None, held: tuple[LimitHold, ...]) -> Headroom:
        steps, names = self._steps, [name for name, _ in limit.amounts]
        if limit.pool:
            steps = steps[:, np.append(self._nodes.matching(limit.pool), False)[steps[ROW]]]
        if without is not None:
            steps = steps[:, steps[TAG] != without]
        more = [[now] + [0] * len(names)]
        for hold in held:
            amounts, start = dict(dict(hold.amounts).get(limit, ())), max(hold.start or now, now)
            more.append([start, *(amounts.get(name, 0) for name in names)])
            if hold.start is not None and (end := after(start, hold.run_time)) < FOREVER:
                more.append([end, *(-amounts.get(name, 0) for name in names)])
        fields = [TIME, *(AMOUNTS + self._nodes.resources.get(name, 0) for name in names)]
        table = np.concatenate([steps[fields], np.array(more).T], axis=1)
        return Headroom(limit, np.maximum(table[0], now), table[1:])


def team_load(state: State, tenant: Tenant, now: int) -> TeamLoad:
    state.profiles.at(now)
    return _LOADS.get(state, tenant.name, lambda: _joined(state, tenant, now))


def reservations_of(state: State, tenant: Tenant, kind: Kind) -> list[Reservation]:
    """Those that have room."""
    reservations = state.reservations
    if kind is Kind.BOOKING:
        found = [each for name in tenant.namespaces for each in reservations.bookings_in.get(name, {}).values()]
    else:
        found = [each for each in reservations.by_kind[kind].values() if each.namespace in tenant.namespaces]
    return [each for each in found if each.status.assignments and each.status.phase is not Phase.EXPIRED]


def rows_of_tenant(state: State, tenant: Tenant) -> Rows:
    """The nodes on which it has a pod, a booking or a plan."""
    reserved = reservations_of(state, tenant, Kind.BOOKING) + reservations_of(state, tenant, Kind.GANG)
    parts = [state.node_pods.namespaces.rows(namespace) for namespace in tenant.namespaces]
    return np.unique(np.concatenate(parts + [state.nodes.find(each.status.nodes) for each in reserved]))


def beyond_bookings(state: State, pods: Iterable[Pod], row: int, now: int) -> Counter[str]:
    """What these pods would add to their team's load on a node, where its due bookings have not counted it already."""
    due = [each for each in state.reservations.on_node(state.nodes.names[row]) if each.kind is Kind.BOOKING]
    spares = [(each, state.profiles.at(now)[row].spare[each.key].copy()) for each in due if each.is_due(now)]
    total: Counter[str] = Counter()
    for pod in pods:
        spare = next(
            (spare for booking, spare in spares if booking.selects(pod) and fits_in(pod, spare)), Counter[str]()
        )
        # Inside a booking nothing interrupts it, so it does not borrow.
        is_counted = not pod.is_interruptible or len(spare) > 0
        for name, amount in pod.requests:
            covered = min(amount, spare[name])
            if covered:
                spare[name] -= covered
            if is_counted:
                total[name] += amount - covered
    return total


def _joined(state: State, tenant: Tenant, now: int) -> TeamLoad:
    nodes, packed = state.nodes, list[bytes]()
    for row in rows_of_tenant(state, tenant).tolist():
        on_node = _steps_on(state, row, now)
        packed += [steps for namespace, steps in on_node.items() if namespace in tenant.namespaces]
    # A booking whose node has gone will have its room again, so the team must not spend it meanwhile.
    for booking in reservations_of(state, tenant, Kind.BOOKING):
        if lost := [each for each in booking.status.assignments if each.node not in nodes.rows]:
            packed.append(_span(nodes, _NO_NODE, _period(state, booking), booking.room_of(lost)))
    return TeamLoad(
        nodes, np.frombuffer(b"".join(packed), dtype=np.int64).reshape(-1, AMOUNTS + len(nodes.resources)).T
    )


def _steps_on(state: State, row: int, now: int) -> dict[str, bytes]:
    profile, known = state.profiles[row], _ON_NODES.find(state, row)
    if known and known[0] is profile:
        return known[1]
    found: defaultdict[str, bytes] = defaultdict(bytes)
    for namespace, period, amounts in (*_pods_on(state, row, profile, now), *_reserved_on(state, row, profile, now)):
        if period.start < period.end:
            found[namespace] += _span(state.nodes, row, period, amounts)
    _ON_NODES.put(state, row, (profile, dict(found)), _ON_NODES.stamp(state))
    return found


class _Period(NamedTuple):
    start: int
    end: int
    tag: int = _NO_RESERVATION


_Part = tuple[str, _Period, Mapping[str, int]]
"""Whose it is, when, and how much."""


def _pods_on(state: State, row: int, profile: NodeProfile, now: int) -> Iterator[_Part]:
    """An overdue pod counts as endless, since no limit evicts it."""
    for pod in state.node_pods.on(row):
        booking, end = profile.charged_to.get(pod.uid), profile.pod_ends.get(pod.uid, STAYS)
        if booking and now < booking.status.end:
            yield from _parts_of_owner(state, pod, booking, profile.spare[booking.key], end)
        elif not pod.is_interruptible or pod.uid in state.evictions.refused:
            yield pod.namespace, _Period(0, FOREVER if end.step >= Step.LINGERS else end.time), dict(pod.requests)


def _parts_of_owner(
    state: State, pod: Pod, booking: Reservation, named: Container[str], end: PodEnd
) -> Iterator[_Part]:
    """The booking's team has what the booking names, while it lasts. The rest is the pod's own team's."""
    period = _period(state, booking)
    booked = {name: amount for name, amount in pod.requests if name in named}
    last = max(end.time, period.end) if end.step is Step.ENDS else period.end
    yield pod.namespace, _Period(0, period.start), booked
    yield booking.namespace, period, booked
    yield pod.namespace, _Period(period.end, last, period.tag), booked
    yield pod.namespace, _Period(0, last), {name: amount for name, amount in pod.requests if name not in named}


def _reserved_on(state: State, row: int, profile: NodeProfile, now: int) -> Iterator[_Part]:
    for key, assignments in state.reservations.on.get(state.nodes.names[row], {}).items():
        reservation = state.reservations.live[key]
        period = _period(state, reservation)
        if reservation.kind is Kind.BOOKING and now < period.end:
            yield reservation.namespace, period, profile.spare[key]
        elif reservation.kind is Kind.GANG and reservation.status.phase is not Phase.EXPIRED:
            uids = (uid for each in assignments for uid in each.pods if state.node_pods.row_of(uid) is None)
            coming = beyond_bookings(state, filter(None, map(state.pods.get, uids)), row, now)
            end = FOREVER if period.end >= FOREVER else after(now, period.end - period.start)
            yield reservation.namespace, _Period(0, end, period.tag), coming


def _period(state: State, reservation: Reservation) -> _Period:
    return _Period(reservation.status.starts_at, reservation.status.end, state.reservations.numbers[reservation.key])


def _span(nodes: Nodes, row: int, period: _Period, amounts: Mapping[str, int]) -> bytes:
    column = [amounts.get(name, 0) for name in nodes.resources]
    steps = [row, period.start, 0, period.tag, *column]
    if period.end < FOREVER:
        steps += [row, period.end, 0, period.tag, *(-amount for amount in column)]
    return array("q", steps).tobytes()
