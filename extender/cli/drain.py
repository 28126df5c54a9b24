"""`berth drain`."""

import asyncio
import sys
import time
from contextlib import suppress
from http import HTTPStatus

import typer

from extender.cli.cluster import name_cluster, snapshot, with_client
from extender.cli.options import Format
from extender.cli.output import print_data, remark
from extender.cli.terminal import err, printable
from extender.cli.typed import parse_timing
from extender.kube.api.client import ApiError, Client
from extender.kube.feed import list_all
from extender.kube.kinds import API_VERSION, RESERVATIONS, WINDOWS
from extender.kube.manifests.selectors import parse_selector
from extender.kube.wire import Manifest
from extender.model.errors import InputError, within
from extender.model.maintenance import Window, WindowPhase
from extender.model.pod import Pod
from extender.model.records import Job
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.eviction.budgets import why_budgets_keep
from extender.placement.maintenance.lifecycle import in_turn_order
from extender.placement.maintenance.occupants import occupants, why_it_blocks
from extender.placement.queries.maintenance import nodes_in
from extender.placement.steps import run_to_end
from extender.report.drain import Fate, Impact, impacts_of
from extender.state.cluster import State
from extender.state.pod_ends import stated_duration


def run_drain(
    *,
    selector: str,
    name: str | None,
    start: str | None,
    duration: str | None,
    max_unavailable: str,
    job_wait: str,
    wait: bool,
    dry_run: bool,
    yes: bool,
    schedulers: list[str],
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    output: Format | None,
) -> None:
    with within("--selector"):
        spec: Manifest = {"nodeSelector": parse_selector(selector)}
    spec |= parse_timing(start, duration, "now", output)
    most = int(max_unavailable) if max_unavailable.isdecimal() else max_unavailable
    spec["drain"] = {"maxUnavailable": most, "jobWait": job_wait}
    metadata = {"name": name} if name else {"generateName": "drain-"}
    manifest = {"apiVersion": API_VERSION, "kind": WINDOWS.kind, "metadata": metadata, "spec": spec}

    async def look_ahead(client: Client) -> bool:
        """Whether there is cause to ask."""
        name_cluster(client)
        window = WINDOWS.decode(await client.send("POST", WINDOWS.path, manifest, params={"dryRun": "All"}))
        if window.error:
            raise InputError(window.error)
        if dry_run and output:
            print_data(manifest, output)
        if dry_run:
            _preview(await snapshot(client, schedulers), window, output)
            return False
        return await _warn_of_bookings(client, window, schedulers)

    async def run(client: Client) -> None:
        created = WINDOWS.decode(await client.send("POST", WINDOWS.path, manifest)).name
        fate = "Ctrl-C leaves it running" if wait else "It runs by itself"
        remark(f"Created MaintenanceWindow {created}. {fate}; deleting it undoes its cordons.", output)
        if wait:
            await _follow(client, created, output)
        if output:
            print_data(await client.get(f"{WINDOWS.path}/{created}"), output)

    if with_client(kubeconfig, context, look_ahead) and not yes and sys.stdin.isatty() and sys.stderr.isatty():
        _ask()
    if dry_run:
        return
    with suppress(KeyboardInterrupt):
        with_client(kubeconfig, context, run)


async def _warn_of_bookings(client: Client, window: Window, schedulers: list[str]) -> bool:
    """Whether any may be put at risk. The right to drain does not bring the right to read them."""
    try:
        if not any(each.status.assignments for each in await list_all(client, RESERVATIONS)):
            return False
        state = await snapshot(client, schedulers)
    except ApiError as error:
        err.print(printable(f"Bookings were not checked: {error}"), soft_wrap=True)
        return True
    impacts = impacts_of(state, window, int(time.time()))
    for line in _describe(impacts, window):
        err.print(printable(line), soft_wrap=True)
    return any(each.fate is not Fate.MOVES for each in impacts)


def _ask() -> None:
    try:
        is_agreed = typer.confirm("Drain anyway?", err=True)
    except typer.Abort:
        is_agreed = False
    if not is_agreed:
        raise InputError("nothing was created")


def _describe(impacts: list[Impact], window: Window) -> list[str]:
    lines = ["Bookings:"] if impacts else []
    for each in impacts:
        status = each.booking.status
        until = f"until {format_time(status.end)}" if status.end < FOREVER else "with no end"
        lines.append(f"   {each.fate}: {each.booking.key}, from {format_time(status.starts_at)} {until}. {each.detail}")
    if window.end >= FOREVER and any(each.fate is Fate.AT_RISK for each in impacts):
        lines.append(
            "With no --for, the drain stands in the way of every later booking on a node until that is finished."
        )
    return lines


def _preview(state: State, window: Window, output: Format | None) -> None:
    now = max(int(time.time()), window.start)
    order = run_to_end(in_turn_order(state, set(state.nodes.named(nodes_in(state, window))), now))
    if not order:
        raise InputError("--selector: it matches no node")
    for number, name in enumerate(order, start=1):
        left = occupants(state, name, now)
        remark(f"{number}. {name}", output)
        for pod in left.movable:
            remark(f"   moves: {pod.path}{_budget_note(state, pod)}", output)
        for pod in left.jobs:
            remark(f"   {_fate_of_job(state, pod, window, now)}{_budget_note(state, pod)}", output)
        for pod in left.blockers:
            remark(f"   blocks: {pod.path} {why_it_blocks(pod, now)}", output)
    for line in _describe(impacts_of(state, window, int(time.time())), window):
        remark(line, output)
    remark("Dry run: nothing was created.", output)


def _fate_of_job(state: State, pod: Pod, window: Window, start: int) -> str:
    """No turn begins before `start`, and nobody knows how long after it."""
    wait = window.drain.job_wait if window.drain else 0
    end = after(pod.started, stated_duration(pod, state.all(Job)))
    if start + wait < end < FOREVER:
        return (
            f"is evicted {format_duration(wait)} into the turn: {pod.path}, which states a run until {format_time(end)}"
        )
    return f"may finish: {pod.path}"


def _budget_note(state: State, pod: Pod) -> str:
    why = why_budgets_keep(state, pod)
    return why and f", but it {why}"


async def _follow(client: Client, name: str, output: Format | None) -> None:
    shown: dict[str, str] = {}
    while True:
        try:
            progress = WINDOWS.decode(await client.send("GET", f"{WINDOWS.path}/{name}")).progress
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                raise InputError(f"MaintenanceWindow {name} was deleted") from None
            raise
        lines = {turn.node: f"{turn.node}: {turn.state}. {turn.message}".rstrip(". ") for turn in progress.turns}
        lines[""] = f"{progress.phase}: {progress.message}" if progress.phase else "Waiting for Berth"
        for key, line in lines.items():
            if shown.get(key, f"{key}: Waiting") != line:
                remark(f"{time.strftime('%H:%M:%S')} {line}", output)
        shown = lines
        if progress.phase is WindowPhase.COMPLETED:
            return
        await asyncio.sleep(0.5)
