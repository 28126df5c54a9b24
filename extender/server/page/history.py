"""The stored usage behind the teams' charts."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from extender.kube.api.client import ApiError, Client
from extender.kube.usage_store import UsageStore
from extender.report.teams import Teams, first_day_shown, list_teams
from extender.report.usage import totals_until
from extender.state.cluster import State

_KEPT_SECONDS = 30
_PATIENCE = 15


async def read_teams(client: Client, now: int) -> Callable[[State, int], Teams]:
    """Reads the records as `berth usage` does, and gives the report that brings them up to date."""
    store = UsageStore(client)
    stored = await store.read_latest()
    earlier = await store.read_earlier(first_day_shown(now), now)
    return lambda state, now: list_teams(state, [*earlier, *totals_until(now, stored, state)], now)


class History:
    """No watch shows the records, so they are read again when the last reading is old."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._report: Callable[[State, int], Teams] | None = None
        self._read_at = 0

    async def report(self, now: int) -> Callable[[State, int], Teams]:
        if self._report is None or now >= self._read_at + _KEPT_SECONDS:
            try:
                async with asyncio.timeout(_PATIENCE):  # a hung connection would outlast the API server's recovery
                    self._report = await read_teams(self._client, now)
            except TimeoutError:
                raise ApiError(HTTPStatus.GATEWAY_TIMEOUT, "The API server did not give the usage records.") from None
            self._read_at = now
        return self._report
