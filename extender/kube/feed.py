"""All of Berth's watches, as one stream of events."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from extender.kube.api.client import Client
from extender.kube.api.resource import Source
from extender.kube.api.watch import T, Watch
from extender.kube.kinds import POLICIES, SOURCES
from extender.kube.replacements import PolicyReplacements
from extender.model.events import Deleted, Event, Object, Upserted

STALE_AFTER = 60
"""Seconds of silence after which a watch cannot be trusted. A healthy one is heard from every 20."""


class Feed:
    def __init__(self, client: Client, record: Callable[[Event], None]) -> None:
        def watch(source: Source[Object]) -> Watch[Any]:
            if source is POLICIES:
                policies = PolicyReplacements(record, lambda *later: asyncio.get_running_loop().call_later(*later))
                return Watch(client, POLICIES, policies.seen, policies.gone)
            return Watch(
                client, source, lambda value: record(Upserted(value)), lambda key: record(Deleted(source.model, key))
            )

        self._watches = [watch(source) for source in SOURCES]
        self._tasks: list[asyncio.Task[None]] = []

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            async with asyncio.TaskGroup() as group:
                self._tasks = [group.create_task(watch.run()) for watch in self._watches]

    def list_again(self) -> None:
        """Trust nothing until it has been listed afresh."""
        for task in self._tasks:
            task.cancel()
        for watch in self._watches:
            watch.synced.clear()

    async def snapshot(self) -> None:
        """List everything once."""
        for watch in self._watches:
            await watch.list()

    async def until_synced(self) -> None:
        while waiting := [watch for watch in self._watches if not watch.synced.is_set()]:
            await waiting[0].synced.wait()

    def silences(self) -> dict[str, float]:
        """Seconds since each watch was last heard from."""
        now = time.monotonic()
        return {watch.source.name: now - watch.heard for watch in self._watches}

    def not_ready_reason(self) -> str:
        """Why the state cannot be trusted now, if it cannot."""
        stale_before = time.monotonic() - STALE_AFTER
        for watch in self._watches:
            if not watch.synced.is_set():
                return f"Berth has not yet listed {watch.source.name}"
            if watch.heard < stale_before:
                return f"Berth's watch of {watch.source.name} has stalled"
        return ""


async def list_all(client: Client, source: Source[T]) -> list[T]:
    found: list[T] = []
    await Watch(client, source, found.append, lambda _: None).list()
    return found
