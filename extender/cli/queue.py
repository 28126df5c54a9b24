"""`berth queue`."""

import time
from datetime import datetime
from http import HTTPStatus

from extender.cli.answers import open_source
from extender.cli.cluster import with_client
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.cli.terminal import printable
from extender.cli.viewer import Viewer
from extender.kube.api.client import Client, unless
from extender.model.times import parse_time
from extender.questions.own_pods import OwnPods, read_own_pods
from extender.questions.waiting import ListQueue
from extender.report.owners import Owner
from extender.report.queue import Queue, QueueRequest, Row, RowState, list_queue
from extender.report.words import roughly


def run_queue(
    *,
    all_namespaces: bool,
    schedulers: list[str],
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    output: Format | None,
) -> None:
    async def run(client: Client) -> tuple[QueueRequest, Queue]:
        request = QueueRequest(namespace=None if all_namespaces else namespace or client.namespace)
        source = await open_source(client, schedulers)
        if isinstance(source, Viewer):
            own = await _pods_if_allowed(client, namespace or client.namespace)
            return request, await source.answer(ListQueue(request.namespace, own))
        return request, list_queue(source, request, int(time.time()))

    request, queue = with_client(kubeconfig, context, run)
    if output:
        print_data(queue, output)
    elif queue.workloads:
        print(queue_table(queue, with_namespaces=all_namespaces))
    elif all_namespaces:
        print("Nothing runs or waits.")
    else:
        print(printable(f"Nothing runs or waits in namespace {request.namespace}. -A lists everyone's work."))


async def _pods_if_allowed(client: Client, namespace: str) -> OwnPods | None:
    with unless(HTTPStatus.FORBIDDEN):
        return await read_own_pods(client, namespace)
    return None


def queue_table(queue: Queue, *, with_namespaces: bool) -> str:
    """Padded by hand, since Rich would break lines to fit 80 columns, even in a pipe."""
    now = parse_time(queue.now)
    lines = [["NAMESPACE", "NAME", "TEAM", "PODS", "GPUS", "STATE", "TIME LEFT", "EXPECTED START", "REASON"]]
    lines += [[printable(cell).replace("\n", " ") for cell in _cells(row, now)] for row in queue.workloads]
    lines = [line if with_namespaces else line[1:] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _cells(row: Row, now: int) -> list[str]:
    is_partly_running = row.state is RowState.PARTLY_RUNNING
    return [
        row.namespace,
        str(Owner(row.namespace, row.kind, row.name)),
        row.team or "-",
        f"{row.running}/{row.pods}" if is_partly_running else str(row.pods),
        str(row.gpus),
        f"{row.state},Overdue" if is_partly_running and row.overdue else row.state,
        _time_left(row, now),
        _start(row, now),
        row.reason,
    ]


def _time_left(row: Row, now: int) -> str:
    if row.end is None:
        return "no end" if row.running and row.state is not RowState.TERMINATING else "-"
    left = parse_time(row.end) - now
    return roughly(left) if left > 0 else f"{roughly(-left)} over"


def _start(row: Row, now: int) -> str:
    if row.expected_start:
        return "now" if parse_time(row.expected_start) <= now else _local(row.expected_start)
    if row.starts_after:
        return f"after {_local(row.starts_after)}"
    return "unknown" if row.position else "-"


def _local(moment: str) -> str:
    return f"{datetime.fromtimestamp(parse_time(moment)).astimezone():%a %Y-%m-%d %H:%M %Z}"
