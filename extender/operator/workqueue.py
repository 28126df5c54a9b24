"""A queue of API writes that outlasts passing faults."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from extender.kube.api.client import ApiError

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[object]]

_LONGEST_BACK_OFF = 5.0


class NotYetError(Exception):
    """A job must wait for another write, and is to be run again."""


class WorkQueue:
    """Runs jobs in order, `width` at a time. Of those that share a name only the latest waits, and one runs at once."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._turns: asyncio.Queue[str] = asyncio.Queue()
        self._jobs: dict[str, Job] = {}
        self._failures: dict[str, int] = {}
        """For each name that is queued, running or backing off."""

    def put(self, name: str, job: Job) -> None:
        self._jobs[name] = job
        if name not in self._failures:
            self._failures[name] = 0
            self._turns.put_nowait(name)

    async def run(self) -> None:
        await asyncio.gather(*(self._work() for _ in range(self._width)))

    async def _work(self) -> None:
        while True:
            name = await self._turns.get()
            job = self._jobs.pop(name)
            try:
                await job()
            except (ApiError, NotYetError) as error:
                if isinstance(error, NotYetError) or error.status != HTTPStatus.NOT_FOUND:
                    self._retry(name, job, error)
                    continue
            del self._failures[name]
            if name in self._jobs:
                self.put(name, self._jobs[name])
            await asyncio.sleep(0)

    def _retry(self, name: str, job: Job, error: Exception) -> None:
        self._jobs.setdefault(name, job)
        self._failures[name] += 1
        if self._failures[name] == (3 if isinstance(error, ApiError) else 8):
            log.warning("cannot %s, and will keep trying: %s", name, error)
        delay = min(0.025 * 2 ** min(self._failures[name], 10), _LONGEST_BACK_OFF)
        asyncio.get_running_loop().call_later(delay, self._turns.put_nowait, name)
