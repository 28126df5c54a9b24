"""Releasing a booking that nobody uses."""

from msgspec.structs import replace

from extender.model.actions import RequeueAt
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation, ReservationStatus, StatusReason
from extender.model.resources import PODS, is_accelerator
from extender.model.times import FOREVER, after, format_duration
from extender.placement.bookings.risk import owners_on
from extender.placement.framework import pod_context
from extender.placement.queries.caches import StateCache, on_bookings
from extender.placement.queries.gangs import planned_node
from extender.placement.queries.limits import booked_room
from extender.placement.queries.ownership import own_bookings
from extender.placement.queries.workload import workload_of
from extender.placement.stack import filter_ignoring_capacity
from extender.placement.steps import Steps
from extender.state.cluster import State

_RELEASABLE: StateCache[None, set[str]] = StateCache(1, on_bookings)


def kept_by_waiting_owners(state: State, now: int) -> set[str]:
    """The bookings whose release may depend on a waiting pod, and so on anything that keeps a pod from starting."""
    bookings = state.reservations.by_kind[Kind.BOOKING]
    releasable = _RELEASABLE.get(state, None, lambda: {key for key in bookings if bookings[key].longest_idle < FOREVER})
    if not releasable:
        return set()
    unlike = {(pod.namespace, pod.annotations.booking, pod.labels): pod for pod in state.unschedulable.values()}
    owned = (booking for pod in unlike.values() for booking in own_bookings(state, pod, now))
    return releasable & {booking.key for booking in owned if booking.is_due(now)}


def is_kept_by_a_waiting_owner(state: State, booking: Reservation, now: int) -> bool:
    is_releasable = booking.longest_idle < FOREVER and booking.is_due(now)
    return is_releasable and any(map(booking.selects, state.unschedulable.values()))


def with_idleness(state: State, booking: Reservation, status: ReservationStatus, now: int) -> Steps[ReservationStatus]:
    """Its owners could not count on room that is at risk, so that time is a break."""
    if booking.longest_idle >= FOREVER or not booking.is_due(now) or status.risk or _is_in_use(state, booking, now):
        return replace(status, idle_since=None)
    since = now if status.idle_since is None else status.idle_since
    # A pod that has started in its last second would be disowned, and so never be overdue.
    newest = max((pod.started for pod in _owners(state, booking, now)), default=0)
    if now < (release := max(after(since, booking.longest_idle), newest + 1)):
        yield RequeueAt(release)
        return replace(status, idle_since=since)
    message = f"It was released, since it had been idle for {format_duration(booking.longest_idle)}."
    return replace(status, end=now, idle_since=None, reason=StatusReason.RELEASED, message=message)


def _owners(state: State, booking: Reservation, now: int) -> list[Pod]:
    names = booking.status.nodes & state.nodes.rows.keys()
    return [pod for name in names for pod in owners_on(state, booking, name, now)]


def _is_in_use(state: State, booking: Reservation, now: int) -> bool:
    """A pod that asks for none of its accelerators does not keep them."""
    room = booked_room(state, booking, booking.status.assignments)
    accelerators = set(filter(is_accelerator, +room))

    def counts(pod: Pod) -> bool:
        return booking.selects(pod) and (not accelerators or any(name in accelerators for name, _ in pod.requests))

    if any(map(counts, _owners(state, booking, now))):
        return True
    waiting = {pod.equivalence_key: pod for pod in state.unschedulable.values() if counts(pod)}
    return any(_could_start(state, booking, pod, now) for pod in waiting.values())


def _could_start(state: State, booking: Reservation, pod: Pod, now: int) -> bool:
    """Once the room is cleared. A gang must have a plan, or be complete and no larger than the booking."""
    workload = workload_of(state, pod)
    if pod.gated or workload is None or state.gangs.hopeless.get(workload.gang):
        return False
    context = pod_context(state, pod, now)
    own = (where for each, where in context.own_reservations if each.key == booking.key)
    if not (filter_ignoring_capacity(context).feasible & next(own, False)).any():
        return False
    room = booked_room(state, booking, booking.status.assignments)
    fits_in_all = all(amount <= room[name] for name, amount in workload.requests if room[name] and name != PODS)
    return fits_in_all or bool(planned_node(state, pod))
