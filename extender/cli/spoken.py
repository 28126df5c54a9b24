"""Days, times of day and durations, as people say them and as Slurm takes them."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from extender.model.errors import InputError, quoted
from extender.model.times import format_duration, parse_duration

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAMED_TIMES = {"midnight": time(0), "elevenses": time(11), "noon": time(12), "fika": time(15), "teatime": time(16)}
_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d)(?::(\d\d))?)?(am|pm)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_WITH_DAYS = re.compile(r"(\d{1,9})-(\d{1,9})(?::(\d\d?)(?::(\d\d?))?)?", re.ASCII)
_WITH_COLONS = re.compile(r"(\d{1,9}):(\d\d?)(?::(\d\d?))?", re.ASCII)
_UNIT_WORD = re.compile(r"(?<![a-z])(?:sec(?:ond)?|min(?:ute)?|hour|hr|day)s?(?![a-z])")
_WEEKS = re.compile(r"(\d{1,9})\s*w(?:eeks?)?", re.ASCII)


def parse_length(text: str) -> int:
    """Read Berth's `1h30m`, Slurm's `04:00:00`, `1-12:00:00` or `2-0`, or `2 hours`. A bare number is seconds."""
    spelled = text.strip().lower()
    if clock := _WITH_COLONS.fullmatch(spelled):
        if clock[3] is None:
            first, second = int(clock[1]), int(clock[2])
            short, long = (format_duration((first * 60 + second) * unit) for unit in (1, 60))
            raise InputError(f"{quoted(text)} is ambiguous: Slurm reads it as {short}, and a clock as {long}; give one")
        spelled = _in_units(text, 0, *map(int, clock.groups()))
    elif days := _WITH_DAYS.fullmatch(spelled):
        spelled = _in_units(text, *map(int, days.groups("0")))
    elif weeks := _WEEKS.fullmatch(spelled):
        spelled = f"{7 * int(weeks[1])}d"
    else:
        spelled = _UNIT_WORD.sub(lambda word: word[0][0], spelled)
    try:
        return parse_duration(spelled)
    except InputError as error:
        fault = str(error).removeprefix(quoted(spelled))
        raise InputError(quoted(text) + fault.replace("1h30m or 2d", "1h30m, 2d, 04:00:00 or 1-12:00:00")) from None


def _in_units(text: str, days: int, hours: int, minutes: int, seconds: int) -> str:
    if max(minutes, seconds) > 59:
        raise InputError(f"{quoted(text)} has more than 59 minutes or seconds")
    return f"{days}d{hours}h{minutes}m{seconds}s"


def weekday_of(word: str) -> int | None:
    """Monday is 0. Three letters are enough."""
    return next((index for index, name in enumerate(WEEKDAYS) if len(word) >= 3 and name.startswith(word)), None)


def wall_time(text: str, now: int, zone: tzinfo | None) -> datetime | None:
    """What the clock will show at `14:00`, `tomorrow 2pm` or `friday noon`. None if the text is no such thing."""
    words = [word for word in re.sub(r"(?<=\d) (?=[ap]m\b)", "", text.lower()).split() if word != "at"]
    clocks = [word for word in words if word in _NAMED_TIMES or (_CLOCK.fullmatch(word) and not word.isdigit())]
    days = [word for word in words if word not in clocks]
    if len(days) == 2 and days[0] == "next" and weekday_of(days[1]) is not None:
        raise InputError(f"{quoted(text)} is ambiguous: the coming one, or a week later? Drop 'next', or give a date")
    if not words or len(clocks) > 1 or len(days) > 1:
        return None
    if days and clocks == ["midnight"]:
        raise InputError(f"{quoted(text)} is ambiguous: a day begins and ends at midnight; give the day and 00:00")
    clock = _time_of_day(clocks[0]) if clocks else time(0)
    present = datetime.fromtimestamp(now, zone).replace(tzinfo=None)
    today = datetime.combine(present, clock)
    if not days:
        return today + timedelta(days=today < present)
    if days[0] in ("today", "tomorrow"):
        return today + timedelta(days=days[0] == "tomorrow")
    if (weekday := weekday_of(days[0])) is not None:
        coming = today + timedelta(days=(weekday - today.weekday()) % 7)
        return coming + timedelta(weeks=coming < present)
    try:
        return datetime.combine(date.fromisoformat(days[0]), clock) if _DATE.fullmatch(days[0]) else None
    except ValueError:
        return None


def _time_of_day(word: str) -> time:
    if not (clock := _CLOCK.fullmatch(word)):
        return _NAMED_TIMES[word]
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
    if max(minute, second) > 59 or hour not in (range(1, 13) if clock[4] else range(24)):
        raise InputError(f"{quoted(word)} is not a time of day")
    return time(hour % 12 + 12 * (clock[4] == "pm") if clock[4] else hour, minute, second)


def parse_zone(name: str) -> tzinfo:
    if name.upper() in ("Z", "UTC"):
        return UTC
    try:
        if "/" in name:
            return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError, ValueError):
        pass
    # Abbreviations are refused: CST and IST name several zones, and EST ignores the summer.
    raise InputError(f"{quoted(name)} is not a zone; use UTC, an offset like +01:00 or a name like Europe/Berlin")
