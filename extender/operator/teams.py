"""The one writer of Teams' status."""

import asyncio
import logging
import time
from collections import defaultdict
from functools import partial

from extender.kube.api.client import ApiError, Client
from extender.kube.feed import Feed
from extender.kube.wire import Manifest
from extender.kube.writes.teams import fetch_statuses, post_invalid, write_team_status
from extender.model.team import Team
from extender.operator.team_status import describe_validity, summary_of, verdict_on
from extender.operator.workqueue import WorkQueue
from extender.placement.queries.team_figures import Figures, accelerators_of, team_figures
from extender.state.cluster import State

log = logging.getLogger(__name__)

_LOOK_EVERY = 0.25
_COUNT_EVERY = 5
_BETWEEN_FIGURES = 0.1
_SLICE = 0.002


class TeamReporter:
    """A verdict is written at once, since a restart needs its last valid spec. Figures take their turn."""

    def __init__(self, state: State, client: Client, feed: Feed) -> None:
        self._state, self._client, self._feed = state, client, feed
        self._statuses: dict[str, Manifest] | None = None
        """By UID: what is stored, or is queued to be."""
        self._verdicts = WorkQueue(width=1)
        self._figures = WorkQueue(width=1)
        self._writing = asyncio.Lock()
        self._yield_at = 0.0

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._verdicts.run())
            tasks.create_task(self._figures.run())
            await self._keep_reporting()

    async def _keep_reporting(self) -> None:
        tenants = self._state.tenants
        version, count_at = tenants.version, 0.0
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            counts = time.monotonic() >= count_at
            if not tenants or self._feed.not_ready_reason() or not (counts or tenants.version != version):
                continue
            version = tenants.version
            if counts:
                count_at = time.monotonic() + _COUNT_EVERY
            try:
                await self.report(int(time.time()), with_figures=counts)
            except ApiError as error:
                log.warning("cannot read the status of Teams, and will keep trying: %s", error)
            except Exception:
                log.exception("reporting on Teams failed, and will be tried again")

    async def report(self, now: int, *, with_figures: bool) -> None:
        """Queue a write for each Team whose verdict has changed and, if asked, for each whose figures have."""
        stored = await fetch_statuses(self._client) if self._statuses is None else self._statuses
        teams = list(self._state.all(Team).values())
        statuses = self._statuses = {team.uid: stored.get(team.uid, {}) for team in teams}
        figures: defaultdict[str, list[Figures]] = defaultdict(list)
        for each in team_figures(self._state):
            figures[each.tenant.team].append(each)
            await self._share_the_loop()
        accelerators = accelerators_of(self._state)
        for team in teams:
            before = statuses[team.uid]
            verdict = verdict_on(team, self._state.tenants, before, now)
            status = verdict | summary_of(team, figures[team.name], accelerators)
            if any(before.get(key) != value for key, value in verdict.items()):
                statuses[team.uid] = status
                self._verdicts.put(f"write the status of Team {team.name}", partial(self._write, team))
                if team.error:
                    event = partial(post_invalid, self._client, team, describe_validity(team))
                    self._verdicts.put(f"post an Event on Team {team.name}", event)
            elif with_figures and status != before:
                statuses[team.uid] = status
                self._figures.put(f"write the figures of Team {team.name}", partial(self._write_and_rest, team))
            await self._share_the_loop()

    async def _write(self, team: Team) -> None:
        async with self._writing:
            if self._statuses and (status := self._statuses.get(team.uid)):
                await write_team_status(self._client, team, status)

    async def _write_and_rest(self, team: Team) -> None:
        try:
            await self._write(team)
        finally:
            await asyncio.sleep(_BETWEEN_FIGURES)

    async def _share_the_loop(self) -> None:
        if time.monotonic() > self._yield_at:
            await asyncio.sleep(0)
            self._yield_at = time.monotonic() + _SLICE
