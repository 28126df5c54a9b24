"""The step of a pass that finds the CronReservations with something to write."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from extender.model.actions import Action, Pause, RequeueAt, SyncCron
from extender.model.cron import CronReservation
from extender.model.reservation import Kind, Reservation
from extender.model.times import FOREVER
from extender.placement.bookings.recurrence import cron_changes
from extender.placement.queries.caches import StateCache, on_crons, on_reservations
from extender.state.cluster import State


class _Rest(NamedTuple):
    """A CronReservation that is up to date until a time, unless it or its bookings change."""

    cron: CronReservation
    bookings: list[Reservation]
    until: int


_RESTS: StateCache[str, _Rest] = StateCache(4096)
_ALL_REST_UNTIL: StateCache[None, int] = StateCache(1, on_crons, on_reservations)


def repeat_bookings(state: State, now: int) -> Iterator[Action]:
    if not state.all(CronReservation):
        return
    until = _ALL_REST_UNTIL.find(state, None) or now
    if now < until:
        yield RequeueAt(until)
        return
    stamp, until, is_at_rest = _ALL_REST_UNTIL.stamp(state), FOREVER, True
    bookings = _bookings_by_cron(state)
    for cron in list(state.all(CronReservation).values()):
        rest = _RESTS.find(state, cron.key)
        if rest is None or now >= rest.until or (rest.cron, rest.bookings) != (cron, bookings[cron.key]):
            changes = cron_changes(cron, bookings[cron.key], state.reservations.live, now)
            rest = _Rest(cron, bookings[cron.key], changes.again)
            if changes.has_writes or changes.status != cron.status:
                is_at_rest = False
                yield SyncCron(cron.key, changes)
            else:
                _RESTS.put(state, cron.key, rest, _RESTS.stamp(state))
                yield Pause()
        until = min(until, rest.until)
    if is_at_rest:
        _ALL_REST_UNTIL.put(state, None, until, stamp)
    yield RequeueAt(until)


def _bookings_by_cron(state: State) -> defaultdict[str, list[Reservation]]:
    found: defaultdict[str, list[Reservation]] = defaultdict(list)
    for booking in state.reservations.by_kind[Kind.BOOKING].values():
        if booking.cron:
            found[f"{booking.namespace}/{booking.cron}"].append(booking)
    return found
