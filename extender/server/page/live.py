"""A state that watches keep up to date, for reports to read."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct

from extender.kube.api.client import ApiError, Client
from extender.kube.feed import Feed
from extender.kube.usage_store import UsageStore
from extender.model.events import Event
from extender.model.names import HOME_NAMESPACE
from extender.placement.queue.metering import meter_usage, restored
from extender.state.cluster import State

T = TypeVar("T")

_WATCH_SECONDS = 3
"""A watch of a quiet kind is heard from only as it ends. With short ones, a hung connection shows within seconds."""
_LONGEST_SILENCE = 7
_READ_USAGE_EVERY = 30


class Freshness(Struct, frozen=True):
    problem: str
    """Why the state cannot be trusted. Empty if it can."""
    heard: int | None
    """When it was last known to be right. None until everything has been listed."""


class LiveCluster:
    """The event loop only collects events. One thread owns the state, so no report delays `freshness`."""

    def __init__(
        self,
        client: Client,
        schedulers: Collection[str],
        *,
        home: str = HOME_NAMESPACE,
        censor: Callable[[Event], Event] = lambda event: event,
    ) -> None:
        """The state knows only what `censor` leaves of each event."""
        client.watch_seconds = _WATCH_SECONDS
        self.client = client
        self._state = State(schedulers)
        self._state.tenants.home = home
        self._events: deque[Event] = deque()
        self._feed = Feed(client, lambda event: self._events.append(censor(event)))
        self._thread = ThreadPoolExecutor(1, "reports")
        self._side_thread = ThreadPoolExecutor(1, "forecasts")
        self._side_turn = asyncio.Lock()
        self._listed = asyncio.Event()
        self._heard: int | None = None

    async def run(self) -> None:
        """Until cancelled."""
        try:
            async with asyncio.TaskGroup() as group:
                for work in (self._feed.run(), self._keep_up(), self._follow_usage()):
                    group.create_task(work)
        finally:
            for thread in (self._thread, self._side_thread):
                thread.shutdown(wait=False, cancel_futures=True)

    async def until_listed(self) -> None:
        await self._listed.wait()

    def freshness(self) -> Freshness:
        silence = max(self._feed.silences().values())
        if silence > _LONGEST_SILENCE:
            return Freshness("Berth gets no answer from the API server.", self._heard)
        if not self._listed.is_set() or self._feed.not_ready_reason():
            return Freshness("Berth is reading the cluster.", self._heard)
        self._heard = int(time.time() - silence)
        return Freshness("", self._heard)

    async def ask(self, report: Callable[[State, int], T]) -> T:
        """Run `report(state, now)` in the state's thread, in its turn. To change the state, it must take a fork.

        It waits for the first listing. After that the state may be out of date, as `freshness` tells.
        """
        await self.until_listed()
        return await self._in_turn(report)

    async def ask_aside(self, report: Callable[[State, int], T]) -> T:
        """As `ask`, for a report that forecasts. That takes seconds, so it gets a fork and a second thread."""
        async with self._side_turn:  # a fork that was taken before its turn would be old by then
            fork, now = await self.ask(lambda state, now: (state.fork(), now))
            return await asyncio.get_running_loop().run_in_executor(self._side_thread, report, fork, now)

    async def _in_turn(self, work: Callable[[State, int], T]) -> T:
        def up_to_date() -> T:
            for _ in range(len(self._events)):
                self._state.apply(self._events.popleft())
            now = int(time.time())
            if self._state.usage.is_running:
                for metered in meter_usage(self._state, now):
                    self._state.apply(metered)
            return work(self._state, now)

        return await asyncio.get_running_loop().run_in_executor(self._thread, up_to_date)

    async def _keep_up(self) -> None:
        """Events must not pile up while nobody asks."""
        while True:
            await self._in_turn(lambda *_: None)
            self.freshness()
            await asyncio.sleep(1)

    async def _follow_usage(self) -> None:
        """The teams' past usage orders the queue, and no watch shows it."""
        await self._feed.until_synced()
        while True:
            if await self._in_turn(lambda state, _: bool(state.tenants)):
                with suppress(ApiError):  # then, as for Berth itself, no team has a past
                    await self._restore_usage()
            self._listed.set()
            await asyncio.sleep(_READ_USAGE_EVERY)

    async def _restore_usage(self) -> None:
        stored = await UsageStore(self.client).read_latest()
        await self._in_turn(lambda state, now: state.apply(restored(state, stored, now)))
