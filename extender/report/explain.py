"""Working out why a pod waits, where it would go and when it should start."""

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from extender.model.errors import InputError, quoted, suggestion
from extender.model.pod import Pod
from extender.model.times import FOREVER, format_time
from extender.placement.autoscaling.scale_up import looks_schedulable
from extender.placement.devices import NOT_COUNTED
from extender.placement.framework import PodContext, Verdict, pod_context
from extender.placement.gangs.hopeless import why_hopeless
from extender.placement.gangs.search import fit_in_free_room
from extender.placement.queries.ends import booking_of, cut_short, end_to_show, misdirected
from extender.placement.queries.gang_waits import unknown_cause
from extender.placement.queries.gangs import GangStatus, gang_status, starts_singly, what_is_missing
from extender.placement.queries.policy import spec_error
from extender.placement.queries.workload import Workload, workload_of
from extender.placement.scoring.rank import named_keys, ranked
from extender.placement.stack import filter_ignoring_gang
from extender.placement.steps import run_to_end
from extender.report.remedies import remedies
from extender.report.standing import team_causes, with_limit_holds
from extender.simulate.forecast import forecast
from extender.state.cluster import State

_CANDIDATES = 3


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


def explain(state: State, pods: list[Pod], scheduler: str, node: str | None, now: int) -> Report:
    """For the first pod, which asks for `scheduler`. All are in the state as Berth's."""
    pod = pods[0]
    report = Report(pod=pod.path, pods=len(pods), scheduler_message=pod.message, nodes=int(state.nodes.present.sum()))
    if node is not None and state.nodes.get(node) is None:
        raise InputError(f"there is no node {quoted(node)}{suggestion(node, state.nodes.rows)}")
    if not pod.finished and (fault := misdirected(state, pod)):
        report.warnings.append(fault)
    if pod.node or pod.finished:
        report.node = pod.node
        if not pod.finished and not pod.terminating:
            end = end_to_show(state, pod, booking_of(state, pod, now))
            report.end = format_time(end) if end < FOREVER else None
            _warn_if_cut_short(report, state, pod, now)
        return report
    state = with_limit_holds(state, now)
    workload = workload_of(state, pod)
    _add_plain_causes(report, state, pod, scheduler, workload, now)
    if state.tenants:
        report.team = state.tenants.of(pod.namespace).name
        report.causes += team_causes(state, workload, now) if workload else []
    context = pod_context(state, pod, now)
    _add_stages(report, context, filter_ignoring_gang(context), node)
    report.advice += report.required
    whole = workload or _completed(state, pod)
    hypothetical = remedies(state, whole, now) if whole else []
    if whole and not workload and not fit_in_free_room(state, whole, now):
        report.causes.append("There is also no room now for the whole gang, if the missing members are like this one.")
    helps = not looks_schedulable(state, pod, now)

    def on_start(then: State, bound: Pod) -> None:
        _warn_if_cut_short(report, then, bound, bound.started)

    started = forecast(state, {each.uid for each in pods}, now, on_start).starts
    report.starting_now = sum(each.started == now for each in started.values())
    if first := started.get(pod.uid):
        report.expected_start, report.expected_node = format_time(first.started), first.node
    if not first or first.started > now:
        report.advice += hypothetical
        report.autoscaler_helps = helps
    return report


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


def _add_plain_causes(
    report: Report, state: State, pod: Pod, scheduler: str, workload: Workload | None, now: int
) -> None:
    if scheduler not in state.schedulers:
        report.causes.append(f"Its scheduler is {scheduler}, not Berth. The rest is what Berth would do.")
        report.required.append(f"create it with schedulerName: {state.schedulers[0]}")
    if pod.gated:
        report.causes.append("It has a scheduling gate, so no scheduler looks at it.")
        report.required.append("have the gate's owner, such as Kueue, remove spec.schedulingGates")
    if pod.devices.uncounted:
        report.causes.append(NOT_COUNTED)
    elif pod.devices.is_picky:
        report.causes.append(
            "Its claim has selectors or constraints that only kube-scheduler judges. The rest goes by its count."
        )
    if error := spec_error(state, pod):
        report.causes.append(error[0].upper() + error[1:])
    elif pod.gang and (gang := gang_status(state, pod.gang.key)) and not starts_singly(state, pod) and not pod.gated:
        if workload is None:
            missing = what_is_missing(state, gang, pod).detail
            report.causes.append(f"{missing[0].upper()}{missing[1:]}. It has {len(gang.waiting)}.")
            lacking = max(gang.size - len(gang.waiting), 1)
            report.required.append(
                "give every member one size" if gang.size_error else f"create {lacking} more of its gang"
            )
        elif cause := run_to_end(why_hopeless(state, workload, now)):
            report.causes.append(f"Gang {quoted(gang.name)} {cause}.")
        else:
            report.causes += _refusals_of_others(gang, pod)
            report.causes.append(f"It starts only with all {gang.size} of its gang. The stages are for it alone.")


def _refusals_of_others(gang: GangStatus, pod: Pod) -> list[str]:
    """The pod's own message is shown anyway."""
    refused = next((each for each in gang.waiting if each.uid != pod.uid and unknown_cause(each)), None)
    return (
        [f"kube-scheduler last refused its gang's member {refused.name}: {unknown_cause(refused)}."] if refused else []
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
