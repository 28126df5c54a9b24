"""When and how each pod leaves its node. Every promise rests on these rules."""

from collections.abc import Mapping
from enum import IntEnum

from msgspec import Struct

from extender.model.pod import EXIT_MARGIN, LONGEST_GRACE, Pod
from extender.model.records import Job
from extender.model.reservation import Reservation
from extender.model.times import FOREVER, after
from extender.state.evictions import Evictions

_LINGERING = 10
"""A pod that outstays its deletion gets at least this long at a time, since each new end rewrites a hold."""
_LONGEST_EXIT = LONGEST_GRACE + EXIT_MARGIN
_WORTH_WAITING = 60
"""Nobody is evicted to save the wait for a pod that must be gone within this long."""


class Step(IntEnum):
    FIXED = -1
    """No timeline leaves it out. Each node's steps begin with one that changes nothing."""
    RESERVATION = 0
    """A reservation starts or ends."""
    ENDS = 1
    LEAVES = 2
    """A terminating pod is gone."""
    CLEARING = 3
    """As LEAVES, for a pod that is waited for: nobody else is evicted in its place."""
    LINGERS = 4
    """As LEAVES, for a pod that has outstayed its grace period, or has too long a one for a booking to wait for."""
    OVERDUE = 5
    INTERRUPTIBLE = 6


class PodEnd(Struct, frozen=True, gc=False):
    step: Step
    time: int


STAYS = PodEnd(Step.ENDS, FOREVER)


def stated_duration(pod: Pod, jobs: Mapping[str, Job]) -> int:
    job = jobs.get(pod.controller.uid) if pod.controller else None
    return pod.annotations.duration or min(pod.deadline, job.deadline if job else FOREVER)


def run_time(pod: Pod, jobs: Mapping[str, Job]) -> int:
    """How long after its start a pod is sure to be gone."""
    return after(stated_duration(pod, jobs), pod.grace)


def end_of(
    pod: Pod, own_end: int, booking: Reservation | None, evictions: Evictions, now: int, *, is_cleared: bool
) -> PodEnd | None:
    """None if it has no known end. An owner ends with its `booking`, unless it was given room to run on.

    `is_cleared` tells that a hold or a gang plan has begun on its node.
    """
    is_asked = pod.uid in evictions.asked
    if pod.deleted_by is not None:
        step = _way_out(pod, pod.deleted_by - now, is_asked=is_asked, is_cleared=is_cleared)
        return PodEnd(step if now < pod.outstays_at else Step.LINGERS, _gone_by(pod.deleted_by, pod.grace, now))
    if is_asked:
        return PodEnd(Step.CLEARING, now + max(pod.grace, 1))
    end = owners_end(pod, own_end, booking) if booking else own_end
    is_protected = pod.ignores_reservations or pod.uid in evictions.refused or (booking is not None and now < end)
    if not is_protected and pod.is_interruptible:
        return PodEnd(Step.INTERRUPTIBLE, 0)
    if not is_protected and end <= now:
        return PodEnd(Step.OVERDUE, now + max(pod.grace, 1))
    return PodEnd(Step.ENDS, end) if now < end < FOREVER else None


def owners_end(pod: Pod, own_end: int, booking: Reservation) -> int:
    return max(booking.status.end, own_end) if pod.annotations.runs_on and own_end < FOREVER else booking.status.end


def moments_of_change(pod: Pod, end: PodEnd, now: int) -> tuple[int, ...]:
    """The times at which time alone may give the pod another end."""
    if pod.deleted_by is not None:
        return end.time, pod.deleted_by - _LONGEST_EXIT, pod.deleted_by - _WORTH_WAITING, pod.outstays_at
    # A grace period that has yet to begin ends a second later with each second.
    return (now + 1,) if end.step in (Step.OVERDUE, Step.CLEARING) else (end.time,)


def _way_out(pod: Pod, grace_left: int, *, is_asked: bool, is_cleared: bool) -> Step:
    if is_asked or grace_left <= _WORTH_WAITING:
        return Step.CLEARING
    if grace_left <= _LONGEST_EXIT:
        return Step.CLEARING if pod.evicted else Step.LEAVES
    # So long an exit is waited for only by the hold or the plan that has caused it.
    return Step.CLEARING if pod.evicted and is_cleared else Step.LINGERS


def _gone_by(deadline: int, grace: int, now: int) -> int:
    """A pod that outstays its deletion gets one more period at a time."""
    if now < deadline:
        return deadline
    period = max(grace, _LINGERING)
    periods_missed = (now - deadline) // period + 1
    return deadline + periods_missed * period
