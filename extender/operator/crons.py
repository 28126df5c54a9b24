"""Carrying out what CronReservations need."""

import time
from functools import partial
from http import HTTPStatus

from msgspec.structs import replace

from extender.kube.api.client import ApiError, Client
from extender.kube.writes import crons as writes
from extender.model.cron import CronChanges, CronReservation, MadeRun
from extender.model.reservation import Reservation
from extender.operator.workqueue import WorkQueue
from extender.placement.bookings.recurrence import cron_changes
from extender.state.cluster import State


class CronKeeper:
    """It decides again on what it has just read. To a watch that lags, a new booking looks like a skipped one."""

    def __init__(self, state: State, client: Client) -> None:
        self._state, self._client = state, client
        self._queue = WorkQueue(width=2)
        self._unlisted: dict[str, tuple[MadeRun, ...]] = {}
        """By UID: the runs of a status that has yet to be stored."""

    async def run(self) -> None:
        await self._queue.run()

    def sync(self, key: str) -> None:
        self._queue.put(f"bring CronReservation {key} up to date", partial(self._sync, key))

    async def _sync(self, key: str) -> None:
        cron = await writes.fetch_cron(self._client, key)
        bookings = {each.name: each for each in await writes.fetch_bookings(self._client, cron)}
        cron, changes = await self._report(cron, bookings)
        if not changes.has_writes:
            return
        try:
            await self._write(cron, changes, bookings)
        except ApiError as error:
            is_lasting = not error.is_passing and error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
            failure = f"The API server refuses a write to one of its Reservations: {error}"
            await self._report(cron, bookings, failure if is_lasting else None)
            raise
        await self._report(cron, bookings, "")

    async def _report(
        self, cron: CronReservation, bookings: dict[str, Reservation], failure: str | None = None
    ) -> tuple[CronReservation, CronChanges]:
        """Store the status. Gives the CronReservation as it then is, and what is left to do."""
        known = replace(
            cron.status,
            runs=self._unlisted.get(cron.uid, cron.status.runs),
            failure=cron.status.failure if failure is None else failure,
        )
        keys = self._state.reservations.stored
        changes = cron_changes(replace(cron, status=known), bookings.values(), keys, int(time.time()))
        if changes.status != cron.status:
            self._unlisted[cron.uid] = changes.status.runs
            cron = await writes.write_cron_status(self._client, cron, changes.status)
        self._unlisted.pop(cron.uid, None)
        return cron, changes

    async def _write(self, cron: CronReservation, changes: CronChanges, bookings: dict[str, Reservation]) -> None:
        """`bookings` follows each write."""
        client = self._client
        for booking in changes.adopt:
            bookings[booking.name] = await writes.adopt_booking(client, cron, booking)
        for booking in changes.remove:
            await writes.remove_booking(client, booking)
            del bookings[booking.name]
        for booking in changes.edit:
            bookings[booking.name] = await writes.edit_booking(client, cron, booking)
        for booking in changes.make:
            bookings[booking.name] = await writes.make_booking(client, cron, booking)
