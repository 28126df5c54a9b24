"""`berth timeline`."""

import sys
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import msgspec

from extender.cli.cluster import snapshot, with_client
from extender.cli.options import Format, TimelineFormat
from extender.cli.output import print_data
from extender.cli.terminal import say
from extender.cli.timeline.forwarded import forward_page
from extender.cli.timeline.ics import calendar_of
from extender.cli.timeline.text import print_chart
from extender.kube.api.client import Client, unless
from extender.kube.feed import list_all
from extender.kube.kinds import NODES, RESERVATIONS, WINDOWS
from extender.kube.manifests.selectors import parse_selector
from extender.kube.wire import LabelSelector
from extender.model.errors import InputError, within
from extender.model.selectors import Selector, matches
from extender.model.times import parse_duration
from extender.report import front_page
from extender.report.pages import Defaults, page, save
from extender.report.teams import list_teams
from extender.server.listeners import Address
from extender.server.page.app import page_app, serve_page
from extender.server.page.history import read_teams
from extender.server.page.live import LiveCluster
from extender.state.cluster import State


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

    shown = Defaults(wanted, resource, group_by, namespace, span, visible=None)  # the caller can list every pod

    async def read(client: Client) -> State:
        state = await snapshot(client, schedulers)
        with within("--resource"):
            front_page.check_resource(state, resource)
        return state

    async def serve_live(client: Client) -> None:
        address = Address("127.0.0.1", port)
        with unless(HTTPStatus.FORBIDDEN):
            await read(client)  # a wrong flag is told here, and not on the page
            app = page_app(LiveCluster(client, schedulers), shown)
            await serve_page(app, address, lambda: say(f"Serving http://{address} until Ctrl-C"))
            return
        await forward_page(client, address)

    async def tell(client: Client) -> None:
        state, now = await read(client), int(time.time())
        if html:
            save(html, page(shown, await _reports(client, state, shown, now)))
        if output:
            print_data(front_page.chart(shown, state, now), Format(output))
        elif html:
            say(f"Wrote {html}")
        else:
            print_chart(front_page.chart(shown, state, now), span)

    if output is TimelineFormat.ICS:
        if html or serve:
            raise InputError("-o ics writes a calendar, and cannot go with --html or --serve")
        sys.stdout.buffer.write(with_client(kubeconfig, context, lambda client: _calendar(client, wanted, namespace)))
        return
    if serve:
        with suppress(KeyboardInterrupt):
            with_client(kubeconfig, context, serve_live)
        return
    with_client(kubeconfig, context, tell)


async def _reports(client: Client, state: State, shown: Defaults, now: int) -> dict[str, object]:
    return {
        "calendar": front_page.calendar(shown, state, now),
        "queue": front_page.queue(shown, state, now),
        "windows": front_page.windows(shown, state, now),
        "teams": (await read_teams(client, now))(state, now) if state.tenants else list_teams(state, (), now),
    }


async def _calendar(client: Client, selector: Selector, namespace: str | None) -> bytes:
    reservations = [each for each in await list_all(client, RESERVATIONS) if namespace in (None, each.namespace)]
    nodes = [node for node in await list_all(client, NODES) if matches(selector, node.labels)] if selector else None
    return calendar_of(reservations, await list_all(client, WINDOWS), nodes, int(time.time()))
