"""The filters for a team's limits and its longest duration."""

from collections.abc import Iterator

from extender.model.pod import Pod
from extender.model.reasons import Cause, refused_because
from extender.model.reservation import Kind, Reservation
from extender.model.team import Tenant
from extender.model.times import after
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.gangs import gang_status, planned_node
from extender.placement.queries.limits import (
    Allowance,
    Breach,
    allowances,
    allowances_for,
    borrows,
    breach_by_staying,
    limited_tenant,
    too_long,
)
from extender.placement.queries.ownership import own_bookings
from extender.placement.queries.team_load import beyond_bookings
from extender.placement.queries.workload import Workload
from extender.state.arrays import Mask

_UNSURE = refused_because(Cause.PREPARING, "Berth has yet to see the pod's namespace or controller")


def refuse_by_duration(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """An owner ends with its booking, so there it may state what it likes."""
    state, pod = context.state, context.pod
    if not state.tenants:
        return
    if state.is_too_new(pod, context.now):
        yield Refusal(_UNSURE, context.nodes.present)
    if objection := too_long(state, pod):
        outside = context.nodes.present.copy()
        for reservation, where in context.own_reservations:
            outside &= ~where | (reservation.kind is not Kind.BOOKING)
        yield Refusal(refused_because(Cause.LIMIT, f"the pod {objection}"), outside)


def refuse_over_limits(context: PodContext, remaining: Mask) -> Iterator[Refusal]:
    """For the pod alone. A gang's search looks at all its members together."""
    state, pod, now = context.state, context.pod, context.now
    tenant = limited_tenant(state, pod.namespace)
    if tenant is None or borrows(state, Workload((pod,)), now) or not remaining.any():
        return
    if pod.gang and planned_node(state, pod):
        yield from _refuse_planned(context, tenant, pod.gang.key)
        return
    start = max(now, context.limits_from)
    end = after(start, state.run_time(pod))
    for allowance in allowances_for(state, Workload((pod,)), now):
        elsewhere = allowance.pool
        for booking, where in context.own_reservations:
            if booking.kind is Kind.BOOKING and booking.status.starts_at < end:
                elsewhere = elsewhere & ~where
                yield from _refusal(_owners_breach(allowance, pod, booking, now), allowance.pool & where)
        if not pod.is_interruptible:
            yield from _refusal(allowance.breach(dict(pod.requests), allowance.left(start, end)), elsewhere)


def _owners_breach(allowance: Allowance, pod: Pod, booking: Reservation, now: int) -> Breach | None:
    """The booking has counted what it names, from its start. The owner stays until its end."""
    counted_from = max(booking.status.starts_at, now) if pod.is_interruptible else now
    if counted_from < booking.status.starts_at and (
        early := allowance.breach(dict(pod.requests), allowance.left(now, booking.status.starts_at))
    ):
        return early._replace(is_beyond=False)
    if all(slot.whole_node for slot in booking.slots):
        return None
    named = {name for slot in booking.slots for name, _ in slot.room}
    unnamed = {name: amount for name, amount in pod.requests if name not in named}
    return allowance.breach(unnamed, allowance.left(counted_from, booking.status.end))


def _refuse_planned(context: PodContext, tenant: Tenant, key: str) -> Iterator[Refusal]:
    """The plan counts already, but it may have been delayed, or the limit lowered. Once one is bound, all must be."""
    state, pod, now = context.state, context.pod, context.now
    gang, row = gang_status(state, key), state.nodes.rows.get(planned_node(state, pod))
    if gang is None or gang.running or row is None:
        return
    counted, end = beyond_bookings(state, [pod], row, now), after(now, state.run_time(pod))
    here, node = context.nodes.mask([row]), state.nodes.names[row]
    for allowance in allowances(state, tenant, now):
        left = allowance.left(now, end) + allowance.vector(counted)
        if allowance.pool[row]:
            yield from _refusal(allowance.breach(counted, left), here)
    if own_bookings(state, pod, now):
        yield from _refusal(
            breach_by_staying(state, allowances(state, tenant, now, key), [(pod, node)], end, now), here
        )


def _refusal(breach: Breach | None, where: Mask) -> Iterator[Refusal]:
    if breach:
        yield Refusal(refused_because(Cause.LIMIT, f"the pod {breach}"), where)
