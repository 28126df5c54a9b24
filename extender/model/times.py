"""Times and durations. Both are whole seconds, as in the Kubernetes API."""

import math
import re
from datetime import UTC, datetime
from fractions import Fraction

from extender.model.errors import InputError, quoted

FOREVER = 2**40
"""The end of what has no end. It is later than any time that can be written."""

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
YEAR_9000 = 221_845_392_000
LONGEST_DAYS = 3650
_NUMBER = r"\d{1,12}(?:\.\d{1,9})?"
_PART = re.compile(rf"({_NUMBER})\s*([dhms]?)")
_DURATION = re.compile(rf"{_NUMBER}|(?:{_NUMBER}\s*[dhms]\s*){{1,4}}")


def parse_duration(text: str, *, allow_zero: bool = False) -> int:
    """Read `90s`, `45m`, `1h30m`, `2d` or bare seconds, rounding up."""
    spelled = text.strip().lower()
    if not _DURATION.fullmatch(spelled):
        fault = "is negative" if spelled.startswith("-") else "is not a duration"
        raise InputError(f"{quoted(text)} {fault}; write it like 90s, 45m, 1h30m or 2d")
    seconds = math.ceil(sum(Fraction(number) * _UNITS[unit or "s"] for number, unit in _PART.findall(spelled)))
    if seconds == 0 and not allow_zero:
        raise InputError(f"{quoted(text)} must be longer than zero")
    if seconds > LONGEST_DAYS * _UNITS["d"]:
        raise InputError(f"{quoted(text)} is longer than the limit of {LONGEST_DAYS}d")
    return seconds


def format_duration(seconds: int) -> str:
    parts = []
    for unit, length in _UNITS.items():
        count, seconds = divmod(seconds, length)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


def parse_time(text: str) -> int:
    """Read an RFC 3339 time, which must carry its zone."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise InputError(f"{quoted(text)} is not a time; write it like 2027-01-15T20:00:00Z") from None
    if moment.tzinfo is None:
        raise InputError(f"{quoted(text)} has no time zone; end it with Z or an offset like +01:00")
    return checked_time(moment.timestamp(), text)


def checked_time(time: float, text: str) -> int:
    if not 0 <= time < YEAR_9000:
        raise InputError(f"{quoted(text)} is not between the years 1970 and 9000")
    return int(time)


def format_time(time: int) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def after(time: int, duration: int) -> int:
    """`time + duration`, where either may be FOREVER."""
    return min(time + duration, FOREVER)
