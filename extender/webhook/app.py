"""The HTTP routes."""

import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import TypeVar

import msgspec
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from extender.kube.feed import STALE_AFTER
from extender.model.errors import InputError
from extender.webhook.bind import Binding, bind_pod
from extender.webhook.context import Context, VerbError
from extender.webhook.filter import filter_nodes
from extender.webhook.offers import Offer
from extender.webhook.preempt import Preemption, preempt_for
from extender.webhook.prioritize import prioritize_nodes

MAX_REQUEST_BYTES = 128 << 20
"""Enough for 5,000 whole nodes."""

R = TypeVar("R")


def verbs_app(context: Context) -> web.Application:
    app = status_app(context)
    app.router.add_routes(
        [
            _verb(context, "filter", Offer, filter_nodes, has_error=True),
            _verb(context, "prioritize", Offer, prioritize_nodes, has_error=False),
            _verb(context, "preempt", Preemption, preempt_for, has_error=False),
            _verb(context, "bind", Binding, bind_pod, has_error=True),
        ]
    )
    return app


def status_app(context: Context) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        silent = [name for name, seconds in context.feed.silences().items() if seconds > 2 * STALE_AFTER]
        return _health(f"nothing has been heard from the watch of {', '.join(silent)}" if silent else "")

    async def readyz(_: web.Request) -> web.Response:
        return _health(context.feed.not_ready_reason())

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(context.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)])
    return app


def _verb(
    context: Context, name: str, shape: type[R], answer: Callable[[Context, R], Awaitable[object]], *, has_error: bool
) -> web.RouteDef:
    """`has_error` tells whether the verb's reply has an `Error` field. Without one, only the status can say so."""
    decode, latency = msgspec.json.Decoder(shape).decode, context.metrics.verbs.labels(name)

    def failure(message: str) -> web.Response:
        return _json({"Error": message}, HTTPStatus.OK if has_error else HTTPStatus.SERVICE_UNAVAILABLE)

    async def handle(request: web.Request) -> web.Response:
        began = time.perf_counter()
        try:
            arguments = decode(await request.read())
            if not_ready_reason := context.feed.not_ready_reason() or context.standing_by():
                return failure(not_ready_reason)
            return _json(await answer(context, arguments))
        except (msgspec.DecodeError, InputError, RecursionError, UnicodeDecodeError) as error:
            return _json({"Error": f"malformed request: {error}"}, HTTPStatus.BAD_REQUEST)
        except VerbError as error:
            return failure(str(error))
        finally:
            latency.observe(time.perf_counter() - began)

    return web.post(f"/{name}", handle)


def _json(body: object, status: int = HTTPStatus.OK) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


def _health(trouble: str) -> web.Response:
    return web.Response(text=trouble or "ok", status=HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK)
