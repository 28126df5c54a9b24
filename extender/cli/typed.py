"""Times and selectors, as people type them on a command line."""

import re
import time
from datetime import UTC, datetime, tzinfo

from extender.cli.options import Format
from extender.cli.output import remark
from extender.cli.spoken import parse_length, parse_zone, wall_time
from extender.kube.wire import Manifest
from extender.model.errors import InputError, quoted, within
from extender.model.times import FOREVER, checked_time, format_duration, format_time, parse_duration

_ZONED = re.compile(r"(.*\d)\s+([A-Za-z][\w/+-]*)")
_LATER = re.compile(r"(?:now\s*)?\+(.*)", re.IGNORECASE)
_SLASHED = re.compile(r"\d\d?[/.]\d\d?(?:[/. -]|$)")
_ENDLESS = ("unlimited", "infinite", "forever", "never")


def parse_timing(start: str | None, duration: str | None, otherwise: str, output: Format | None) -> Manifest:
    """`--start` and `--for` as fields of a spec. It prints them as they were understood."""
    now = int(time.time())
    with within("--start"):
        begins = parse_start(start, now) if start else None
    length = read_length("--for", duration, output) if duration else FOREVER
    if begins is not None and begins + length <= now:
        raise InputError(f"--start and --for: the end, {describe_moment(begins + length)}, is in the past")
    remark(f"Start: {otherwise if begins is None else describe_moment(begins)}", output)
    spec = {} if begins is None else {"start": format_time(begins)}
    if length < FOREVER:
        remark(f"For:   {format_duration(length)}", output)
        spec["duration"] = format_duration(length)
    return spec


def read_length(flag: str, text: str, output: Format | None) -> int:
    """A flag's duration, which may be FOREVER. It warns of a bare number."""
    text = text.strip()
    if text.lower() in _ENDLESS:
        return FOREVER
    with within(flag):
        length = parse_length(text)
    if text.replace(".", "").isdigit():
        remark(f"{flag} {text} is read as seconds. For minutes, as in Slurm, write {text}m.", output)
    return length


def parse_start(text: str, now: int, zone: tzinfo | None = None) -> int:
    """Read a moment, or the next `14:00`, `tomorrow 2pm` or `friday noon`, or `now+2hours`."""
    text = text.strip()
    if later := _LATER.fullmatch(text):
        return now + parse_length(later[1])
    if _SLASHED.match(text):
        raise InputError(f"{quoted(text)} is ambiguous: the day or the month may come first; write it like 2027-01-15")
    words, named = split_zone(text)
    zone = named or zone
    if not (wall := wall_time(words, now, zone)):
        return parse_moment(text, now, zone)
    checked_time(wall.replace(tzinfo=UTC).timestamp() - 86400, text)
    return _on_the_clock(wall, zone, text)


def split_zone(text: str) -> tuple[str, tzinfo | None]:
    """The time without the zone that is named after it, and that zone."""
    words, _, last = text.strip().rpartition(" ")
    if words and ("/" in last or last.upper() in ("Z", "UTC")):
        return words, parse_zone(last)
    return text, None


def parse_moment(text: str, now: int, zone: tzinfo | None = None) -> int:
    """Read `2027-01-15 20:00` as local time, or with an offset or a zone's name after it; or `now`, or `+2h`."""
    text = " ".join(text.split())
    if text.lower() == "now" or text.startswith("+"):
        return now + (parse_duration(text[1:]) if text.startswith("+") else 0)
    zoned = _ZONED.fullmatch(text)
    try:
        moment = datetime.fromisoformat(re.sub(r"\s+(?=[+-])", "", zoned[1] if zoned else text).upper())
    except ValueError:
        raise InputError(
            f"{quoted(text)} is not a time; write it like 'tomorrow 9:00', '2027-01-15 20:00' or +2h"
        ) from None
    checked_time(moment.replace(tzinfo=UTC).timestamp() - 86400, text)
    if moment.tzinfo and zoned:
        raise InputError(f"{quoted(text)} has both an offset and a zone; give one")
    if moment.tzinfo:
        return int(moment.timestamp())
    return _on_the_clock(moment, parse_zone(zoned[2]) if zoned else zone, text)


def _on_the_clock(wall: datetime, zone: tzinfo | None, text: str) -> int:
    first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first != second:
        fault = "comes twice" if first < second else "is skipped"
        raise InputError(f"{quoted(text)} {fault} when the clocks change; give the date and an offset, like +01:00")
    return int(first)


def describe_moment(moment: int) -> str:
    local = datetime.fromtimestamp(moment).astimezone()
    return f"{local:%a %Y-%m-%d %H:%M:%S %Z} ({format_time(moment)})"
