"""`berth drain`."""

import asyncio
import time
from contextlib import suppress
from http import HTTPStatus

from extender.cli.cluster import name_cluster, snapshot, with_client
from extender.cli.options import Format
from extender.cli.output import print_data, remark
from extender.cli.typed import parse_selector, parse_timing
from extender.kube.api.client import ApiError, Client
from extender.kube.kinds import API_VERSION, WINDOWS
from extender.kube.wire import Manifest
from extender.model.errors import InputError, within
from extender.model.maintenance import Window, WindowPhase
from extender.model.pod import Pod
from extender.placement.eviction.budgets import why_budgets_keep
from extender.placement.maintenance.lifecycle import in_turn_order
from extender.placement.maintenance.occupants import occupants, why_it_blocks
from extender.placement.queries.maintenance import nodes_in
from extender.placement.steps import run_to_end
from extender.state.cluster import State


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

    async def run(client: Client) -> None:
        name_cluster(client)
        window = WINDOWS.decode(await client.send("POST", WINDOWS.path, manifest, params={"dryRun": "All"}))
        if window.error:
            raise InputError(window.error)
        if dry_run and output:
            print_data(manifest, output)
        if dry_run:
            _preview(await snapshot(client, schedulers), window, output)
            return
        created = WINDOWS.decode(await client.send("POST", WINDOWS.path, manifest)).name
        remark(
            f"Created MaintenanceWindow {created}. Ctrl-C leaves it running; deleting it undoes its cordons.", output
        )
        if wait:
            await _follow(client, created, output)
        if output:
            print_data(await client.get(f"{WINDOWS.path}/{created}"), output)

    with suppress(KeyboardInterrupt):
        with_client(kubeconfig, context, run)


def _preview(state: State, window: Window, output: Format | None) -> None:
    now = max(int(time.time()), window.start)
    order = run_to_end(in_turn_order(state, set(state.nodes.named(nodes_in(state, window))), now))
    if not order:
        raise InputError("--selector: it matches no node")
    for number, name in enumerate(order, start=1):
        left = occupants(state, name, now)
        remark(f"{number}. {name}", output)
        for pod in left.movable + left.jobs:
            remark(
                f"   {'moves' if pod in left.movable else 'may finish'}: {pod.path}{_budget_note(state, pod)}", output
            )
        for pod in left.blockers:
            remark(f"   blocks: {pod.path} {why_it_blocks(pod, now)}", output)
    remark("Dry run: nothing was created.", output)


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
