"""Reading usage back at the start of a term, and storing it during the term."""

import asyncio
import logging
import time
from collections.abc import Callable

from extender.kube.api.client import ApiError
from extender.kube.usage_store import OvertakenError, UsageStore
from extender.model.errors import InputError
from extender.model.events import UsageAddedUp
from extender.model.usage import DAY, StoredUsage, midnight
from extender.placement.queue.metering import restored
from extender.state.catch_up import LONGEST_LAG
from extender.state.cluster import State

log = logging.getLogger(__name__)

_BETWEEN_WRITES = 60
_AFTER_A_DELETION = 10
_AFTER_A_FAILURE = 10
_WATCH_LAG = 3
"""What is stored stops this far back, so that a pod's own times tell a restart whether the stored rates include it."""
_CLOCK_LEAD = 10
"""Seconds by which this process's clock may be ahead of the nodes'."""


class Bookkeeper:
    def __init__(self, state: State, store: UsageStore) -> None:
        self._state, self._store = state, store
        self._stored_version = -1
        self._closed_before = 0
        self._is_read = False
        self._failed_at: int | None = None

    async def run(self, not_ready_reason: Callable[[], str]) -> None:
        while True:
            if not not_ready_reason():
                await self.keep_up(lambda: int(time.time()))
            await asyncio.sleep(1)

    async def keep_up(self, clock: Callable[[], int]) -> None:
        if self._failed_at is not None and not self._may_try_again(clock()):
            return
        try:
            if not self._is_read:
                await self._read(clock)
            elif self._is_due(clock()):
                await self._write(clock())
            self._failed_at = None
        except OvertakenError as error:
            log.info("reading usage again: %s", error)
            self._is_read = False
        except (ApiError, InputError) as error:
            if self._failed_at is None and self._state.tenants:
                log.warning("cannot keep usage in UsageRecords, and will keep trying: %s", error)
            self._failed_at = clock()

    def _may_try_again(self, now: int) -> bool:
        """With no Team, the CRD may well be missing for good."""
        return bool(self._is_read or self._state.tenants) and now >= (self._failed_at or 0) + _AFTER_A_FAILURE

    async def _read(self, clock: Callable[[], int]) -> None:
        stored = await self._store.read_latest()
        self._state.apply(restored(self._state, stored, clock()))
        self._is_read, self._closed_before = True, 0
        self._stored_version = self._state.usage.version

    def _is_due(self, now: int) -> bool:
        usage, written = self._state.usage, self._store.written
        pause = _AFTER_A_DELETION if usage.last_loss > written - _WATCH_LAG - _CLOCK_LEAD else _BETWEEN_WRITES
        # The last writer's clock may have been ahead.
        if usage.ledger is None or abs(now - written) < pause:
            return False
        if usage.ledger.pending:
            until = self._certain_until(now)
            return any(change.at <= until for change in usage.ledger.pending)
        return usage.version != self._stored_version

    def _certain_until(self, now: int) -> int:
        """Bookings start and end while the watch of pods is stalled. What is stored must not pass an unseen end.

        One pod's end does not show that all the others of that second have come.
        """
        usage = self._state.usage
        by_pods_clocks = min(usage.pods_known_until, now) - _WATCH_LAG
        by_own_clock = min(max(usage.pods_known_until, usage.pods_heard_at), now - _CLOCK_LEAD - _WATCH_LAG)
        return max(by_pods_clocks, by_own_clock, now - LONGEST_LAG)

    async def _write(self, now: int) -> None:
        usage, until = self._state.usage, self._certain_until(now)
        self._state.apply(UsageAddedUp(until, self._closed_before))
        version, self._stored_version = usage.version, -1
        totals = usage.ledger.totals.values() if usage.ledger else ()
        await self._store.write(StoredUsage(tuple(totals), tuple(usage.shares.decayed())), now)
        self._stored_version, self._closed_before = version, midnight(until) - DAY
