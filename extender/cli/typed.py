"""Times and selectors, as people type them on a command line."""

import re
import time
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from extender.cli.options import Format
from extender.cli.output import remark
from extender.kube.wire import Manifest
from extender.model.constraints import parse_label_key
from extender.model.errors import InputError, quoted, within
from extender.model.times import checked_time, format_duration, format_time, parse_duration

_ZONED = re.compile(r"(.*\d)\s+([A-Za-z][\w/+-]*)")
_TERM = re.compile(r"\s*(!?)\s*([^\s=!,()]+)\s*(?:(==?|!=)\s*([^\s,=]*)|\s(in|notin)\s*\(([^()]+)\))?\s*(?:,|$)")


def parse_timing(start: str | None, duration: str | None, otherwise: str, output: Format | None) -> Manifest:
    """`--start` and `--for` as fields of a spec. It prints the start as it was understood."""
    now = int(time.time())
    with within("--start"):
        begins = parse_moment(start, now) if start else None
    with within("--for"):
        length = parse_duration(duration) if duration else None
    if begins is not None and length and begins + length <= now:
        raise InputError(f"--start and --for: the end, {describe_moment(begins + length)}, is in the past")
    remark(f"Start: {otherwise if begins is None else describe_moment(begins)}", output)
    spec = {} if begins is None else {"start": format_time(begins)}
    return spec | ({"duration": format_duration(length)} if length else {})


def parse_moment(text: str, now: int) -> int:
    """Read `2027-01-15 20:00` as local time, or with an offset or a zone's name after it; or `now`, or `+2h`."""
    text = text.strip()
    if text.lower() == "now" or text.startswith("+"):
        return now + (parse_duration(text[1:]) if text.startswith("+") else 0)
    zoned = _ZONED.fullmatch(text)
    try:
        moment = datetime.fromisoformat(re.sub(r"\s+(?=[+-])", "", zoned[1] if zoned else text).upper())
    except ValueError:
        raise InputError(
            f"{quoted(text)} is not a time; write it like '2027-01-15 20:00', with a zone or not, or like +2h"
        ) from None
    checked_time(moment.replace(tzinfo=UTC).timestamp() - 86400, text)
    if moment.tzinfo and zoned:
        raise InputError(f"{quoted(text)} has both an offset and a zone; give one")
    if moment.tzinfo:
        return int(moment.timestamp())
    first, second = (
        moment.replace(tzinfo=_zone(zoned[2]) if zoned else None, fold=fold).timestamp() for fold in (0, 1)
    )
    if first != second:
        fault = "comes twice" if first < second else "is skipped"
        raise InputError(f"{quoted(text)} {fault} when the clocks change; give an offset, like +01:00")
    return int(first)


def _zone(name: str) -> tzinfo:
    if name.upper() in ("Z", "UTC"):
        return UTC
    try:
        if "/" in name:
            return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError, ValueError):
        pass
    # Abbreviations are refused: CST and IST name several zones, and EST ignores the summer.
    raise InputError(f"{quoted(name)} is not a zone; use UTC, an offset like +01:00 or a name like Europe/Berlin")


def describe_moment(moment: int) -> str:
    local = datetime.fromtimestamp(moment).astimezone()
    return f"{local:%a %Y-%m-%d %H:%M:%S %Z} ({format_time(moment)})"


def parse_selector(text: str) -> Manifest:
    """Read kubectl's `-l` syntax as a LabelSelector."""
    labels, expressions, position = {}, [], 0
    while position < len(text.rstrip()):
        term = _TERM.match(text, position)
        if not term or (term[1] and (term[3] or term[5])):
            raise InputError(f"{quoted(text)} is not a selector; write it like pool=a100,zone!=b")
        position, key = term.end(), parse_label_key(term[2])
        if term[3] in ("=", "==") and key not in labels:
            labels[key] = term[4]
        elif term[3] or term[5]:
            values = [term[4]] if term[3] else [value.strip() for value in term[6].split(",")]
            operator = "NotIn" if term[3] == "!=" or term[5] == "notin" else "In"
            expressions.append({"key": key, "operator": operator, "values": values})
        else:
            expressions.append({"key": key, "operator": "DoesNotExist" if term[1] else "Exists"})
    if not labels and not expressions:
        raise InputError("the selector is empty; write it like pool=a100")
    return {key: value for key, value in (("matchLabels", labels), ("matchExpressions", expressions)) if value}
