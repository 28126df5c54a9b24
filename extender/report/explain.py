"""Working out why a pod waits, where it would go and when it should start."""

import re

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from extender.model.errors import InputError, quoted, suggestion
from extender.model.maintenance import NodeClaim
from extender.model.pod import Pod
from extender.model.times import FOREVER, format_time
from extender.placement.autoscaling.scale_up import looks_schedulable
from extender.placement.devices import NOT_COUNTED
from extender.placement.framework import PodContext, Verdict, pod_context
from extender.placement.gangs.marks import lack_of_least_room
from extender.placement.gangs.search import fit_in_free_room
from extender.placement.queries.ends import booking_of, cut_short, end_to_show, misdirected
from extender.placement.queries.gangs import gang_status, starts_singly
from extender.placement.queries.policy import spec_error
from extender.placement.queries.workload import Workload, workload_of
from extender.placement.scoring.rank import named_keys, ranked
from extender.placement.stack import filter_ignoring_gang
from extender.placement.steps import run_to_end
from extender.report.obstacles import Obstacle, Obstacles
from extender.report.remedies import remedies
from extender.report.sight import Visible
from extender.report.standing import team_causes, with_limit_holds
from extender.report.waits import Judge, Wait, Why, for_another_scheduler
from extender.report.words import OVERDUE, sentence
from extender.simulate.forecast import forecast
from extender.state.cluster import State

_CANDIDATES = 3
_AUTOSCALERS = re.compile("cluster-?autoscaler|karpenter", re.IGNORECASE)


class Stage(Struct, rename="camel"):
    cause: str
    reason: str
    refused: int
    remaining: int


class Candidate(Struct):
    node: str
    rank: int
    keys: dict[str, float | None]
    """The lowest is best."""


class Report(Struct, rename="camel", kw_only=True):
    pod: str
    node: str | None = None
    """Where it runs, if it does."""
    causes: list[str] = field(default_factory=list)
    scheduler_message: str = ""
    nodes: int = 0
    stages: list[Stage] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    asked_node: str | None = None
    expected_start: str | None = None
    expected_node: str | None = None
    pods: int = 1
    starting_now: int = 0
    advice: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    """Those of `advice` that must all be followed. Of the rest, one is enough."""
    autoscaler_helps: bool | None = None
    quota: str | None = None
    """The ResourceQuota that keeps it from starting."""
    team: str | None = None
    warnings: list[str] = field(default_factory=list)
    """About its booking, whether it waits or runs."""
    end: str | None = None
    """When its time is up, if it runs and that is known."""
    workload: str = ""
    """What was asked about, as `KIND/NAME`. Of its waiting pods, `pod` is the next to start and `pods` the number."""
    now: str
    reason: str = ""
    """The one that `berth queue` gives."""
    why: Why | None = None
    blocked: bool = False
    """Whether it needs more than time."""
    starts_after: str | None = None
    """Instead of an expected start, if the forecast looked only this far ahead."""
    position: int | None = None
    in_the_way: list[Obstacle] = field(default_factory=list)
    running: int = 0
    overdue: bool = False
    submitted: bool = True
    absent: bool = False
    """Whether it exists, but no pod of it waits or runs."""
    autoscaler_seen: bool = False


def explain(
    state: State, pods: list[Pod], scheduler: str, node: str | None, now: int, visible: Visible = None
) -> Report:
    """The pods all run or all wait. Waiting ones ask for `scheduler`, but are in the state as Berth's."""
    pod = pods[0]
    report = Report(pod=pod.path, now=format_time(now), pods=len(pods), scheduler_message=pod.message)
    report.nodes = int(state.nodes.present.sum())
    if node is not None and state.nodes.get(node) is None:
        raise InputError(f"there is no node {quoted(node)}{suggestion(node, state.nodes.rows)}")
    if fault := misdirected(state, pod):
        report.warnings.append(fault)
    if pod.node:
        _add_running(report, state, pods, now)
        return report

    state = with_limit_holds(state, now)
    is_berths = scheduler in state.schedulers
    wait = Judge(state, now, visible).wait_of(pod)
    workload = workload_of(state, pod)
    _add_plain_causes(report, state, pod, scheduler, wait)
    if state.tenants:
        report.team = state.tenants.of(pod.namespace).name
        report.causes += team_causes(state, workload, visible, now) if workload else []
    report.causes += state.inheritance.unhonoured(pod)
    if workload and workload.gang and (note := run_to_end(lack_of_least_room(state, workload, now))):
        report.causes.append(note)
    context = pod_context(state, pod, now)
    verdict = filter_ignoring_gang(context)
    _add_stages(report, context, verdict, node)
    report.advice += report.required
    whole = workload or _completed(state, pod)
    if whole and not workload and not fit_in_free_room(state, whole, now):
        report.causes.append("There is also no room now for the whole gang, if the missing members are like this one.")

    start = None
    if not wait.is_blocked:
        start = _add_forecast(report, state, pods, Obstacles(state, pod, verdict, visible, now), now)
    if start != now:
        report.advice += remedies(state, whole, now) if whole else []
        report.autoscaler_helps = not looks_schedulable(state, pod, now)
        report.autoscaler_seen = _has_an_autoscaler(state)
    report.why, report.reason, report.blocked = (
        wait.given(start, now) if is_berths else for_another_scheduler(scheduler)
    )
    if not is_berths and wait.why is not Why.TURN and wait.text not in report.causes:
        report.causes.append(wait.text)
    return report


def _add_running(report: Report, state: State, pods: list[Pod], now: int) -> None:
    report.node, report.running = pods[0].node, len(pods)
    report.warnings += state.inheritance.unhonoured(pods[0])
    staying = [pod for pod in pods if not pod.terminating]
    if not staying:
        report.reason = "It is terminating."
        return
    ends = [end_to_show(state, pod, booking_of(state, pod, now)) for pod in staying]
    report.end = format_time(max(ends)) if max(ends) < FOREVER else None
    if min(ends) <= now:
        report.overdue, report.reason = True, OVERDUE
    _warn_if_cut_short(report, state, staying[0], now)


def _add_forecast(report: Report, state: State, pods: list[Pod], obstacles: Obstacles, now: int) -> int | None:
    """Also what is in the way, since that depends on where it is expected. The result is the first pod's start."""
    pod, workload = pods[0], workload_of(state, pods[0])
    members = workload.uids if workload and pod.uid in workload.uids else {pod.uid}
    nodes: list[str] = []
    leavers: list[Obstacle] = []

    def on_start(then: State, bound: Pod) -> None:
        _warn_if_cut_short(report, then, bound, bound.started)
        if bound.uid in members:
            nodes.append(bound.node)
            if len(nodes) == len(members):
                leavers.extend(obstacles.pods_gone_by(then, set(nodes), bound.started))

    started, later = forecast(state, {each.uid for each in pods} | members, now, on_start)
    report.starting_now = sum(started[each.uid].started == now for each in pods if each.uid in started)
    first = started.get(pod.uid)
    if first:
        report.expected_start, report.expected_node = format_time(first.started), first.node
    elif later is not None:
        report.starts_after = format_time(later)
    if report.asked_node or not first:
        asked = [report.asked_node] if report.asked_node else None
        report.in_the_way = obstacles.reservations(asked, asked) + obstacles.pods_on_full_nodes(asked)
    elif first.started > now:
        report.in_the_way = obstacles.reservations(None, nodes, first.started) + leavers
    else:
        report.in_the_way = leavers  # victims with no grace period
    return first.started if first else None


def _has_an_autoscaler(state: State) -> bool:
    """By its NodeClaims, its taints or its own pod. One that the cloud runs may show no sign."""
    taints = {taint.key for node in filter(None, state.nodes.nodes) for taint in node.taints}
    controllers = {pod.controller_name for pod in state.pods.values() if pod.is_replica}
    return bool(state.all(NodeClaim)) or any(map(_AUTOSCALERS.search, taints | controllers))


def _warn_if_cut_short(report: Report, state: State, pod: Pod, now: int) -> None:
    if (warning := cut_short(state, pod, booking_of(state, pod, now))) and warning not in report.warnings:
        report.warnings.append(warning)


def _completed(state: State, pod: Pod) -> Workload | None:
    """Its gang, with copies of it for the members that are missing."""
    gang = gang_status(state, pod.gang.key) if pod.gang else None
    if gang is None or gang.size_error:
        return None
    missing = (replace(pod, uid=f"missing/{number}") for number in range(len(gang.waiting), gang.size))
    return Workload(members, gang.key) if (members := (*gang.waiting, *missing)) else None


def _add_plain_causes(report: Report, state: State, pod: Pod, scheduler: str, wait: Wait) -> None:
    if scheduler not in state.schedulers:
        report.causes += [for_another_scheduler(scheduler).text, "The rest is what Berth would do."]
        report.required.append(f"create it with schedulerName: {state.schedulers[0]}")
    if wait.is_blocked and wait.why is not Why.LIMIT:
        report.causes.append(wait.text)
    if pod.gated:
        report.required.append("have the gate's owner, such as Kueue, remove spec.schedulingGates")
        report.causes += [sentence(error)] if (error := spec_error(state, pod)) else []
    if pod.devices.uncounted:
        report.causes.append(NOT_COUNTED)
    elif pod.devices.is_picky:
        report.causes.append(
            "Its claim has selectors or constraints that only kube-scheduler judges. The rest goes by its count."
        )
    gang = gang_status(state, pod.gang.key) if pod.gang and not starts_singly(state, pod) else None
    if gang and wait.why is Why.MEMBERS:
        lacking = max(gang.size - len(gang.waiting), 1)
        report.required.append(
            "give every member one size" if gang.size_error else f"create {lacking} more of its gang"
        )


def _add_stages(report: Report, context: PodContext, verdict: Verdict, node: str | None) -> None:
    nodes = context.nodes
    scope = nodes.present if node is None else nodes.mask(nodes.find([node]))
    report.asked_node, remaining = node, int(scope.sum())
    for reason, where in verdict.refusals:
        if refused := int((where & scope).sum()):
            remaining -= refused
            report.stages.append(Stage(reason.cause.value, reason.text, refused, remaining))
    order = ranked(context, np.flatnonzero(verdict.feasible))
    shown = np.flatnonzero(scope[order])[:_CANDIDATES]
    keys = dict(named_keys(context, order[shown]))
    for index, rank in enumerate(shown.tolist()):
        scores = {
            name: round(float(key[index]), 3) + 0.0 if np.isfinite(key[index]) else None for name, key in keys.items()
        }
        report.candidates.append(Candidate(nodes.names[order[rank]], rank + 1, scores))
