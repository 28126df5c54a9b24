"""The filter for maintenance."""

from collections.abc import Iterator

import numpy as np

from extender.model.maintenance import Window
from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.model.reservation import Kind
from extender.model.times import FOREVER, after, format_time
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.maintenance import MaintenanceSchedule, maintenance_schedule
from extender.state.arrays import Mask
from extender.state.cluster import State

_NAMED = 3
_DRAINING = "node(s) were draining for"
_OVERRUN = "node(s) would not see out the pod's berth.dev/duration before"


def refuse_for_maintenance(context: PodContext, remaining: Mask) -> Iterator[Refusal]:
    """Keep new work off nodes that are being emptied, and work with a stated duration from running into a window."""
    schedule, pod = maintenance_schedule(context.state, context.now), context.pod
    if schedule.is_clear or pod.is_daemon or pod.node_requirements.tolerates_cordon:
        return
    yield from _by_window(schedule, schedule.draining & remaining, _DRAINING)
    if must_end_before_windows(context.state, pod):
        overruns = remaining & (schedule.window_start < run_end(context))
        for reservation, where in context.own_reservations:
            if reservation.kind is Kind.BOOKING and not reservation.status.risk:
                overruns &= ~where
        yield from _by_window(schedule, overruns, _OVERRUN)


def must_end_before_windows(state: State, pod: Pod) -> bool:
    return bool(pod.annotations.duration or state.durations.given(pod)) and not pod.is_interruptible


def run_end(context: PodContext) -> int:
    return after(context.now, context.state.run_time(context.pod))


def _by_window(schedule: MaintenanceSchedule, where: Mask, text: str) -> Iterator[Refusal]:
    if where.any():
        for index in np.unique(schedule.window[where & (schedule.window >= 0)])[:_NAMED].tolist():
            reason = Reason(Cause.MAINTENANCE, f"{text} {_described(schedule.windows[index])}")
            yield Refusal(reason, where & (schedule.window == index))
        yield Refusal(Reason(Cause.MAINTENANCE, f"{text} maintenance"), where)


def _described(window: Window) -> str:
    open_end = "the node is finished" if window.drain else "it is deleted"
    until = format_time(window.end) if window.end < FOREVER else open_end
    return f"MaintenanceWindow {window.name}, from {format_time(window.start)} until {until}"
