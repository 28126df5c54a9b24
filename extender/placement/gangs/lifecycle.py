"""The life of a gang plan: made, mended, seen through to the last bind, or lapsed."""

from collections.abc import Iterator

from msgspec.structs import replace

from extender.model.actions import (
    Action,
    DeleteReservation,
    Evict,
    EvictionCause,
    Nominate,
    Pause,
    RequeueAt,
    WriteReservation,
)
from extender.model.events import NodeBackedOff, Released
from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase, Reservation, ReservationStatus, own_reservation
from extender.model.times import FOREVER, after
from extender.placement.eviction.notices import only_reports, report
from extender.placement.eviction.reclaim import can_be_cleared
from extender.placement.filters.static import static_filters
from extender.placement.framework import pod_context
from extender.placement.gangs.search import Outcome, is_plainly_short, map_gang
from extender.placement.queries.gangs import GangStatus, gang_status, members_to_start, planned_nodes
from extender.placement.queries.workload import Workload, search_inputs
from extender.placement.stack import accepts, filter_ignoring_capacity
from extender.placement.steps import Steps
from extender.state.cluster import State

LIFETIME = 600
"""A plan survives failed barriers for this long, since volumes can be slow."""


def start_gang(state: State, workload: Workload, now: int) -> Steps[Outcome]:
    """Map a complete gang. If that works, write its plan and steer its members."""
    if (yield from is_plainly_short(state, workload, now)):
        return Outcome([])
    present, (then, note) = search_inputs(state, workload, now), workload.last.plan
    if present == then:
        return Outcome([], note)
    outcome = yield from map_gang(state, workload, now, state.history.last_node)
    if outcome is None:
        return Outcome([])
    if not outcome.pod_nodes:
        workload.last.plan = present, outcome.note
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
    status = ReservationStatus(phase=Phase.ACTIVE, start=start, end=end, reason="Planned", message=message)
    return own_reservation(workload.gang, Kind.GANG, pod_nodes, status)


def _reconcile(state: State, key: str, now: int, *, may_replan: bool) -> Iterator[Action]:
    plan, gang = state.reservations.live.get(key), gang_status(state, key)
    if plan is None:
        return
    planned = planned_nodes(state, plan)
    if gang is None or not planned or state.gangs.is_whole(plan) or not (gang.waiting or gang.running):
        yield from _release(state, planned)
        yield DeleteReservation(key)
        return
    lapses = (plan.status.start or 0) + LIFETIME
    if state.gangs.is_bound(plan):
        # Members that are still pulling an image are left alone. The plan stays only in case a kubelet rejects one.
        yield RequeueAt(lapses) if now < lapses else DeleteReservation(key)
    elif now >= lapses - LIFETIME // 2 and not gang.bound and _awaits_victims(state, plan, now):
        yield WriteReservation(replace(plan, status=replace(plan.status, start=now, end=after(now, _length(plan)))))
        yield RequeueAt(now)
    elif now >= lapses:
        yield from _lapse(state, plan, gang, now)
    else:
        if now < lapses - LIFETIME // 2:
            yield RequeueAt(lapses - LIFETIME // 2)
        yield RequeueAt(lapses)
        members = members_to_start(state, gang)
        if not members:
            yield from _release(state, planned)
        elif not (yield from _steer(state, plan, members, now)):
            yield from _replan(state, key, now) if may_replan else [RequeueAt(now)]


def _length(plan: Reservation) -> int:
    return FOREVER if plan.status.end >= FOREVER else plan.status.end - (plan.status.start or 0)


def _awaits_victims(state: State, plan: Reservation, now: int) -> bool:
    """Its lifetime does not run out while the victims on its nodes are within their grace periods."""
    rows = state.nodes.find({assignment.node for assignment in plan.status.assignments}).tolist()
    return plan.status.phase is not Phase.EXPIRED and any(
        any(pod.evicted and now < pod.outstays_at for pod in state.node_pods.on(row))
        and can_be_cleared(state, plan, row, now)
        for row in rows
    )


def _steer(state: State, plan: Reservation, members: tuple[Pod, ...], now: int) -> Steps[bool]:
    """Nominate each member's node. False if the plan no longer holds."""
    planned = planned_nodes(state, plan)
    if any(pod.uid not in planned for pod in members):
        return False
    for pod in members:
        node = planned[pod.uid]
        if pod.uid not in state.gangs.waiting.get(plan.key, ()) or plan.key not in state.reservations.live:
            continue
        if pod.uid in state.assumed:
            if not state.assumed[pod.uid].bind_sent and not _still_suits(state, pod, node, now):
                return False
            yield Pause()
        elif accepts(state, pod, node, now):
            yield Nominate(pod, node, now)
        elif not _awaits_evictions(state, plan, pod, node, now):
            yield NodeBackedOff(pod.uid, node, now, by_scheduler=False)
            return False
        else:
            yield Pause()
    return True


def _still_suits(state: State, pod: Pod, node: str, now: int) -> bool:
    return bool(static_filters(pod_context(state, pod, now)).feasible[state.nodes.find([node])].any())


def _awaits_evictions(state: State, plan: Reservation, pod: Pod, node: str, now: int) -> bool:
    row = state.nodes.rows.get(node)
    if row is None or not filter_ignoring_capacity(pod_context(state, pod, now)).feasible[row]:
        return False
    return can_be_cleared(state, plan, row, now)


def _replan(state: State, key: str, now: int) -> Iterator[Action]:
    """Map the members that are not bound afresh, on the same nodes where that can be."""
    plan, gang = state.reservations.live.get(key), gang_status(state, key)
    if plan is None or gang is None or not (members := members_to_start(state, gang)):
        return
    planned = planned_nodes(state, plan)
    if _is_binding(state, planned):
        return  # bindings are on their way, and the watch will show how they ended
    yield from _release(state, planned)
    workload = Workload(members, key)
    outcome = yield from map_gang(state, workload, now, lambda pod: planned.get(pod.uid))
    if outcome is None or key not in state.reservations.live or _is_binding(state, planned):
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
    elif plan.status.reason == "Planned":
        stranded = replace(plan.status, reason="PartlyBound", message="Some members are bound, and the rest lack room.")
        yield WriteReservation(own_reservation(key, Kind.GANG, bound, stranded))


def _is_binding(state: State, planned: dict[str, str]) -> bool:
    return any(state.assumed[uid].bind_sent for uid in planned.keys() & state.assumed.keys())


def _release(state: State, planned: dict[str, str]) -> Iterator[Action]:
    for uid in planned.keys() & state.assumed.keys():
        if uid in state.assumed and not state.assumed[uid].bind_sent:
            yield Released(uid)


def _lapse(state: State, plan: Reservation, gang: GangStatus, now: int) -> Iterator[Action]:
    """The plan stays until its bound members have gone: it is the only sign that they never ran whole."""
    planned = planned_nodes(state, plan)
    if _is_binding(state, planned):
        return
    if plan.status.phase is not Phase.EXPIRED:
        message = "The gang did not start whole in time."
        yield WriteReservation(
            replace(plan, status=replace(plan.status, phase=Phase.EXPIRED, reason="Lapsed", message=message))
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
