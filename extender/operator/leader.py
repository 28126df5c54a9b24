"""Everything that the operator does, and when it may."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from extender.kube.api.client import Client
from extender.kube.api.lease import Follower
from extender.kube.feed import Feed
from extender.kube.usage_store import UsageStore
from extender.model.actions import Change
from extender.model.events import TermChanged
from extender.operator.bookkeeper import Bookkeeper
from extender.operator.executor import Executor
from extender.operator.kopf_thread import run_kopf
from extender.operator.passes import run_passes
from extender.operator.teams import TeamReporter
from extender.state.cluster import State

log = logging.getLogger(__name__)

_LOOK_EVERY = 0.05


@dataclass
class Operator:
    state: State
    client: Client
    feed: Feed
    asked: asyncio.Event
    """Set to ask for a planning pass."""
    on_leading: Callable[[bool], None]
    on_eviction: Callable[[str], None]
    _executor: Executor | None = None
    """While it leads."""

    def why_it_may_not_place(self) -> str:
        """kube-scheduler calls as soon as it has the Lease, and a standby's watches may lag behind a team's load."""
        if self._executor or not self.state.tenants:
            return ""
        return "Berth has yet to take the lead and list the cluster afresh"

    def is_still_booked(self, node: str) -> bool:
        return self._executor is not None and self._executor.is_still_booked(node)

    async def run(self) -> None:
        """Until cancelled."""
        await self.feed.until_synced()
        executor = Executor(self.state, self.client, self._record, self.on_eviction)
        bookkeeper = Bookkeeper(self.state, UsageStore(self.client))
        if self.state.tenants:
            await bookkeeper.keep_up(lambda: int(time.time()))  # the first pass already needs the teams' usage
        self._executor = executor
        self.on_leading(True)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(executor.run())
                tasks.create_task(run_passes(self.state, self.feed, executor, self.asked))
                tasks.create_task(bookkeeper.run(self.feed.not_ready_reason))
                tasks.create_task(TeamReporter(self.state, self.client, self.feed).run())
                tasks.create_task(run_kopf(self.client.access))
        finally:
            self._executor = None
            self.on_leading(False)

    async def follow(self, follower: Follower) -> None:
        """Run during each of kube-scheduler's terms. Another replica may have written since the last."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(follower.run())
            while True:
                while not (term := follower.term()):
                    await asyncio.sleep(_LOOK_EVERY)
                log.info("leading, as %s", term.holder)
                self.state.apply(TermChanged(int(time.time())))
                self.feed.list_again()
                running = tasks.create_task(self.run())
                while follower.term() == term:
                    await asyncio.sleep(_LOOK_EVERY)
                running.cancel()
                await asyncio.wait([running])
                self.state.apply(TermChanged(int(time.time())))
                log.info("no longer leading")

    def _record(self, event: Change) -> None:
        self.state.apply(event)
        self.asked.set()
