"""`berth timeline`."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from extender.cli.cluster import snapshot, with_client
from extender.cli.options import Format, TimelineFormat
from extender.cli.output import print_data
from extender.cli.terminal import say
from extender.cli.timeline.ics import calendar_of
from extender.cli.timeline.text import print_chart
from extender.kube.api.client import Client
from extender.kube.feed import list_all
from extender.kube.kinds import NODES, RESERVATIONS, WINDOWS
from extender.kube.manifests.selectors import parse_selector
from extender.kube.wire import LabelSelector
from extender.model.errors import InputError, quoted, suggestion, within
from extender.model.selectors import Selector, matches
from extender.model.times import parse_duration
from extender.report.chart import Chart, draw_up
from extender.report.pages import page, save
from extender.server.listeners import Address
from extender.server.page.app import Defaults, page_app, serve_page
from extender.server.page.live import LiveCluster


def run_timeline(
    *,
    selector: str | None,
    resource: str | None,
    duration: str,
    group_by: str,
    html: Path | None,
    serve: bool,
    port: int,
    schedulers: list[str],
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    output: TimelineFormat | None,
) -> None:
    with within("--selector"):
        wanted = msgspec.convert(parse_selector(selector), LabelSelector).read() if selector is not None else ()
    with within("--for"):
        span = parse_duration(duration)

    async def chart(client: Client) -> Chart:
        state = await snapshot(client, schedulers)
        if resource and resource not in state.nodes.resources:
            raise InputError(f"--resource: no node has {quoted(resource)}{suggestion(resource, state.nodes.resources)}")
        drawn = draw_up(state, wanted, resource, group_by, int(time.time()))
        drawn.waiting = [each for each in drawn.waiting if namespace in (None, each.pod.partition("/")[0])]
        return drawn

    async def serve_live(client: Client) -> None:
        await chart(client)
        address = Address("127.0.0.1", port)
        app = page_app(LiveCluster(client, schedulers), Defaults(wanted, resource, group_by, namespace, span))
        await serve_page(app, address, lambda: say(f"Serving http://{address} until Ctrl-C"))

    if output is TimelineFormat.ICS:
        if html or serve:
            raise InputError("-o ics writes a calendar, and cannot go with --html or --serve")
        sys.stdout.buffer.write(with_client(kubeconfig, context, lambda client: _calendar(client, wanted, namespace)))
        return
    if serve:
        with suppress(KeyboardInterrupt):
            with_client(kubeconfig, context, serve_live)
        return
    drawn = with_client(kubeconfig, context, chart)
    if html:
        save(html, page(drawn, span, live=False))
    if output:
        print_data(drawn, Format(output))
    elif html:
        say(f"Wrote {html}")
    else:
        print_chart(drawn, span)


async def _calendar(client: Client, selector: Selector, namespace: str | None) -> bytes:
    reservations = [each for each in await list_all(client, RESERVATIONS) if namespace in (None, each.namespace)]
    nodes = [node for node in await list_all(client, NODES) if matches(selector, node.labels)] if selector else None
    return calendar_of(reservations, await list_all(client, WINDOWS), nodes, int(time.time()))
