"""The days that `--since` and `--until` ask for."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from extender.cli.typed import parse_moment
from extender.model.errors import InputError, quoted, within
from extender.model.times import format_time, parse_duration
from extender.model.usage import DAY, DAYS_KEPT, first_day_kept, format_day, midnight

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SPAN = re.compile(r"-?([\d.]+[dhms])+")


class Period(NamedTuple):
    since: int
    until: int
    notes: tuple[str, ...]
    """How it differs from what was asked."""


def parse_period(since: str | None, until: str | None, now: int) -> Period:
    with within("--until"):
        end = now if until is None else min(_parse(until, now), now)
    with within("--since"):
        start = _first_of_the_month(end if end == now else end - 1) if since is None else _parse(since, now)
    oldest = first_day_kept(now)
    if start > now:
        raise InputError(f"--since: {format_time(start)} is in the future")
    if end <= oldest:
        raise InputError(f"--until: usage is kept for {DAYS_KEPT} days, so it begins on {format_day(oldest)}")
    if start >= end and end < now:
        raise InputError(
            f"--until, {format_time(end)}, must be after --since, {format_time(start)}; for one day, give the next date"
        )
    notes = []
    if start < oldest:
        notes.append(f"Usage is kept for {DAYS_KEPT} days.")
    if start % DAY or (end < now and end % DAY):
        notes.append("Usage is kept by whole days in UTC, so a time inside a day takes in all of that day.")
    return Period(max(midnight(start), oldest), min(midnight(end + DAY - 1), now), tuple(notes))


def _parse(text: str, now: int) -> int:
    text = text.strip()
    if _SPAN.fullmatch(text):
        return max(now - parse_duration(text.removeprefix("-")), 0)
    try:
        return parse_moment(f"{text}T00:00:00Z" if _DATE.fullmatch(text) else text, now)
    except InputError as error:
        if "is not a time" not in str(error):
            raise
    raise InputError(f"{quoted(text)} is not a date; write it like 2027-01-15, or like 30d for 30 days ago")


def _first_of_the_month(time: int) -> int:
    return int(datetime.fromtimestamp(midnight(time), UTC).replace(day=1).timestamp())
