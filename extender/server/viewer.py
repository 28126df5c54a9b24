"""The viewer: the page, and the answers to commands, for those who may not list the cluster.

It listens only on loopback, so only a port-forward that the API server has authorised reaches it. That does not say
who is calling. So its state lacks whatever not everyone may know, and no route depends on the caller.
"""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from msgspec.structs import replace

from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.model.errors import InputError
from extender.model.names import VIEWER_NOTE
from extender.questions.bookings import EditVerdict, RunVerdicts, SlotChoices, Starts
from extender.questions.explaining import read_priorities
from extender.questions.question import Question
from extender.questions.usage import Usage
from extender.questions.waiting import Explain, ListQueue
from extender.report.discretion import discreet
from extender.report.explain import Report
from extender.report.pages import Defaults
from extender.server.listeners import Address
from extender.server.page.app import LIVE, as_json, page_app, require_fresh, serve_page
from extender.server.page.live import LiveCluster

log = logging.getLogger(__name__)

T = TypeVar("T")

QUESTIONS: tuple[type[Question[Any]], ...] = (SlotChoices, Starts, RunVerdicts, EditVerdict)
_LARGEST_QUESTION = 64 << 20
"""In bytes. It may carry all the pods of a namespace."""
TRIAL = "This is a trial: Berth places and books nothing. Starts and reasons are what it would give."


async def run_viewer(access: Access, port: int, schedulers: list[str], home: str, *, is_trial: bool) -> None:
    """Until SIGTERM."""
    address = Address("127.0.0.1", port)
    async with connect(access) as client:
        app = viewer_app(LiveCluster(client, schedulers, home=home, censor=discreet), TRIAL if is_trial else "")
        serving = asyncio.create_task(serve_page(app, address, lambda: log.info("listening on %s", address)))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        await asyncio.wait([serving])
        if not serving.cancelled():
            serving.result()


def viewer_app(live: LiveCluster, note: str) -> web.Application:
    async def add_note(_: web.Request, response: web.StreamResponse) -> None:
        response.headers[VIEWER_NOTE] = note

    async def explain(question: Explain) -> Report | None:
        """Few callers may list PriorityClasses."""
        if question.request.manifests:
            question.request = replace(question.request, priorities=await read_priorities(live.client))
        return await live.ask_aside(question.answer)

    app = page_app(live, Defaults())
    app.router.add_get("/readyz", _ready)
    _add_question(app, Usage, lambda usage: usage.answer(live.client, live.ask))
    _add_question(app, Explain, explain)
    _add_question(app, ListQueue, lambda question: live.ask_aside(question.answer))
    for kind in QUESTIONS:
        _add_question(app, kind, lambda question: live.ask(question.answer))
    if note:
        app.on_response_prepare.append(add_note)
    return app


async def _ready(request: web.Request) -> web.Response:
    require_fresh(request.app[LIVE])
    return web.Response(text="ok")


def _add_question(app: web.Application, kind: type[T], answer: Callable[[T], Awaitable[object]]) -> None:
    async def handle(request: web.Request) -> web.Response:
        # Another site's page cannot send this type to a forwarded port.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="send application/json")
        require_fresh(app[LIVE])
        body = await request.clone(client_max_size=_LARGEST_QUESTION).read()
        try:
            return as_json(await answer(msgspec.json.decode(body, type=kind)))
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"the viewer cannot read this question: {error}") from None

    app.router.add_post(f"/ask/{kind.__name__}", handle)
