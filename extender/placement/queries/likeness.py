"""Which waiting pods are refused alike, so that one answer serves thousands.

Pods of one *form* differ only in their run times, and in what no filter reads. A filter compares a pod's end only with
the *turning times*, at which something begins. With a booking at 14:00 and a hold at 18:00, all the pods of one form
that would end between those two get the same refusal. And none gets a node that a shorter one would not.
"""

from bisect import bisect_left
from collections.abc import Hashable

import numpy as np
from msgspec.structs import replace

from extender.model.pod import Pod
from extender.model.policy import Policy
from extender.model.reservation import Kind
from extender.model.selectors import NO_LABELS
from extender.model.times import FOREVER, after
from extender.placement.queries.caches import StateCache, on_bookings, on_nodes, on_reservations, on_windows
from extender.placement.queries.gangs import plan_of
from extender.placement.queries.limits import holds_ahead_of, limited_tenant, too_long
from extender.placement.queries.maintenance import era_of, maintenance_schedule
from extender.placement.queries.ownership import bookings_that_select
from extender.placement.queries.pod_rules import is_ruled
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload
from extender.state.cluster import State

_TURNING_TIMES: StateCache[Hashable, list[int]] = StateCache(1, on_reservations, on_nodes, on_windows)


def likeness(state: State, pod: Pod, now: int) -> Hashable:
    """Equal for pods that get the same refusal now. None for a pod that is like no other."""
    if is_singular(state, pod, now):
        return None
    times = turning_times(state, now)
    passed = bisect_left(times, after(now, state.run_time(pod)))
    tenant = limited_tenant(state, pod.namespace)
    seniors = holds_ahead_of(state, tenant, Workload((pod,))) if tenant else ()
    # Not by count: a pass keeps answers while its own holds and plans add times and seniors.
    return form_of(state, pod), tuple(times[max(passed - 1, 0) : passed + 1]), tuple(hold.first for hold in seniors)


def is_singular(state: State, pod: Pod, now: int) -> bool:
    """Whether something that Berth knows of this very pod has a say."""
    attempts = state.attempts.get(pod.uid)
    return bool(
        (attempts and attempts.node_backoffs)
        or any(pod.uid in hold.status.node_of for hold in state.reservations.by_kind[Kind.HOLD].values())
        or pod.uid in state.gainers
        or pod.devices.shared
        or plan_of(state, pod)
        or state.is_too_new(pod, now)
    )


def form_of(state: State, pod: Pod) -> Hashable:
    """It leaves out only what is known not to count, so a new field of the pod does."""
    alike, stated = pod.equivalence_key, pod.annotations
    team_says = (state.durations.given(pod), too_long(state, pod)) if state.tenants else None
    if not _is_plain(state, pod):
        return alike, team_says, state.run_time(pod)
    rules = rules_of(state, stated.policy)
    meets_siblings = (
        stated.constraints or stated.container_constraints or stated.balance or rules.constraints or rules.balance
    )
    plain = replace(
        alike,
        labels=NO_LABELS,
        controller=None,
        deadline=0,
        grace=0,
        annotations=replace(stated, duration=stated.duration and 1),
    )
    return plain, team_says, pod.is_interruptible, meets_siblings and pod.sibling_group


def what_forms_depend_on(state: State) -> object:
    """Beside each pod and its controller."""
    return (
        on_bookings(state),
        state.tenants.version,
        tuple(state.all(Policy).values()),
        tuple(state.node_pods.anti_affinity),
        _has_a_ruled_gainer(state),
    )


def turning_times(state: State, now: int) -> list[int]:
    limit_holds = tuple(hold.start or 0 for hold in state.contest.limit_holds.values())

    def work_out() -> list[int]:
        statuses = [each.status for each in state.reservations.live.values()]
        windows = np.unique(maintenance_schedule(state, now).window_start).tolist()
        # An owner that runs on counts anew from its booking's end. A hold has no end until its pod is bound.
        ends = [each.status.end for each in state.reservations.by_kind[Kind.BOOKING].values()]
        return sorted({*(each.starts_at for each in statuses), *ends, *windows, *limit_holds, FOREVER - 1})

    return _TURNING_TIMES.get(state, (era_of(state, now), limit_holds), work_out)


def _is_plain(state: State, pod: Pod) -> bool:
    """Whether no filter reads its labels or its controller."""
    return not (
        pod.gang
        or pod.controller_kind in ("DaemonSet", "Node")
        or bookings_that_select(state, pod)
        or is_ruled(state, pod)
        or _has_a_ruled_gainer(state)
    )


def _has_a_ruled_gainer(state: State) -> bool:
    return any(uid in state.pods and state.pods[uid].rules.terms for uid in state.gainers)
