"""Cron schedules, and the runs that they give in a time zone."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from msgspec import Struct

from extender.model.errors import InputError, quoted, suggestion
from extender.model.times import format_duration, parse_time

HORIZON_YEARS = 10
"""How far ahead runs are looked for."""
_LONGEST = 200
_DAY = 86400
_CYCLE = date(2024, 1, 1), date(2053, 1, 1)
"""The calendar repeats after 28 years, so every pattern of days shows between these."""
_EXAMPLE = "write minute, hour, day of month, month and day of week, like '0 14 * * TUE'"
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Run(Struct, frozen=True, order=True):
    """One start of a schedule."""

    time: int
    local: str
    """The same in RFC 3339, on the schedule's own clock."""

    @property
    def day(self) -> date:
        return date.fromisoformat(self.local[:10])


def parse_run(text: str) -> Run:
    time = parse_time(text)
    return Run(time, datetime.fromisoformat(text.strip().upper()).isoformat())


class Schedule(Struct, frozen=True):
    """cronsim reads the fields and matches days. Its iterator is not used: that may search 50 years for each run, and
    at a clock change it drops or doubles the runs of a schedule with `*` for its hour or minute."""

    expression: str
    zone: str = "UTC"

    @property
    def is_once_a_day(self) -> bool:
        return len(_seconds_of_day(self.expression)) == 1

    def runs_after(self, time: int) -> Iterator[Run]:
        """In order, up to the horizon."""
        # A run that a clock change skips late in one day falls on the next.
        first = datetime.fromtimestamp(time - 3 * 3600, ZoneInfo(self.zone))
        earliest = first.hour * 3600
        for day in _days(self.expression, first.date(), first.date() + timedelta(days=366 * HORIZON_YEARS)):
            for run in self.runs_on(day, earliest if day == first.date() else 0):
                if run.time > time:
                    time = run.time
                    yield run

    def runs_on(self, day: date, from_second: int = 0) -> Iterator[Run]:
        """Times that a clock change skips all give the same run."""
        if _matches(_fields(self.expression), day):
            seconds = _seconds_of_day(self.expression)
            for second in seconds[bisect_left(seconds, from_second) :]:
                yield self._run_at(day, second)

    def has(self, run: Run) -> bool:
        zone = ZoneInfo(self.zone)
        local = datetime.fromtimestamp(run.time, zone)
        if local.utcoffset() != datetime.fromtimestamp(run.time - 1, zone).utcoffset():
            found = next(self.runs_after(run.time - 1), None)
        else:
            found = next(self.runs_on(local.date(), local.hour * 3600 + local.minute * 60), None)
        return found is not None and found.time == run.time

    def check_spacing(self, duration: int) -> None:
        """By the wall clock, so that a run of 24h may follow another all year."""
        seconds = _seconds_of_day(self.expression)
        gaps = [later - earlier for earlier, later in pairwise(seconds)]
        span = seconds[-1] - seconds[0]
        if duration > _DAY - span:
            gaps.append(_fewest_days_apart(self.expression) * _DAY - span)
        if duration > (gap := min(gaps, default=duration)):
            raise InputError(
                f"its runs would overlap: each lasts {format_duration(duration)}, and some start only "
                f"{format_duration(gap)} apart; shorten the duration or repeat less often"
            )

    def _run_at(self, day: date, second: int) -> Run:
        """A local time that comes twice is its first, and one that is skipped is the first moment after it."""
        zone = ZoneInfo(self.zone)
        local = datetime(day.year, day.month, day.day, second // 3600, second // 60 % 60, tzinfo=zone)
        time, other = int(local.timestamp()), int(local.replace(fold=1).timestamp())
        if other < time:
            offset = datetime.fromtimestamp(time, zone).utcoffset()
            moments = range(other, time)
            time = other + bisect_left(
                moments, True, key=lambda at: datetime.fromtimestamp(at, zone).utcoffset() == offset
            )
        return Run(time, datetime.fromtimestamp(time, zone).isoformat())


def parse_schedule(text: str) -> str:
    """The five fields of a schedule that fires."""
    if len(text) > _LONGEST:
        raise InputError(f"{quoted(text)} is longer than the limit of {_LONGEST} characters")
    if "TZ=" in text.upper():
        raise InputError(f"{quoted(text)} names a zone; give that in timeZone")
    fields = ["*" if field == "?" else field for field in _MACROS.get(text.strip().lower(), text).split()]
    if len(fields) != 5:
        raise InputError(f"{quoted(text)} must have 5 fields, not {len(fields)}; {_EXAMPLE}")
    expression = " ".join(fields)
    try:
        # Apart, since cronsim takes 30 February for a bad field.
        _fields(" ".join([*fields[:3], "*", fields[4]]))
        _fields(f"* * * {fields[3]} *")
    except CronSimError as error:
        raise InputError(f"{quoted(text)} has a {str(error).lower()} field; {_EXAMPLE}") from None
    if not _fires(expression):
        raise InputError(f"{quoted(text)} never fires, since no date has that day and month")
    return expression


def parse_zone(name: str) -> str:
    if name not in _zones():
        cities = {zone.rpartition("/")[2].lower(): zone for zone in sorted(_zones())}
        city = cities.get(name.rpartition("/")[2].lower().replace(" ", "_"))
        hint = suggestion(name, [city]) if city else "; write it like Europe/Berlin or UTC"
        raise InputError(f"{quoted(name)} is not a time zone{hint}")
    return name


@cache
def _zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime"})


@lru_cache(maxsize=1024)
def _fields(expression: str) -> CronSim:
    return CronSim(expression, datetime.min)


@lru_cache(maxsize=1024)
def _seconds_of_day(expression: str) -> tuple[int, ...]:
    fields = _fields(expression)
    return tuple(sorted(hour * 3600 + minute * 60 for hour in fields.hours for minute in fields.minutes))


def _matches(fields: CronSim, day: date) -> bool:
    return day.month in fields.months and fields.match_day(day)


def _days(expression: str, first: date, end: date) -> Iterator[date]:
    fields = _fields(expression)
    return (day for day in map(date.fromordinal, range(first.toordinal(), end.toordinal())) if _matches(fields, day))


@lru_cache(maxsize=1024)
def _fires(expression: str) -> bool:
    try:
        return any(_days(expression, *_CYCLE))
    except CronSimError:
        return False


@lru_cache(maxsize=1024)
def _fewest_days_apart(expression: str) -> int:
    gaps = ((later - earlier).days for earlier, later in pairwise(_days(expression, *_CYCLE)))
    return min(gaps, default=(_CYCLE[1] - _CYCLE[0]).days)
