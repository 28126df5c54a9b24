"""Answers that all who ask at about the same time share, so that a hundred open pages cost no more than one."""

import asyncio
import gzip
import time
from collections.abc import Awaitable, Callable, Hashable

import msgspec

_SHORTEST_REST, _LONGEST_REST = 1, 8


class SharedAnswers:
    def __init__(self) -> None:
        self._answers: dict[Hashable, asyncio.Task[bytes]] = {}

    async def get(self, key: Hashable, work_out: Callable[[], Awaitable[object]]) -> bytes:
        """As gzipped JSON. One that took long is kept for longer."""
        if key not in self._answers:
            self._answers[key] = asyncio.create_task(self._answer(key, work_out))
        return await asyncio.shield(self._answers[key])

    async def _answer(self, key: Hashable, work_out: Callable[[], Awaitable[object]]) -> bytes:
        began = time.monotonic()
        try:
            value = await work_out()
            return await asyncio.to_thread(lambda: gzip.compress(msgspec.json.encode(value), compresslevel=1))
        finally:
            rest = min(max(2 * (time.monotonic() - began), _SHORTEST_REST), _LONGEST_REST)
            asyncio.get_running_loop().call_later(rest, self._answers.pop, key)
