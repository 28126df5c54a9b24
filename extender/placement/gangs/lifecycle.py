"""The life of a gang plan: made, made again, seen through until all its members run, or lapsed."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from extender.model.actions import (
    Action,
    DeleteReservation,
    Evict,
    EvictionCause,
    RequeueAt,
    WriteReservation,
)
from extender.model.events import GangJudged, NodeBackedOff, Released
from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase, Reservation, ReservationStatus, StatusReason, own_reservation
from extender.model.times import FOREVER, after
from extender.placement.eviction.for_gangs import absent_members, can_be_cleared
from extender.placement.eviction.notices import only_reports, report
from extender.placement.gangs.hopeless import why_hopeless
from extender.placement.gangs.search import Outcome, fit_gang
from extender.placement.gangs.shortage import is_plainly_short
from extender.placement.gangs.steering import is_binding, steer
from extender.placement.queries.caches import WorkloadCache
from extender.placement.queries.gang_waits import is_gang_ruled
from extender.placement.queries.gangs import GangStatus, gang_status, members_to_start
from extender.placement.queries.limits import binding_limit
from extender.placement.queries.workload import Workload, search_inputs
from extender.placement.steps import Steps
from extender.state.cluster import State

LIFETIME = 600
"""A plan survives failed barriers for this long, since volumes can be slow."""

_FAILURES: WorkloadCache[Outcome] = WorkloadCache()


def start_gang(state: State, workload: Workload, now: int) -> Steps[Outcome]:
    """Find nodes for a complete gang. If that works, write its plan and steer its members."""
    outcome = yield from _start(state, workload, now)
    cause = "" if outcome.pod_nodes else (yield from why_hopeless(state, workload, now))
    if cause != state.gangs.hopeless.get(workload.gang, ""):
        yield GangJudged(workload.gang, cause)
    return Outcome([]) if cause else outcome


def _start(state: State, workload: Workload, now: int) -> Steps[Outcome]:
    if (yield from is_plainly_short(state, workload, now)) or binding_limit(state, workload, now):
        return Outcome([])
    inputs = search_inputs(state, workload, now)
    if failure := _FAILURES.find(state, workload.key, inputs):
        return failure
    outcome = yield from fit_gang(state, workload, now, state.history.last_node)
    if outcome is None:
        return Outcome([])
    if not outcome.pod_nodes:
        _FAILURES.put(state, workload.key, inputs, outcome)
    else:
        yield WriteReservation(_plan(state, workload, outcome.pod_nodes, now))
        if workload.hold_key in state.reservations.live:
            yield DeleteReservation(workload.hold_key)
        yield from _reconcile(state, workload.gang, now, may_replan=False)
    return outcome


def reconcile_plans(state: State, now: int) -> Iterator[Action]:
    for key in list(state.reservations.by_kind[Kind.GANG]):
        yield from _reconcile(state, key, now, may_replan=True)


def _plan(state: State, workload: Workload, pod_nodes: list[tuple[Pod, str]], start: int) -> Reservation:
    message = "Every member has a node."
    end = after(start, workload.run_time(state))
    status = ReservationStatus(phase=Phase.ACTIVE, start=start, end=end, reason=StatusReason.PLANNED, message=message)
    return own_reservation(workload.gang, Kind.GANG, pod_nodes, status)


def _reconcile(state: State, key: str, now: int, *, may_replan: bool) -> Iterator[Action]:
    plan, gang = state.reservations.live.get(key), gang_status(state, key)
    if plan is None:
        return
    planned = plan.status.node_of
    has_failed = gang and not gang.bound and state.gangs.setback(key, now) and not is_binding(state, planned)
    if gang is None or has_failed or not planned or state.gangs.is_whole(plan) or not (gang.waiting or gang.running):
        yield from _release(state, planned)
        yield DeleteReservation(key)
        return
    lapses = plan.status.starts_at + LIFETIME
    half_time = lapses - LIFETIME // 2
    if state.gangs.is_bound(plan):
        # Members that are still pulling an image are left alone. The plan stays only in case a kubelet rejects one.
        if now < lapses:
            yield RequeueAt(lapses)
        else:
            yield DeleteReservation(key)
    elif now >= half_time and not gang.bound and _awaits_victims(state, plan, now):
        yield WriteReservation(replace(plan, status=replace(plan.status, start=now, end=after(now, _length(plan)))))
        yield RequeueAt(now)
    elif (
        now >= lapses
        or plan.status.phase is Phase.EXPIRED
        or (key in state.gangs.in_waves and state.gangs.setback(key, now))
    ):
        yield from _lapse(state, plan, gang, now)
    else:
        yield from _carry_on(state, plan, gang, now, may_replan=may_replan)
        if key in state.reservations.live:
            yield RequeueAt(half_time if now < half_time else lapses)


def _carry_on(state: State, plan: Reservation, gang: GangStatus, now: int, *, may_replan: bool) -> Iterator[Action]:
    members = members_to_start(state, gang)
    if not members:
        yield from _release(state, plan.status.node_of)
    elif (yield from steer(state, plan, members, now)):
        return
    elif may_replan:
        yield from _replan(state, plan.key, now)
    else:
        # The search and the check disagree, so the same plan would come again at once.
        if is_gang_ruled(state, plan.key):
            yield from (
                NodeBackedOff(pod.uid, state.nodes.names[row], now, by_scheduler=False)
                for pod, row in absent_members(state, plan)[:1]
            )
        yield RequeueAt(now)


def _length(plan: Reservation) -> int:
    return FOREVER if plan.status.end >= FOREVER else plan.status.end - plan.status.starts_at


def _awaits_victims(state: State, plan: Reservation, now: int) -> bool:
    """Its lifetime does not run out while the victims on its nodes are within their grace periods."""
    rows = state.nodes.find(plan.status.nodes).tolist()
    if plan.status.phase is not Phase.EXPIRED and is_gang_ruled(state, plan.key):
        # Those that barred it may be on any node.
        gainers = state.gainers.intersection(plan.status.node_of)
        if any(now < state.attempts[uid].victims_until and uid not in state.assumed for uid in gainers):
            return True
    return plan.status.phase is not Phase.EXPIRED and any(
        any(pod.evicted and now < pod.outstays_at for pod in state.node_pods.on(row))
        and can_be_cleared(state, plan, row, now)
        for row in rows
    )


def _replan(state: State, key: str, now: int) -> Iterator[Action]:
    """Find nodes afresh for the members that are not bound, on the same nodes where that can be."""
    plan, gang = state.reservations.live.get(key), gang_status(state, key)
    if plan is None or gang is None or not (members := members_to_start(state, gang)):
        return
    planned = plan.status.node_of
    if is_binding(state, planned):
        return  # bindings are on their way, and the watch will show how they ended
    yield from _release(state, planned)
    workload = Workload(members, key)
    outcome = yield from fit_gang(state, workload, now, lambda pod: planned.get(pod.uid))
    if outcome is None or key not in state.reservations.live or is_binding(state, planned):
        return
    bound = [(pod, pod.node) for pod in gang.bound if pod.uid in planned]
    if outcome.pod_nodes:
        yield WriteReservation(_plan(state, workload, bound + outcome.pod_nodes, plan.status.start or now))
        yield from _release(state, planned)  # any that filter has let in during the search
        yield from _reconcile(state, key, now, may_replan=False)
    elif planned.keys() & state.assumed.keys():
        yield RequeueAt(now)  # the search took those for other pods' load
    elif not bound:
        yield DeleteReservation(key)
    elif plan.status.reason == StatusReason.PLANNED:
        stranded = replace(
            plan.status, reason=StatusReason.PARTLY_BOUND, message="Some members are bound, and the rest lack room."
        )
        yield WriteReservation(own_reservation(key, Kind.GANG, bound, stranded))


def _release(state: State, planned: Mapping[str, str]) -> Iterator[Action]:
    for uid in planned.keys() & state.assumed.keys():
        if uid in state.assumed and not state.assumed[uid].bind_sent:
            yield Released(uid)


def _lapse(state: State, plan: Reservation, gang: GangStatus, now: int) -> Iterator[Action]:
    """The plan stays until its bound members have gone: it is the only sign that they never ran whole."""
    planned = plan.status.node_of
    if is_binding(state, planned):
        return
    if plan.status.phase is not Phase.EXPIRED:
        message = "The gang did not start whole in time."
        yield WriteReservation(
            replace(plan, status=replace(plan.status, phase=Phase.EXPIRED, reason=StatusReason.LAPSED, message=message))
        )
        # Its nodes are closed to it for a while, so that others get their turn.
        yield from (
            NodeBackedOff(pod.uid, planned[pod.uid], now, by_scheduler=False)
            for pod in gang.waiting
            if pod.uid in planned
        )
    why = "to give its room back, since its gang did not start whole in time"
    for pod in gang.running:
        if only_reports(state):
            yield report(pod, why)
        elif pod.uid not in state.evictions.asked and pod.uid not in state.evictions.refused:
            yield Evict(pod, f"Evicted {why}.", EvictionCause.LAPSED_GANG)
    if not gang.running or only_reports(state):
        yield DeleteReservation(plan.key)
