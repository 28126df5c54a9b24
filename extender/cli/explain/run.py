"""`berth explain`."""

import sys
import time
from contextlib import nullcontext
from http import HTTPStatus
from pathlib import Path

from msgspec.structs import replace

from extender.cli.answers import open_source
from extender.cli.cluster import with_client
from extender.cli.explain.absent import report_on_absent
from extender.cli.explain.text import print_report
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.cli.viewer import Viewer
from extender.kube.api.client import Client, unless
from extender.kube.manifests.files import parse_manifests, read_manifests, read_stream
from extender.kube.wire import Manifest
from extender.model.errors import InputError, within
from extender.questions.explaining import (
    KINDS_READ,
    WORKLOADS,
    ExplainRequest,
    answer_explain,
    read_priorities,
)
from extender.questions.own_pods import read_own_pods
from extender.questions.waiting import Explain
from extender.report.explain import Report

_STDIN = Path("-")


def run_explain(
    *,
    pod: str | None,
    node: str | None,
    file: Path | None,
    verbose: bool,
    schedulers: list[str],
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    output: Format | None,
) -> None:
    if (file is None and not pod) or (file and node):
        raise InputError("give POD [NODE], KIND/NAME [NODE], or -f FILE [NODE]")
    source = "standard input" if file == _STDIN else str(file)
    manifests = _read(file, source) if file else []

    async def run(client: Client) -> Report:
        request = ExplainRequest(
            namespace=namespace or client.namespace,
            target="" if file else pod or "",
            manifests=manifests,
            priorities=await read_priorities(client) if file else {},
            node=pod if file else node,
        )
        cluster = await open_source(client, schedulers)
        with within(source) if file else nullcontext():
            if isinstance(cluster, Viewer):
                report = await cluster.answer(await _for_the_viewer(client, request))
            else:
                report = answer_explain(cluster, request, int(time.time()))
        return report or await report_on_absent(client, request)

    report = with_client(kubeconfig, context, run)
    if output:
        print_data(report, output)
    else:
        print_report(report, verbose=verbose)


def _read(file: Path, source: str) -> list[Manifest]:
    if file != _STDIN:
        manifests = read_manifests(file)
    else:
        with within(source):
            manifests = parse_manifests(read_stream(sys.stdin.buffer))
    if not manifests:
        raise InputError(f"{source}: it holds no pod or workload")
    return manifests


async def _for_the_viewer(client: Client, request: ExplainRequest) -> Explain:
    """A file may hold Secrets too, and they stay here."""
    workload = next((each for each in request.manifests if each["kind"] in WORKLOADS), None)
    namespace = str(workload["metadata"].get("namespace", request.namespace)) if workload else request.namespace
    manifests = [each for each in request.manifests if each["kind"] in KINDS_READ]
    if request.manifests and not workload:
        raise InputError("it holds no pod or workload")
    with unless(HTTPStatus.FORBIDDEN):
        return Explain(replace(request, manifests=manifests), await read_own_pods(client, namespace))
    raise InputError(f"you are forbidden to list pods in namespace {namespace}; ask for the role view there")
