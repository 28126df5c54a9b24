"""`berth explain`."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from extender.cli.cluster import snapshot, with_client
from extender.cli.explain.causes import add_marks, add_quota, add_quota_of_unsubmitted
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.cli.terminal import say
from extender.cli.typed import describe_moment
from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.kinds import PODS
from extender.kube.manifests.expand import CONTROLLERS, expand, priorities_of, read_object
from extender.kube.manifests.files import read_manifests
from extender.kube.wire import Manifest
from extender.model.errors import InputError, within
from extender.model.events import Object, Upserted
from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.times import format_duration, parse_time
from extender.report.explain import Report
from extender.report.explain import explain as work_out

_COMPANIONS = ("PodGroup", "ResourceClaim", "ResourceClaimTemplate")


def run_explain(
    *,
    pod: str | None,
    node: str | None,
    file: Path | None,
    schedulers: list[str],
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    output: Format | None,
) -> None:
    if (file is None and pod is None) or (file and node):
        raise InputError("give POD [NODE], or -f FILE [NODE]")
    manifests, now = read_manifests(file) if file else [], int(time.time())
    manifest = _workload_in(file, manifests) if file else None

    async def run(client: Client) -> Report:
        records: list[Object] = []
        if manifest:
            for each in manifests:
                each["metadata"].setdefault("namespace", namespace or client.namespace)
            with within(str(file)):
                pods, records = await _unsubmitted(client, manifest, now)
                records += filter(None, (read_object(each) for each in manifests if each["kind"] in _COMPANIONS))
        else:
            path = f"{collection_path('v1', 'pods', namespace or client.namespace)}/{(pod or '').rpartition('/')[2]}"
            pods = [PODS.decode(await client.send("GET", path))]
        state = await snapshot(client, schedulers)
        ours = [each if each.scheduler in schedulers else replace(each, scheduler=schedulers[0]) for each in pods]
        for value in (*records, *ours):
            state.apply(Upserted(value))
        ours = [state.completed(each) for each in ours]
        report = work_out(state, ours, pods[0].scheduler, pod if file else node, now)
        if report.node is None:
            add_marks(report, state, ours[0], now)
            add_quota_of_unsubmitted(report, state, ours) if file else add_quota(report, state, ours[0])
        return report

    report = with_client(kubeconfig, context, run)
    print_data(report, output) if output else _print(report, now)


def _workload_in(file: Path, manifests: list[Manifest]) -> Manifest:
    found = [each for each in manifests if each["kind"] in ("Pod", *CONTROLLERS)]
    if len(found) != 1:
        raise InputError(f"{file}: expected one pod or workload, and found {len(found)}")
    return found[0]


async def _unsubmitted(client: Client, manifest: Manifest, now: int) -> tuple[list[Pod], list[Object]]:
    classes = []
    with suppress(ApiError):
        classes = (await client.get("/apis/scheduling.k8s.io/v1/priorityclasses"))["items"]
    pods, records = expand(manifest, priorities_of(classes))
    if not pods:
        raise InputError("it makes no pods")
    return [replace(each, uid=f"new/{each.uid}", created=now, node="", finished=False) for each in pods], records


def _print(report: Report, now: int) -> None:
    if report.node is not None:
        _print_bound(report, now)
        return
    say(report.pod, "bold")
    for cause in (*report.causes, *report.warnings):
        say(cause, "yellow")
    if report.scheduler_message:
        say(f"kube-scheduler says: {report.scheduler_message}", "dim")
    say(f"\nNode {report.asked_node}" if report.asked_node else f"\n{report.nodes:6} nodes in all")
    for stage in report.stages:
        say(
            f"  refused: {stage.reason}"
            if report.asked_node
            else f"{stage.remaining:6} left: {stage.refused} {stage.reason}"
        )
    if report.asked_node and not report.stages:
        say("  It passes every stage.")
    if report.candidates:
        say("\nBest nodes, by keys of which the lowest is best:")
    for each in report.candidates:
        say(f"{each.rank:6}. {each.node}  " + ", ".join(f"{name} {score}" for name, score in each.keys.items()))
    say(f"\n{_expectation(report, now)}", "bold")
    if report.pods > 1 and not report.quota:
        say(f"{report.starting_now} of its {report.pods} pods would start now.")
    options = [each for each in report.advice if each not in report.required]
    lead_in = "Then, to start it now, do one of these" if report.required else "To start it now, do one of these"
    for heading, advice in (("First", report.required), (lead_in, options)):
        if advice:
            say(f"{heading}:\n" + "\n".join(f"  - {each}" for each in advice))
    if report.autoscaler_helps is False:
        say("No autoscaler will add a node: to an autoscaler the pod looks schedulable.")


def _print_bound(report: Report, now: int) -> None:
    say(f"{report.pod} is bound to {report.node}." if report.node else f"{report.pod} has finished.")
    if report.end:
        end = parse_time(report.end)
        say(f"Its time {'is' if now < end else 'was'} up at {describe_moment(end)}.")
    for warning in report.warnings:
        say(warning, "yellow")


def _expectation(report: Report, now: int) -> str:
    if report.expected_start is None:
        is_barred = report.required or any(stage.cause == Cause.INVALID.value for stage in report.stages)
        return (
            "It cannot start as it is."
            if is_barred
            else "No start can be foreseen: it fits nowhere, or work that runs or waits ahead of it states no end."
        )
    start = parse_time(report.expected_start)
    if start <= now:
        return f"It can start now, on {report.expected_node}."
    when = f"{describe_moment(start)}, in {format_duration(start - now)}"
    return f"Expected start: {when}, on {report.expected_node}, if stated durations are kept."
