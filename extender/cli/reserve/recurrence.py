"""`--repeat` as a cron line and a zone."""

import os
from datetime import datetime
from pathlib import Path

from extender.cli.spoken import WEEKDAYS, weekday_of
from extender.model.errors import InputError, quoted
from extender.model.schedule import parse_schedule, parse_zone

_DAYS = {"daily": "*", "day": "*", "weekdays": "MON-FRI", "weekday": "MON-FRI", "weekends": "SAT,SUN"}
_SHORTEST_MONTH = 28


def is_cron_line(text: str) -> bool:
    return text.strip().startswith(("@", "*", *"0123456789")) and (" " in text.strip() or "@" in text)


def cron_line(text: str, first: datetime | None) -> str:
    """A cron line as it is, or `daily`, `weekly`, `mon,thu` and the like at the time of `first`."""
    if is_cron_line(text):
        return parse_schedule(text)
    word = text.strip().lower()
    days = [weekday_of(day.strip().removesuffix("s")) for day in word.split(",")]
    if word not in (*_DAYS, "weekly", "week", "monthly", "month", "hourly", "hour") and None in days:
        raise InputError(
            f"{quoted(text)} is not hourly, daily, weekly, monthly, weekdays, days like mon,thu, "
            "or a cron line like '0 14 * * TUE'"
        )
    if first is None:
        raise InputError(f"{quoted(text)} needs a --start for its time, like 'tuesday 14:00'")
    clock = f"{first.minute} {first.hour}"
    if word.startswith("hour"):
        return f"{first.minute} * * * *"
    if word in ("monthly", "month"):
        if first.day > _SHORTEST_MONTH:
            raise InputError(f"not every month has a day {first.day}; to skip those, give '{clock} {first.day} * *'")
        return f"{clock} {first.day} * *"
    chosen = [day for day in days if day is not None] or [first.weekday()]
    return f"{clock} * * {_DAYS.get(word) or ','.join(WEEKDAYS[day][:3].upper() for day in sorted(set(chosen)))}"


def local_zone() -> str:
    """Its name, since a series must follow its clock changes."""
    setting = os.environ.get("TZ", ":/etc/localtime").removeprefix(":") or "UTC"
    if setting.startswith("/"):
        setting = str(Path(setting).resolve()) if Path(setting).exists() else "UTC"
    try:
        return parse_zone(setting.rpartition("zoneinfo/")[2])
    except InputError:
        raise InputError(
            "this machine's time zone has no known name; give one, like --time-zone Europe/Berlin"
        ) from None
