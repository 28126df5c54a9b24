"""The queue: one row to a workload, for `berth queue` and the page."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from extender.model.pod import Pod
from extender.model.resources import has_accelerator
from extender.model.times import FOREVER, format_time
from extender.placement.queries.ends import booking_of, end_to_show
from extender.placement.queries.order import pod_order, seniority
from extender.placement.queries.standings import Standings
from extender.placement.queries.workload import Workload, workload_of
from extender.placement.queue.fair_queue import in_fair_order
from extender.placement.steps import run_to_end
from extender.report.owners import Owner, owner_of
from extender.report.sight import Visible, may_see
from extender.report.standing import with_limit_holds
from extender.report.waits import IN_GENERAL, Judge, Wait, Why
from extender.report.words import OVERDUE, accelerators
from extender.simulate.forecast import Forecast, forecast
from extender.state.cluster import State

_MOST_JUDGED = 1000
"""Classes of equal workloads, from the front of the queue."""


class QueueRequest(Struct, frozen=True, kw_only=True):
    namespace: str | None = None
    """None lists them all."""
    visible: Visible = None
    """Other namespaces' rows are listed too, but with a reason that tells nothing of their specs."""


class RowState(StrEnum):
    RUNNING = "Running"
    OVERDUE = "Overdue"
    TERMINATING = "Terminating"
    PARTLY_RUNNING = "PartlyRunning"
    WAITING = "Waiting"
    GATED = "Gated"
    BLOCKED = "Blocked"
    """It needs more than time."""


class Row(Struct, rename="camel", kw_only=True):
    """Times are RFC 3339."""

    namespace: str
    name: str
    team: str | None
    """None if the cluster has no Teams."""
    pods: int
    state: RowState = RowState.RUNNING
    expected_start: str | None = None
    """Of its next pod."""
    starts_after: str | None = None
    """Instead of that, if the forecast looked only this far ahead."""
    reason: str = ""
    why: Why | None = None
    """The kind of `reason`, while a pod waits."""
    kind: str
    running: int
    """How many of its pods have a node."""
    gpus: int
    """Accelerators of any kind, over all its pods."""
    priority: int
    created: str
    position: int | None = None
    """Its place in the whole cluster's queue, from 1. Work that needs more than time is given none."""
    end: str | None = None
    """When the time of its last running pod is up, if that is known."""
    overdue: bool = False
    """Whether any of its pods runs past its time."""


class Queue(Struct, rename="camel"):
    workloads: list[Row]
    """Those that run, the soonest end first; then those that wait, in the order of service."""
    now: str


def list_queue(state: State, request: QueueRequest, now: int) -> Queue:
    state = with_limit_holds(state, now)
    groups = _groups(state)
    rows = {
        owner: _row(state, owner, pods, now)
        for owner, pods in groups.items()
        if request.namespace in (None, owner.namespace)
    }
    leads = _leads(groups)
    running = sorted(
        (row for owner, row in rows.items() if owner not in leads),
        key=lambda row: (row.end is None, row.end, row.namespace, row.name),
    )

    judge, waits = Judge(state, now, request.visible, _MOST_JUDGED), dict[Owner, Wait]()
    for position, owner in enumerate(_in_order_of_service(state, leads, now), start=1):
        if owner in rows:
            waits[owner] = judge.wait_of(leads[owner])
            rows[owner].position = position
    hopeful = {leads[owner].uid for owner, wait in waits.items() if not wait.is_blocked}
    started, later = forecast(state, hopeful, now) if hopeful else Forecast({}, None)
    for owner, wait in waits.items():
        bound = started.get(leads[owner].uid)
        start = bound.started if bound else None
        _add_wait(rows[owner], wait.given(start, now), start, is_seen=may_see(request.visible, owner.namespace))
        if start is None and later is not None and not wait.is_blocked:
            rows[owner].starts_after = format_time(later)
    return Queue(running + [rows[owner] for owner in waits], format_time(now))


def positions(state: State, now: int) -> dict[str, int]:
    """Each waiting workload's place in the queue, by the UID of its next pod."""
    leads = _leads(_groups(state))
    return {leads[owner].uid: place for place, owner in enumerate(_in_order_of_service(state, leads, now), start=1)}


def _groups(state: State) -> dict[Owner, list[Pod]]:
    """Other schedulers' pods count only if they take accelerators, or every service would be listed."""
    groups: defaultdict[Owner, list[Pod]] = defaultdict(list)
    for pod in state.pods.values():
        if not pod.is_daemon and (pod.scheduler in state.schedulers or has_accelerator(pod.requests)):
            groups[owner_of(pod)].append(pod)
    return groups


def _leads(groups: dict[Owner, list[Pod]]) -> dict[Owner, Pod]:
    return {owner: lead for owner, pods in groups.items() if (lead := next_to_start(pods))}


def next_to_start(pods: Iterable[Pod]) -> Pod | None:
    """The waiting pod that speaks for the rest."""
    return min((pod for pod in pods if not pod.node), key=lambda pod: (pod.gated, pod_order(pod)), default=None)


def _in_order_of_service(state: State, leads: dict[Owner, Pod], now: int) -> list[Owner]:
    """The order in which a pass gives holds. Backfill may start later work sooner. What no pass serves comes last."""
    owners: dict[Workload, Owner] = {}
    unserved = []
    for owner, pod in leads.items():
        is_served = pod.scheduler in state.schedulers and not pod.gated
        if is_served and (workload := workload_of(state, pod)) and workload not in owners:
            owners[workload] = owner
        else:
            unserved.append(owner)
    namespaces = {owner.namespace for owner in owners.values()}
    if state.tenants and len(namespaces) > 1:
        served = list(run_to_end(in_fair_order(state, list(owners), Standings(state, namespaces, now), lambda _: ())))
    else:
        served = sorted(owners, key=lambda workload: seniority(state.reservations.live, workload))
    return [owners[workload] for workload in served] + sorted(unserved, key=lambda owner: pod_order(leads[owner]))


def _row(state: State, owner: Owner, pods: list[Pod], now: int) -> Row:
    bound = [pod for pod in pods if pod.node]
    row = Row(
        namespace=owner.namespace,
        name=owner.name,
        kind=owner.kind,
        team=state.tenants.of(owner.namespace).name if state.tenants else None,
        pods=len(pods),
        running=len(bound),
        gpus=sum(accelerators(pod.requests) for pod in pods),
        priority=min(pod.priority for pod in pods),
        created=format_time(min(pod.created for pod in pods)),
    )
    ends = [end_to_show(state, pod, booking_of(state, pod, now)) for pod in bound if not pod.terminating]
    if ends and max(ends) < FOREVER:
        row.end = format_time(max(ends))
    if ends and min(ends) <= now:
        row.state, row.overdue = RowState.OVERDUE, True
        row.reason = OVERDUE
    elif bound and not ends:
        row.state = RowState.TERMINATING
    return row


def _add_wait(row: Row, wait: Wait, start: int | None, *, is_seen: bool) -> None:
    row.why, row.reason = wait.why, wait.text if is_seen else IN_GENERAL[wait.why]
    row.expected_start = None if start is None else format_time(start)
    if wait.is_blocked:
        row.position = None
    if row.running:
        row.state = RowState.PARTLY_RUNNING
    elif wait.why is Why.GATED:
        row.state = RowState.GATED
    else:
        row.state = RowState.BLOCKED if wait.is_blocked else RowState.WAITING
