"""The filters for devices that come through dynamic resource allocation."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from extender.model.reasons import Cause, Reason, refused_because
from extender.model.reservation import Kind
from extender.model.team import Tenant
from extender.model.times import after
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.limits import Allowance, Breach, allowances, holds_ahead_of, limited_tenant
from extender.placement.queries.visibility import for_pod
from extender.placement.queries.workload import Workload
from extender.placement.timeline.timeline import Timeline
from extender.state.arrays import Mask
from extender.state.column import Column
from extender.state.nodes import Nodes
from extender.state.pod_ends import STAYS, Step
from extender.state.profile import AMOUNTS, ROW

_ELSEWHERE = Reason(Cause.DEVICE, "node(s) didn't have the devices of a claim that the pod shares")
_UNCOUNTED = "node(s) had reserved devices, and Berth cannot count how many the pod's claim would take"
_OUTLASTS = "node(s) had the devices that the pod shares reserved before it would end"


def refuse_without_devices(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """A claim needs slices. A plain request needs a device plugin, or a class that serves its name."""
    state, nodes, needs = context.state, context.nodes, context.pod.devices
    if needs.problem:
        yield Refusal(refused_because(Cause.PREPARING, needs.problem), nodes.present)
    if needs.node:
        yield Refusal(_ELSEWHERE, ~nodes.mask(nodes.find([needs.node])))
    for name, _amount in needs.added:
        reason = Reason(Cause.DEVICE, f"node(s) didn't offer {name} to claims")
        yield Refusal(reason, ~_having(nodes, "sliced", name) & ~context.offered)
    if not state.devices.inventory:
        return
    claimed, inventory = dict(needs.added), state.devices.inventory
    for name, amount in context.pod.requests:
        if "/" in name and amount > claimed.get(name, 0) and name not in inventory.served_plainly:
            reason = Reason(
                Cause.DEVICE,
                f"node(s) offered {name} only to claims, since no DeviceClass has that extendedResourceName",
            )
            yield Refusal(reason, _having(nodes, "only_sliced", name) & ~context.offered)


def refuse_unseen_use(context: PodContext, remaining: Mask) -> Iterator[Refusal]:
    """Its requests do not show what it may take, or keep for longer, so the timeline and the limits would miss that."""
    needs = context.pod.devices
    for name in needs.uncounted:
        yield from _as_if_it_took_all(context, name, remaining & _having(context.nodes, "sliced", name))
    row = context.nodes.rows.get(needs.node)
    if needs.shared and row is not None and remaining[row]:
        yield from _as_if_it_kept_them(context, row)


def _having(nodes: Nodes, field: str, resource: str) -> Mask:
    column: Column[tuple[str, ...]] = nodes.column(field, attrgetter(field))
    return column.where(resource, lambda names: resource in (names or ()))


def _as_if_it_took_all(context: PodContext, resource: str, among: Mask) -> Iterator[Refusal]:
    state, nodes, pod, now = context.state, context.nodes, context.pod, context.now
    resource_row = nodes.resources.get(resource, 0)
    end = now + 1 if pod.is_interruptible else after(now, state.run_time(pod))
    is_booked = nodes.mask([])
    for booking, where in context.own_reservations:
        for row in (
            np.flatnonzero(where & among).tolist() if booking.kind is Kind.BOOKING and booking.is_due(now) else ()
        ):
            if state.profiles.at(now)[row].spare[booking.key][resource] >= nodes.free_on(row)[resource]:
                is_booked[row] = True
    if len(rows := np.flatnonzero(among & ~is_booked & (state.bounds.current().first_start < end))):
        assumptions = for_pod(state, pod, nodes.mask([]))
        steps = Timeline(state, rows, now, assumptions, np.array([resource_row])).reservation_steps(end)
        yield Refusal(Reason(Cause.BOOKED, _UNCOUNTED), nodes.mask(steps[ROW, steps[AMOUNTS] > 0]))
    tenant = limited_tenant(state, pod.namespace)
    for each in _allowances(context, tenant) if tenant and not pod.is_interruptible else ():
        if resource in (names := [name for name, _ in each.limit.amounts]):
            is_over = nodes.allocatable[resource_row] > each.left(now, end)[names.index(resource), 0]
            breach = Breach(each.tenant, each.limit, resource)
            detail = f"the pod's claim cannot be counted, and with all of a node's devices it {breach}"
            yield Refusal(refused_because(Cause.LIMIT, detail), among & each.pool & is_over & ~is_booked)


def _as_if_it_kept_them(context: PodContext, row: int) -> Iterator[Refusal]:
    """From when the pod that has them ends, they count for this one."""
    state, pod, now, only = context.state, context.pod, context.now, context.nodes.mask([row])
    claims, profile = {each.claim for each in pod.device_claims}, state.profiles.at(now)[row]
    users = [each for each in state.node_pods.on(row) if any(its.claim in claims for its in each.device_claims)]
    ends = [profile.pod_ends.get(each.uid, STAYS) for each in users]
    kept_until = max((end.time if end.step is Step.ENDS else now for end in ends), default=now)
    bookings = [each for each, where in context.own_reservations if each.kind is Kind.BOOKING and where[row]]
    end = bookings[0].status.end if bookings else after(now, state.run_time(pod))
    if pod.is_interruptible or end <= kept_until:
        return
    resource_rows, amounts = context.nodes.vector(pod.devices.shared)
    assumptions = replace(for_pod(state, pod, only), evicts_overdue=True)
    if (Timeline(state, np.array([row]), now, assumptions).room(kept_until, end)[resource_rows] < amounts).any():
        yield Refusal(Reason(Cause.BOOKED, _OUTLASTS), only)
    tenant = limited_tenant(state, pod.namespace)
    is_counted = any(not each.is_interruptible for each in users) and kept_until == now
    for each in _allowances(context, tenant) if tenant and not is_counted else ():
        if each.pool[row] and (breach := each.breach(dict(pod.devices.shared), each.left(kept_until, end))):
            yield Refusal(refused_because(Cause.LIMIT, f"the pod {breach}"), only)


def _allowances(context: PodContext, tenant: Tenant) -> list[Allowance]:
    return allowances(
        context.state, tenant, context.now, held=holds_ahead_of(context.state, tenant, Workload((context.pod,)))
    )
