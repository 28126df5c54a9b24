"""What a CronReservation should make, edit and remove, given the bookings that it has."""

from collections.abc import Container, Iterable, Iterator
from datetime import date
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from extender.model.cron import SKIPPED, CronChanges, CronReservation, CronSpec, MadeRun
from extender.model.reservation import Origin, Phase, Reservation, ReservationStatus
from extender.model.schedule import Run
from extender.model.times import FOREVER, after
from extender.placement.bookings.cron_status import MOST_SKIPPED, cron_status, made_run

_KEPT_FOR = 7 * 86400
_MOST_KEPT = 200
"""Expired bookings. An hourly schedule has fewer in a week."""
_LOOK_AGAIN = 30 * 86400
"""For a run beyond the schedule's horizon."""


class _Entry(Struct, frozen=True):
    """A run that has been made."""

    run: Run
    name: str
    booking: Reservation | None
    """None if it is skipped."""


def cron_changes(cron: CronReservation, labelled: Iterable[Reservation], keys: Container[str], now: int) -> CronChanges:
    """`labelled` are the bookings that carry its name, and `keys` those of all Reservations."""
    if cron.deleting:
        return CronChanges(status=cron.status)
    entries = _entries(cron, labelled)
    bookings = [entry.booking for entry in entries if entry.booking]
    old, again = _old(bookings, now)
    if cron.spec is None:
        return CronChanges(status=cron_status(cron, cron.status.runs, now), remove=old, again=again)
    calendar = _Calendar(cron, cron.spec, entries, now)
    changes = calendar.changes(keys)
    changes = replace(
        changes,
        adopt=tuple(each for each in bookings if each.origin and each.origin.owner != cron.uid),
        remove=(*changes.remove, *old),
        again=min(changes.again, again),
    )
    failure = cron.status.failure if changes.has_writes else ""
    stated = replace(cron, status=replace(changes.status, failure=failure))
    return replace(changes, status=cron_status(stated, changes.status.runs, now, to_make=len(changes.make)))


def _entries(cron: CronReservation, labelled: Iterable[Reservation]) -> list[_Entry]:
    """A copy that someone has made of one of its bookings is theirs."""
    found: dict[int, _Entry] = {}
    for each in sorted(labelled, key=lambda each: (each.created, each.name)):
        if each.origin and each.origin.owner in (cron.uid, ""):
            found.setdefault(each.origin.run.time, _Entry(each.origin.run, each.name, each))
    names = {entry.name for entry in found.values()}
    for made in cron.status.runs:
        if made.name not in names:
            found.setdefault(made.run.time, _Entry(made.run, made.name, None))
    return [found[time] for time in sorted(found)]


def _old(bookings: list[Reservation], now: int) -> tuple[tuple[Reservation, ...], int]:
    """The expired ones that should go, and when the next should."""
    expired = sorted((each for each in bookings if each.status.phase is Phase.EXPIRED), key=_end, reverse=True)
    kept = [each for each in expired[:_MOST_KEPT] if now < _end(each) + _KEPT_FOR]
    return tuple(expired[len(kept) :]), after(_end(kept[-1]), _KEPT_FOR) if kept else FOREVER


def _end(booking: Reservation) -> int:
    return booking.status.end if booking.status.end < FOREVER else after(booking.start or 0, booking.duration)


def _has_begun(booking: Reservation | None, now: int) -> bool:
    """One that was refused has not, so an edit may still get it room."""
    return booking is not None and (booking.has_begun(now) or booking.status.phase is Phase.EXPIRED)


def _described(entry: _Entry, edited: Reservation | None) -> MadeRun:
    booking = edited or entry.booking
    return made_run(entry.run, booking) if booking else MadeRun(entry.run, entry.name, SKIPPED)


class _Calendar:
    """The runs that have been made, laid against the spec as it is now."""

    def __init__(self, cron: CronReservation, spec: CronSpec, entries: list[_Entry], now: int) -> None:
        self._cron, self._spec, self._now = cron, spec, now
        self._ended = now - spec.template.duration
        """A run that starts no later than this is over."""
        self._names = {entry.name for entry in entries}
        self._begun = [entry for entry in entries if _has_begun(entry.booking, now)]
        self._taken = {entry.run.time: entry for entry in self._begun}
        self._strays: list[_Entry] = []
        """Those for which the schedule no longer has a run."""
        self._free_runs: dict[date, Iterator[Run]] = {}
        self._match([entry for entry in entries if entry.run.time not in self._taken])

    def _match(self, entries: list[_Entry]) -> None:
        """After an edit, a booking or a skip goes over to a new time on its day, so that no room is given up."""
        displaced = []
        for entry in entries:
            if entry.run.time <= self._ended and entry.booking is None:
                continue
            if entry.run.time <= self._spec.until and self._spec.schedule.has(entry.run):
                self._taken[entry.run.time] = entry
            else:
                displaced.append(entry)
        for entry in displaced:
            day = entry.run.day
            runs = self._free_runs.setdefault(day, self._spec.schedule.runs_on(day))
            if run := next(filter(self._is_free, runs), None):
                self._taken[run.time] = replace(entry, run=run)
            else:
                self._strays.append(entry)

    def _is_free(self, run: Run) -> bool:
        return self._ended < run.time <= self._spec.until and run.time not in self._taken

    def changes(self, keys: Container[str]) -> CronChanges:
        cron, spec, now = self._cron, self._spec, self._now
        since = self._since()
        window = self._window(since)
        surplus = self._surplus(window)
        kept = [entry for time, entry in sorted(self._taken.items()) if time not in surplus]
        skips = [entry for entry in self._strays if entry.booking is None]
        listed = sorted(filter(self._is_listed, [*kept, *skips]), key=lambda entry: entry.run)
        may_make = sum(entry.booking is None for entry in listed) < MOST_SKIPPED
        unmade = [run for run in window if run.time not in self._taken and may_make and not self._is_covered(run)]
        dropped = [*self._strays, *(self._taken[time] for time in surplus)]
        edits = {each.name: each for each in map(self._edited, kept) if each}
        runs = tuple(_described(entry, edits.get(entry.name)) for entry in listed)
        starts = [run.time for run in (*window, *(entry.run for entry in listed))]
        times = [*starts, *(start + spec.template.duration for start in starts)]
        return CronChanges(
            status=replace(cron.status, runs=runs, since=since, ahead=cron.status.ahead if surplus else spec.ahead),
            remove=tuple(entry.booking for entry in dropped if entry.booking),
            edit=tuple(edits.values()),
            make=tuple(self._booking(run, self._name_for(run, keys)) for run in unmade),
            again=min([now + _LOOK_AGAIN, *(time for time in times if time > now)]),
        )

    def _since(self) -> int:
        cron = self._cron
        if cron.status.since and (cron.status.generation == cron.generation or cron.error):
            return cron.status.since
        return cron.created if cron.generation == 1 else self._now

    def _window(self, since: int) -> list[Run]:
        """The runs that should have a booking. That includes one which began while Berth was down."""
        window: list[Run] = []
        future = 0
        runs = self._spec.schedule.runs_after(max(min(since, self._now), self._ended))
        for run in takewhile(lambda run: run.time <= self._spec.until, runs):
            entry = self._taken.get(run.time)
            if entry is None or entry.booking:
                window.append(run)
                future += run.time > self._now
            if future == self._spec.ahead:
                break
        return window

    def _surplus(self, window: list[Run]) -> list[int]:
        """Only a lower `ahead` gives up runs of the schedule. Those that new runs have come before are kept."""
        if not window or self._spec.ahead >= self._cron.status.ahead:
            return []
        beyond = [(time, entry.booking) for time, entry in self._taken.items() if time > window[-1].time]
        return [time for time, booking in beyond if booking and not _has_begun(booking, self._now)]

    def _is_listed(self, entry: _Entry) -> bool:
        is_live = entry.booking is not None and entry.booking.status.phase is not Phase.EXPIRED
        return is_live or entry.run.time > self._ended

    def _is_covered(self, run: Run) -> bool:
        """By a booking that had begun when the schedule was edited."""
        return any(
            entry.run.time < run.time < _end(entry.booking) and not self._spec.schedule.has(entry.run)
            for entry in self._begun
            if entry.booking
        )

    def _edited(self, entry: _Entry) -> Reservation | None:
        """What someone has edited by hand stands until the template or its own time changes."""
        old = entry.booking
        if old is None or old.origin is None or _has_begun(old, self._now):
            return None
        has_moved = old.origin.run.time != entry.run.time
        if not has_moved and old.origin.digest == self._spec.digest:
            return None
        return replace(
            self._booking(entry.run, old.name),
            uid=old.uid,
            created=old.created,
            generation=old.generation + 1,
            topology=old.topology,
            start=entry.run.time if has_moved else old.start,
            status=old.status,
        )

    def _booking(self, run: Run, name: str) -> Reservation:
        cron = self._cron
        return replace(
            self._spec.template,
            name=name,
            namespace=cron.namespace,
            created=self._now,
            start=run.time,
            cron=cron.name,
            origin=Origin(cron.uid, run, self._spec.digest),
            status=ReservationStatus(),
        )

    def _name_for(self, run: Run, keys: Container[str]) -> str:
        """The shortest that is free, so that someone's own Reservation of that name costs no run."""
        cron = self._cron
        dated = f"{cron.name}-{run.day:%Y%m%d}"
        timed = f"{dated}-{run.local[11:13]}{run.local[14:16]}"
        names = [dated, timed] if self._spec.schedule.is_once_a_day else [timed]
        free = (name for name in names if name not in self._names and f"{cron.namespace}/{name}" not in keys)
        return next(free, f"{timed}-{cron.uid[:8] or 'again'}")
