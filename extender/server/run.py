"""The extender and the operator, wired to one state on one event loop."""

import asyncio
import gc
import importlib
import logging
import signal
import time
from contextlib import AsyncExitStack
from typing import NamedTuple

from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.kube.api.lease import Follower
from extender.kube.feed import Feed
from extender.model.actions import Change
from extender.server.listeners import Address, listen
from extender.state.cluster import State
from extender.state.news import is_news
from extender.webhook.adopt import adopt_app
from extender.webhook.app import status_app, verbs_app
from extender.webhook.barrier import Barriers
from extender.webhook.context import Context
from extender.webhook.metrics import Metrics

log = logging.getLogger(__name__)


class Listeners(NamedTuple):
    verbs: Address
    status: Address | None
    adopt: Address | None


async def run_server(state: State, access: Access, listeners: Listeners, lease: str | None) -> None:
    from extender.operator.leader import Operator

    for module in ("numpy.ma", "numpy.random"):
        importlib.import_module(module)  # numpy would import it at first use, while a verb waits

    asked, stopping = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    def record(event: Change) -> None:
        if not asked.is_set() and is_news(state, event):
            asked.set()
        state.apply(event)

    async with connect(access) as client, AsyncExitStack() as servers:
        feed = Feed(client, record)
        metrics = Metrics(state, feed)
        operator = Operator(
            state, client, feed, asked, metrics.leader.set, lambda why: metrics.evictions.labels(why).inc()
        )
        context = Context(
            state,
            record,
            lambda: int(time.time()),
            client,
            feed,
            metrics,
            Barriers(state),
            operator.why_it_may_not_place,
            operator.is_still_booked,
        )
        for app, address in zip((verbs_app(context), status_app(context), adopt_app()), listeners, strict=True):
            if address:
                await listen(servers, app, address)
        async with asyncio.TaskGroup() as group:
            operating = operator.follow(Follower(client, *lease.split("/"))) if lease else operator.run()
            tasks = [group.create_task(feed.run()), group.create_task(operating), group.create_task(_freeze(feed))]
            log.info("listening on %s", listeners.verbs)
            await stopping.wait()
            await servers.aclose()
            for task in tasks:
                task.cancel()


async def _freeze(feed: Feed) -> None:
    """The collector would otherwise walk every module, and the whole first listing, while a verb waits."""
    gc.freeze()
    await feed.until_synced()
    gc.freeze()
    gc.set_threshold(700)  # Python's default, which keeps each collection short
