"""The stage and the ranking keys for maintenance."""

from collections.abc import Iterator

import numpy as np

from extender.model.claim import Kind
from extender.model.maintenance import Mode, Window
from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.model.times import FOREVER, after, format_time
from extender.placement.framework import Ask
from extender.placement.queries.maintenance import Outlook, outlook
from extender.placement.verdict import Refusal
from extender.state.arrays import Ints, Mask, Rows

_NAMED = 3
_TURN_BITS = 20
_DRAINING = "node(s) were draining for"
_OVERRUN = "node(s) would not see out the pod's berth.dev/duration before"


def refuse_for_maintenance(ask: Ask) -> Iterator[Refusal]:
    """Keep new work off nodes that are being emptied, and work with a stated duration from running into a window."""
    ahead, pod = outlook(ask.state, ask.now), ask.pod
    if ahead.is_clear or pod.is_daemon or pod.reach.tolerates_cordon:
        return
    yield from _by_window(ahead, ahead.draining & ask.remaining, _DRAINING)
    if must_end_before_windows(pod):
        overruns = ask.remaining & (ahead.window_start < _end(ask))
        for claim, where in ask.own:
            if claim.kind is Kind.BOOKING and not claim.grant.risk:
                overruns &= ~where
        yield from _by_window(ahead, overruns, _OVERRUN)


def must_end_before_windows(pod: Pod) -> bool:
    return bool(pod.wishes.duration) and not pod.is_interruptible


def modes(ask: Ask, rows: Rows) -> Ints:
    """Each node's mode for this pod. Maintenance beyond the horizon, or after the pod has ended, counts as none."""
    ahead = outlook(ask.state, ask.now)
    matters = (ahead.start[rows] <= ask.now + ask.rules.maintenance_horizon) & (ahead.lead[rows] < _end(ask))
    return np.where(ahead.draining[rows], Mode.DRAINING, matters * Mode.SCHEDULED)


def earliness(ask: Ask, rows: Rows) -> Ints:
    """Lowest for the latest start and, within one rolling drain, for the last in line."""
    ahead = outlook(ask.state, ask.now)
    return -np.where(modes(ask, rows), ahead.start[rows] << _TURN_BITS | ahead.turn[rows], 0)


def _end(ask: Ask) -> int:
    return after(ask.now, ask.state.loads.run_time(ask.pod))


def _by_window(ahead: Outlook, where: Mask, text: str) -> Iterator[Refusal]:
    if where.any():
        for index in np.unique(ahead.window[where & (ahead.window >= 0)])[:_NAMED].tolist():
            reason = Reason(Cause.MAINTENANCE, f"{text} {_described(ahead.windows[index])}")
            yield Refusal(reason, where & (ahead.window == index))
        yield Refusal(Reason(Cause.MAINTENANCE, f"{text} maintenance"), where)


def _described(window: Window) -> str:
    open_end = "the node is finished" if window.drain else "it is deleted"
    until = format_time(window.end) if window.end < FOREVER else open_end
    return f"MaintenanceWindow {window.name}, from {format_time(window.start)} until {until}"
