"""One node against time: what is on it, and what is left. Of a pod it tells only the name, the size and the times."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase, Reservation
from extender.model.resources import CPU, MEMORY, PODS, format_resources, is_accelerator
from extender.model.times import FOREVER, after
from extender.placement.queries.ends import end_to_show
from extender.placement.queries.maintenance import maintenance_schedule
from extender.report.usage import unit_of
from extender.state.arrays import Mask
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, Step
from extender.state.profile import NodeProfile

_DOWN_TAINTS = {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}
_SIGNALLED_SHARE = 0.2


class Bar(Struct, gc=False):
    kind: str
    """pod, booking, hold, gang or maintenance; unavailable for a broken node; blocked for idle room that is no use."""
    name: str
    start: int
    end: int | None
    share: float
    """Of the node's resource."""
    note: str = ""
    alarm: bool = False
    """Whether it is an overdue pod, or a booking at risk."""
    booking: str = ""
    """The one in which a pod runs."""


class Level(NamedTuple):
    """The shares of a node from one time on. The rest is closed or blocked."""

    time: int
    free: float
    used: float
    reserved: float


class Lane(Struct, gc=False):
    node: str
    group: str
    capacity: str
    bars: list[Bar]
    resource: str
    """The chart's, or cpu for a node that has none of that."""
    size: float
    """The capacity in devices, cores or GiB."""
    others: list[Bar]
    """The pods that use none of the resource, daemons aside."""
    levels: list[Level]
    label: str = ""
    """A short form of the node's name."""


class _Load(NamedTuple):
    bar: Bar
    amounts: Mapping[str, int]


class Lanes:
    """Of some nodes at one moment."""

    def __init__(self, state: State, selected: Mask, resource: str, now: int) -> None:
        self._state, self._resource, self._now = state, resource, now
        self._schedule = maintenance_schedule(state, now)
        self._windows = self._window_bars()
        self._companions = _companions(state, selected, resource)

    def is_of_interest(self, row: int, node: Node) -> bool:
        """A window is shown whole, also on its nodes that lack the resource."""
        return self._has_resource(node) or row in self._windows

    def lane(self, row: int, node: Node, group: str) -> Lane:
        resource = self._resource if self._has_resource(node) else CPU
        capacity = dict(node.allocatable).get(resource, 0)
        whole = capacity or max(self._state.nodes.free_on(row)[resource] * -1, 1)
        profile = self._state.profiles.at(self._now)[row]
        pods = [
            self._pod(pod, profile, resource, whole)
            for pod in self._state.node_pods.on(row)
            if not pod.ignores_reservations or resource in dict(pod.requests)
        ]
        pods.sort(key=lambda load: (-(load.bar.end or FOREVER), load.bar.name))
        reservations = list(self._reservations(node, profile, resource, whole))
        closures = [*self._maintenance(row), *_faults(node, resource, self._now)]
        levels, blocked = self._levels(row, node, resource, pods + reservations, closures)
        bars = [load.bar for load in pods if resource in load.amounts] + [load.bar for load in reservations]
        return Lane(
            node=node.name,
            group=group,
            capacity=format_resources(((resource, capacity),))[resource],
            bars=bars + closures + blocked,
            resource=resource,
            size=capacity / unit_of(resource).size,
            others=[load.bar for load in pods if resource not in load.amounts],
            levels=levels,
        )

    def _has_resource(self, node: Node) -> bool:
        return self._resource in dict(node.allocatable) or self._resource in node.lost

    def _pod(self, pod: Pod, profile: NodeProfile, resource: str, whole: int) -> _Load:
        requests, booking = dict(pod.requests), profile.charged_to.get(pod.uid)
        end, note = pod_end(self._state, pod, profile, self._now)
        share = round(requests.get(resource, 0) / whole, 4)
        bar = Bar("pod", pod.path, pod.started, end, share, note, note == "overdue", booking.key if booking else "")
        return _Load(bar, requests)

    def _reservations(self, node: Node, profile: NodeProfile, resource: str, whole: int) -> Iterator[_Load]:
        """A booking's load is only what its owners have left, since they count by themselves."""
        for key, assignments in self._state.reservations.on.get(node.name, {}).items():
            reservation = self._state.reservations.live[key]
            if reservation.status.phase is Phase.EXPIRED or _has_ended(reservation, self._now):
                continue
            is_whole = reservation.takes_whole_node(assignments)
            room = dict(node.allocatable) if is_whole else reservation.room_of(assignments)
            share = 1 if is_whole else round(room[resource] / whole, 4)
            yield _Load(_reservation_bar(reservation, share, self._now), profile.spare.get(key, room))

    def _window_bars(self) -> dict[int, list[Bar]]:
        """By row. A window closes its nodes from its lead time, and for as long as a turn lasts."""
        schedule, found = self._schedule, defaultdict(list)
        blackouts = schedule.blackouts[len(schedule.blackouts) - len(schedule.windows) :]
        for window, blackout in zip(schedule.windows, blackouts, strict=True):
            start = window.start
            if not window.drain and self._now >= start - window.lead_time:
                start = min(start, self._now)
            note = "a rolling drain, which takes its nodes in turn" if window.drain else ""
            bar = Bar("maintenance", window.name, start, _if_ahead(window.end, self._now), 1, note)
            for row in np.flatnonzero(blackout.where).tolist():
                found[row].append(bar)
        return found

    def _maintenance(self, row: int) -> Iterator[Bar]:
        schedule, now, windows = self._schedule, self._now, self._windows.get(row, [])
        yield from windows
        if self._state.nodes.cordoned[row]:
            yield Bar("maintenance", "cordoned", now, None, 1)
        elif schedule.draining[row] and not any(bar.start <= now for bar in windows):
            yield Bar("maintenance", "draining", now, None, 1)
        elif outages := [each for each in schedule.outages if each.starts[row] < FOREVER and now < each.ends[row]]:
            for starts, ends in outages:
                yield Bar("maintenance", "signalled", max(int(starts[row]), now), _if_ahead(int(ends[row]), now), 1)
        elif schedule.start[row] < schedule.window_start[row]:
            start = int(schedule.start[row])
            note = "" if start else "its start is unknown"
            yield Bar("maintenance", "signalled", max(start, now), None, _SIGNALLED_SHARE, note)

    def _levels(
        self, row: int, node: Node, resource: str, loads: list[_Load], closures: list[Bar]
    ) -> tuple[list[Level], list[Bar]]:
        """The node's shares over time, and bars for the idle room that no booking could have."""
        nodes, now = self._state.nodes, self._now
        has = nodes.by_resource(nodes.allocatable[:, row])
        needs = self._companions if resource == self._resource else {}
        left = Counter({name: has[name] - int(nodes.exempt[nodes.resources[name], row]) for name in (*needs, PODS)})
        closures = [bar for bar in closures if bar.share == 1]
        edges = (time for bar in (*closures, *(load.bar for load in loads)) for time in (bar.start, bar.end))
        times = sorted({now, FOREVER, *(time for time in edges if time and time > now)})
        whole, taint = max(has[resource], 1), _repelling_taint(node, resource)
        levels, blocked = list[Level](), list[Bar]()
        for start, end in pairwise(times):
            present = [load for load in loads if _is_on(load.bar, start)]
            used = min(sum(load.amounts.get(resource, 0) for load in present if load.bar.kind == "pod"), whole)
            idle = max(has[resource] - sum(load.amounts.get(resource, 0) for load in present), 0)
            reserved = max(has[resource] - used - idle, 0)
            if any(_is_on(bar, start) for bar in closures):
                free = reserved = 0
            else:
                free, name, note = (0, *taint) if taint else _bookable(idle, present, left, needs)
                if free < idle:
                    _extend(blocked, Bar("blocked", name, start, _if_ahead(end, now), (idle - free) / whole, note))
            levels.append(Level(start, round(free / whole, 4), round(used / whole, 4), round(reserved / whole, 4)))
        return levels, blocked


def pod_end(state: State, pod: Pod, profile: NodeProfile, now: int) -> tuple[int | None, str]:
    """When a pod's room is free again, and a remark. Nobody knows that of a pod that has outstayed its time."""
    leaves = profile.pod_ends.get(pod.uid, STAYS)
    if pod.terminating:
        return (None if now >= pod.outstays_at else leaves.time), "terminating"
    if leaves.step is Step.ENDS and leaves.time < FOREVER:
        return leaves.time, ""
    if end_to_show(state, pod, profile.charged_to.get(pod.uid)) <= now or leaves.step is Step.OVERDUE:
        return None, "overdue"
    if leaves.step is Step.INTERRUPTIBLE:
        return _if_ahead(after(pod.started, state.run_time(pod)), now), "interruptible"
    return None, ""


def _has_ended(reservation: Reservation, now: int) -> bool:
    """A hold or a plan lasts until its pods bind, however late that is."""
    return reservation.kind is Kind.BOOKING and reservation.status.end <= now


def _reservation_bar(reservation: Reservation, share: float, now: int) -> Bar:
    status = reservation.status
    note = status.risk.message if status.risk else "its start is unknown" if status.start is None else ""
    start = reservation.created if status.start is None else status.start
    end = _if_ahead(status.end, now)
    return Bar(reservation.kind.value, reservation.key, start, end, share, note, alarm=status.risk is not None)


def _faults(node: Node, resource: str, now: int) -> Iterator[Bar]:
    if node.down_since is not None or any(taint.key in _DOWN_TAINTS for taint in node.taints):
        yield Bar("unavailable", "not Ready", min(node.down_since or now, now), None, 1)
    elif resource in node.lost:
        yield Bar("unavailable", f"has lost its {resource}", now, None, 1)


def _repelling_taint(node: Node, resource: str) -> tuple[str, str] | None:
    """As a bar's name and note. Work that asks for a resource tolerates the taint of that name."""
    keys = [taint.key for taint in node.taints if taint.effect != "PreferNoSchedule" and taint.key != resource]
    return (f"taint {', '.join(keys)}", "only for work that tolerates it") if keys else None


def _companions(state: State, selected: Mask, resource: str) -> dict[str, int]:
    """The least CPU and memory that `berth reserve` asks for with each accelerator."""
    nodes = state.nodes
    counts = nodes.allocatable[nodes.resources.get(resource, 0)]
    rows = np.flatnonzero(selected & (counts > 0))
    if not is_accelerator(resource) or not len(rows):
        return {}
    room = nodes.allocatable - nodes.exempt
    shares = {name: int((room[nodes.resources[name], rows] // counts[rows]).min()) for name in (CPU, MEMORY)}
    return {name: share for name, share in shares.items() if share > 0}


def _bookable(idle: int, present: list[_Load], room: Counter[str], needs: Mapping[str, int]) -> tuple[int, str, str]:
    """How much of the idle room has its share of the other resources. If not all: who has most of those, and a note."""
    if not idle or not present:
        return idle, "", ""
    left = {name: room[name] - sum(load.amounts.get(name, 0) for load in present) for name in room}
    allowed = {name: left[name] // share for name, share in needs.items()} | {PODS: idle if left[PODS] > 0 else 0}
    scarcest = min(allowed, key=allowed.__getitem__)
    if allowed[scarcest] >= idle:
        return idle, "", ""
    taker = max(present, key=lambda load: load.amounts.get(scarcest, 0))
    lack = "the node takes no more pods" if scarcest == PODS else f"the {scarcest} that goes with it is taken"
    return max(allowed[scarcest], 0), taker.bar.name, f"idle, but it cannot be booked: {lack}"


def _extend(bars: list[Bar], bar: Bar) -> None:
    last = bars[-1] if bars else None
    if last and (last.end, last.name, last.share, last.note) == (bar.start, bar.name, bar.share, bar.note):
        last.end = bar.end
    else:
        bars.append(bar)


def _is_on(bar: Bar, time: int) -> bool:
    """A pod is there, even if its node's clock dates its start a little ahead."""
    return (bar.kind == "pod" or bar.start <= time) and time < (bar.end or FOREVER)


def _if_ahead(time: int, now: int) -> int | None:
    return time if now < time < FOREVER else None
