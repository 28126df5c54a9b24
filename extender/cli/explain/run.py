"""`berth explain`."""

import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path

from extender.cli.cluster import snapshot, with_client
from extender.cli.explain.absent import report_on_absent
from extender.cli.explain.text import print_report
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.kube.api.client import ApiError, Client
from extender.kube.manifests.expand import priorities_of
from extender.kube.manifests.files import parse_manifests, read_manifests
from extender.kube.wire import Manifest
from extender.model.errors import InputError, within
from extender.report.explain import Report
from extender.server.explaining import ExplainRequest, answer_explain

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
            priorities=await _priorities(client) if file else {},
            node=pod if file else node,
        )
        state = await snapshot(client, schedulers)
        with within(source) if file else nullcontext():
            report = answer_explain(state, request, int(time.time()))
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
            try:
                manifests = parse_manifests(sys.stdin.buffer.read().decode("utf-8-sig"))
            except UnicodeDecodeError:
                raise InputError("it is not UTF-8 text") from None
    if not manifests:
        raise InputError(f"{source}: it holds no pod or workload")
    return manifests


async def _priorities(client: Client) -> dict[str, int]:
    with suppress(ApiError):
        return priorities_of((await client.get("/apis/scheduling.k8s.io/v1/priorityclasses"))["items"])
    return {}
