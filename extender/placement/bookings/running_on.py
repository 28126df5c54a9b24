"""Whether an owner that states a duration beyond its booking's end may run on."""

import numpy as np
from msgspec.structs import replace

from extender.model.pod import Pod
from extender.model.records import Job
from extender.model.reservation import Kind
from extender.model.times import FOREVER, after
from extender.placement.queries.limits import allowances_for, too_long
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.queries.ownership import own_room
from extender.placement.queries.visibility import for_pod
from extender.placement.queries.workload import Workload
from extender.placement.timeline.timeline import Timeline
from extender.state.cluster import State
from extender.state.pod_ends import run_time


def as_placed(state: State, pod: Pod, node: str, now: int) -> Pod:
    """The pod as it will be bound. One that may not run on ends with its booking. It must not count on a node yet."""
    row, end = state.nodes.rows.get(node), after(now, run_time(pod, state.all(Job)))
    if row is None or end >= FOREVER or pod.is_interruptible or node not in state.reservations.on:
        return pod
    booking = next(
        (each for each, where in own_room(state, pod, now) if each.kind is Kind.BOOKING and where[row]), None
    )
    if booking is None or end <= booking.status.end or not _has_room(state, pod, row, booking.status.end, end, now):
        return pod
    return replace(pod, annotations=replace(pod.annotations, runs_on=True))


def _has_room(state: State, pod: Pod, row: int, start: int, end: int, now: int) -> bool:
    if too_long(state, pod) or maintenance_schedule(state, now).window_start[row] < end:
        return False
    resource_rows, amounts = state.nodes.vector(pod.requests)
    timeline = Timeline(state, np.array([row]), now, for_pod(state, pod, state.nodes.mask([])), resource_rows)
    if (timeline.room(start, end)[resource_rows] < amounts).any():
        return False
    limits = (each for each in allowances_for(state, Workload((pod,)), now) if each.pool[row])
    return not any(each.breach(dict(pod.requests), each.left(start, end)) for each in limits)
