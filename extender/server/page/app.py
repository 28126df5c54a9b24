"""The page's routes. They only read."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from http import HTTPStatus
from typing import NamedTuple

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from extender.kube.api.client import ApiError
from extender.model.errors import InputError
from extender.model.selectors import ZONE, Selector
from extender.report.chart import Chart, draw_up
from extender.report.pages import page
from extender.server.listeners import Address, listen
from extender.server.page.live import LiveCluster

LIVE = web.AppKey("live", LiveCluster)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Defaults(NamedTuple):
    """What the page shows until its address says otherwise."""

    selector: Selector = ()
    resource: str | None = None
    group_by: str = ZONE
    namespace: str | None = None
    span: int = 86400


def page_app(live: LiveCluster, defaults: Defaults, *, only_loopback: bool = True) -> web.Application:
    """More routes may be added. An `InputError` of theirs becomes a 400, and an `ApiError` a 502."""

    async def chart() -> Chart:
        drawn = await live.ask(
            lambda state, now: draw_up(state, defaults.selector, defaults.resource, defaults.group_by, now)
        )
        drawn.waiting = [each for each in drawn.waiting if defaults.namespace in (None, each.pod.partition("/")[0])]
        return drawn

    async def front(_: web.Request) -> web.Response:
        return web.Response(text=page(await chart(), defaults.span, live=True), content_type="text/html")

    async def chart_data(_: web.Request) -> web.Response:
        require_fresh(live)
        return as_json(await chart())

    async def freshness(_: web.Request) -> web.Response:
        return as_json(live.freshness())

    app = web.Application(middlewares=[_named_as_loopback, _plain_errors] if only_loopback else [_plain_errors])
    app[LIVE] = live
    app.add_routes([web.get("/", front), web.get("/chart", chart_data), web.get("/freshness", freshness)])
    return app


async def serve_page(app: web.Application, address: Address, on_listening: Callable[[], object]) -> None:
    """Watch the cluster and answer, until cancelled."""
    async with AsyncExitStack() as servers:
        await listen(servers, app, address)
        on_listening()
        await app[LIVE].run()


def require_fresh(live: LiveCluster) -> None:
    """For an answer that cannot say how old it is."""
    if problem := live.freshness().problem:
        raise web.HTTPServiceUnavailable(text=problem)


def as_json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


@web.middleware
async def _named_as_loopback(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site's page could point its own name at loopback, and so read the cluster."""
    if request.url.host not in _LOOPBACK:
        raise web.HTTPForbidden(text="open this page as 127.0.0.1 or localhost")
    return await handler(request)


@web.middleware
async def _plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        return web.Response(status=HTTPStatus.BAD_REQUEST, text=str(error))
    except ApiError as error:
        return web.Response(status=HTTPStatus.BAD_GATEWAY, text=str(error))
