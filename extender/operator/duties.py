"""Everything that the operator does."""

import asyncio

from extender.kube.client import Client
from extender.kube.feed import Feed
from extender.model.actions import Action
from extender.operator.executor import Executor
from extender.operator.kopf_thread import run_kopf
from extender.operator.passes import run_passes
from extender.state.cluster import State


async def operate(state: State, client: Client, feed: Feed, asked: asyncio.Event) -> None:
    """Run until cancelled. Setting `asked` asks for a planning pass."""
    await feed.until_synced()

    def record(event: Action) -> None:
        state.apply(event)
        asked.set()

    executor = Executor(state, client, record)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(executor.run())
        tasks.create_task(run_passes(state, feed, executor, asked))
        tasks.create_task(run_kopf(client.access, asked.set))
