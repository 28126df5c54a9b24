"""The page's routes. They only read."""

import gzip
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from http import HTTPStatus

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from extender.kube.api.client import ApiError
from extender.model.errors import InputError
from extender.report import front_page
from extender.report.calendar import Calendar
from extender.report.pages import Defaults, page
from extender.report.teams import Teams, list_teams
from extender.server.listeners import Address, listen
from extender.server.page.finder import Offers, read_search
from extender.server.page.history import History
from extender.server.page.live import LiveCluster
from extender.server.page.shared import SharedAnswers

Query = Mapping[str, str]
LIVE = web.AppKey("live", LiveCluster)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def page_app(live: LiveCluster, defaults: Defaults) -> web.Application:
    """More routes may be added. An `InputError` of theirs becomes a 400, and an `ApiError` a 502."""
    html = page(defaults)
    shared = SharedAnswers()
    history = History(live.client)

    async def front(_: web.Request) -> web.Response:
        return web.Response(text=html, content_type="text/html")

    async def freshness(_: web.Request) -> web.Response:
        return as_json(live.freshness())

    def route(path: str, work_out: Callable[[Query], Awaitable[object]]) -> web.RouteDef:
        async def answer(request: web.Request) -> web.Response:
            await live.until_listed()
            require_fresh(live)
            body = await shared.get(request.path_qs, lambda: work_out(request.query))
            if "gzip" not in request.headers.get("Accept-Encoding", ""):
                return web.Response(body=gzip.decompress(body), content_type="application/json")
            return web.Response(body=body, content_type="application/json", headers={"Content-Encoding": "gzip"})

        return web.get(path, answer)

    async def calendar(query: Query) -> Calendar:
        shown = defaults._replace(resource=query.get("resource") or defaults.resource)
        return await live.ask(partial(front_page.calendar, shown))

    async def free(query: Query) -> Offers:
        return await live.ask(read_search(query).offers)

    async def teams(_: Query) -> Teams:
        if not await live.ask(lambda state, _: bool(state.tenants)):
            return await live.ask(lambda state, now: list_teams(state, (), now))
        return await live.ask(await history.report(int(time.time())))

    app = web.Application(middlewares=[_named_as_loopback, _plain_errors])
    app[LIVE] = live
    app.add_routes(
        [
            web.get("/", front),
            web.get("/freshness", freshness),
            route("/calendar", calendar),
            route("/queue", lambda _: live.ask_aside(partial(front_page.queue, defaults))),
            route("/windows", lambda _: live.ask(partial(front_page.windows, defaults))),
            route("/free", free),
            route("/teams", teams),
            route("/chart", lambda _: live.ask_aside(partial(front_page.chart, defaults))),
        ]
    )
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
