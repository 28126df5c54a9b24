"""What `berth usage` asks. It needs the stored records too, which no state holds."""

from collections.abc import Awaitable, Callable

from msgspec import Struct

from extender.kube.api.client import Client
from extender.kube.usage_store import UsageStore
from extender.model.team import Team
from extender.model.times import FOREVER
from extender.report.usage import UsageRow, totals_until, usage_rows
from extender.state.cluster import State


class Hours(Struct):
    rows: list[UsageRow]
    until: int
    has_teams: bool


WithState = Callable[[Callable[[State, int], Hours]], Awaitable[Hours]]
"""Runs a report on the present state."""


class Usage(Struct, forbid_unknown_fields=True):
    since: int
    until: int | None
    """None for now."""
    by_namespace: bool

    async def answer(self, client: Client, with_state: WithState, *, estimates: bool = False) -> Hours:
        """The records come first: pods that are newer than them can be caught up by, but not older ones."""
        store = UsageStore(client)
        stored = await store.read_latest()
        earlier = await store.read_earlier(self.since, self.until or FOREVER)

        def add_up(state: State, now: int) -> Hours:
            totals = [*earlier, *totals_until(now, stored, None if estimates else state)]
            until = self.until or now
            rows = usage_rows(totals, self.since, until, by_namespace=self.by_namespace)
            return Hours(rows, until, has_teams=bool(state.all(Team)))

        return await with_state(add_up)
