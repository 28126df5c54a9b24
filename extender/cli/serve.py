"""`berth serve`: the extender and the operator, wired to one state on one event loop."""

import asyncio
import gc
import logging
import signal
import time
from contextlib import AsyncExitStack
from typing import Annotated

import typer
import uvloop
from aiohttp import web

from extender.cli.addresses import Address, parse_address
from extender.kube.client import Access, connect
from extender.kube.feed import Feed
from extender.kube.scheduler_config import SCHEDULER_NAME
from extender.model.actions import Action
from extender.model.errors import InputError
from extender.state.cluster import State
from extender.webhook.app import status_app, verbs_app
from extender.webhook.barrier import Barriers
from extender.webhook.bind import DEADLINE
from extender.webhook.context import Context
from extender.webhook.metrics import Metrics

log = logging.getLogger(__name__)

_KEEP_ALIVE = 120
"""Longer than the 90 s for which kube-scheduler keeps an idle connection."""


def serve(
    kubeconfig: Annotated[
        str | None, typer.Option(help="Defaults to the pod's ServiceAccount, else as kubectl.")
    ] = None,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to serve the verbs.")] = "127.0.0.1:8888",
    status_listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="A second address, for health and metrics only.")
    ] = None,
    scheduler_name: Annotated[
        list[str] | None, typer.Option(help="The profiles of the kube-scheduler that calls Berth. Defaults to berth.")
    ] = None,
) -> None:
    """Run the extender and the operator.

    Example: berth serve --kubeconfig ~/.kube/config --listen 127.0.0.1:8888
    """
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("extender").setLevel(logging.INFO)
    state = State(scheduler_name or [SCHEDULER_NAME], started=int(time.time()))
    status = parse_address("--status-listen", status_listen) if status_listen else None
    uvloop.run(_serve(state, Access(kubeconfig), parse_address("--listen", listen), status))


async def _serve(state: State, access: Access, verbs: Address, status: Address | None) -> None:
    from extender.operator.duties import operate  # kopf is slow to import, and no other command needs it

    asked, stopping = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    def record(event: Action) -> None:
        state.apply(event)
        asked.set()

    async with connect(access) as client, AsyncExitStack() as servers:
        feed = Feed(client, record)
        context = Context(state, record, lambda: int(time.time()), client, feed, Metrics(), Barriers(state))
        await _listen(servers, verbs_app(context), verbs)
        if status:
            await _listen(servers, status_app(context), status)
        gc.freeze()  # the collector would otherwise walk every imported module while a verb waits
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(feed.run()), group.create_task(operate(state, client, feed, asked))]
            log.info("listening on %s", verbs)
            await stopping.wait()
            await servers.aclose()
            for task in tasks:
                task.cancel()


async def _listen(servers: AsyncExitStack, app: web.Application, address: Address) -> None:
    # Cancelling a handler when its client disconnects is what stops a bind that kube-scheduler has given up on.
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, keepalive_timeout=_KEEP_ALIVE, shutdown_timeout=DEADLINE
    )
    await runner.setup()
    servers.push_async_callback(runner.cleanup)
    try:
        await web.TCPSite(runner, address.host, address.port, backlog=1024).start()
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from None
