"""How a command reaches the cluster."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from extender.cli.terminal import err, printable
from extender.kube.api.access import Access
from extender.kube.api.client import ApiError, Client, connect
from extender.kube.feed import Feed
from extender.kube.usage_store import UsageStore
from extender.placement.queue.metering import restored
from extender.state.cluster import State

T = TypeVar("T")


def name_cluster(client: Client) -> None:
    """Say where a command is about to write."""
    err.print(printable(f"Cluster: {client.login}"), soft_wrap=True)


def with_client(kubeconfig: str | None, context: str | None, work: Callable[[Client], Awaitable[T]]) -> T:
    async def run() -> T:
        async with connect(Access(kubeconfig, context)) as client:
            return await work(client)

    return asyncio.run(run())


async def snapshot(client: Client, schedulers: list[str]) -> State:
    state = State(schedulers)
    await Feed(client, state.apply).snapshot()
    if state.tenants:
        with suppress(ApiError):  # then, as for Berth itself, no team has a past
            state.apply(restored(state, await UsageStore(client).read_latest(), int(time.time())))
    return state
