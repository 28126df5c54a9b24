"""A queue of API writes that outlasts passing faults."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from extender.kube.client import ApiError

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[None]]

_LONGEST_BACK_OFF = 5.0


class Lane:
    """Runs jobs in order, `width` at a time. A job replaces the one of the same name that still waits."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._names: asyncio.Queue[str] = asyncio.Queue()
        self._jobs: dict[str, tuple[Job, int]] = {}

    def put(self, name: str, job: Job, failures: int = 0) -> None:
        if name not in self._jobs:
            self._names.put_nowait(name)
        self._jobs[name] = job, failures

    async def run(self) -> None:
        await asyncio.gather(*(self._work() for _ in range(self._width)))

    async def _work(self) -> None:
        while True:
            name = await self._names.get()
            job, failures = self._jobs.pop(name)
            try:
                await job()
            except ApiError as error:
                self._failed(name, job, failures, error)

    def _failed(self, name: str, job: Job, failures: int, error: ApiError) -> None:
        if error.status == HTTPStatus.NOT_FOUND:
            return
        if failures == 2:
            log.warning("cannot %s, and will keep trying: %s", name, error)
        delay = min(0.05 * 2 ** min(failures, 10), _LONGEST_BACK_OFF)
        asyncio.get_running_loop().call_later(delay, self._retry, name, job, failures + 1)

    def _retry(self, name: str, job: Job, failures: int) -> None:
        if name not in self._jobs:
            self.put(name, job, failures)
