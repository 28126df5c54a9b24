"""`berth timeline`."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus
from pathlib import Path

import msgspec
from aiohttp import web

from extender.cli.cluster import snapshot, with_client
from extender.cli.options import Format, TimelineFormat
from extender.cli.output import print_data
from extender.cli.terminal import say
from extender.cli.timeline.ics import calendar_of
from extender.cli.timeline.text import print_chart
from extender.cli.typed import parse_selector
from extender.kube.api.client import ApiError, Client
from extender.kube.feed import list_all
from extender.kube.kinds import NODES, RESERVATIONS, WINDOWS
from extender.kube.wire import LabelSelector
from extender.model.errors import InputError, quoted, suggestion, within
from extender.model.selectors import Selector, matches
from extender.model.times import parse_duration
from extender.report.chart import Chart, draw_up
from extender.report.pages import page, save
from extender.server.listeners import Address, listen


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
        await _serve(Address("127.0.0.1", port), lambda: chart(client), span)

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


async def _serve(address: Address, chart: Callable[[], Awaitable[Chart]], span: int) -> None:
    async def answer(request: web.Request) -> web.Response:
        # Another site's page could point its own name at loopback, and so read the cluster.
        if request.url.host not in (address.host, "localhost"):
            return web.Response(status=HTTPStatus.FORBIDDEN, text=f"open http://{address}")
        try:
            drawn = await chart()
        except (ApiError, InputError) as error:
            return web.Response(status=HTTPStatus.BAD_GATEWAY, text=str(error))
        if request.path == "/chart":
            return web.Response(body=msgspec.json.encode(drawn), content_type="application/json")
        return web.Response(text=page(drawn, span, live=True), content_type="text/html")

    app = web.Application()
    app.add_routes([web.get("/", answer), web.get("/chart", answer)])
    async with AsyncExitStack() as servers:
        await listen(servers, app, address)
        say(f"Serving http://{address} until Ctrl-C")
        await asyncio.Event().wait()
