"""Times, durations and resources, as sacct writes them."""

import re
from datetime import UTC, datetime
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from extender.model.errors import InputError, quoted
from extender.model.times import checked_time
from extender.simulate.numbers import whole_number

_NO_TIME = ("", "none", "unknown", "n/a")
_NO_LENGTH = (*_NO_TIME, "unlimited", "infinite", "partition_limit", "invalid")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[-T ]+(\d\d?)(:\d\d.*)", re.ASCII)
_LENGTH = re.compile(r"(?:(\d{1,9})-)?(\d{1,6})(?::([0-5]?\d))?(?::([0-5]?\d))?(?:\.\d+)?", re.ASCII)
_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)([kmgtp]?)", re.ASCII)
_GRES = re.compile(r"(?:^|,)(?:gpu|7696487)(?::([0-9_.-]*[a-z][a-z0-9_.-]*))?(?::([0-9]{1,6}))?(?=$|[,(])")
"""Some databases have Slurm's number for `gpu` in place of the word."""


class Allocation(NamedTuple):
    """What a job had on all its nodes together."""

    nodes: int = 0
    cpus: int = 0
    memory: int = 0
    gpus: int = 0
    gpu_types: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    """The names of its other generic resources and licences."""


def read_time(text: str) -> int | None:
    """A time with no zone is taken as UTC."""
    if text.lower() in _NO_TIME:
        return None
    if re.fullmatch(r"[0-9]{9,11}", text):
        return int(text)
    try:
        if parts := _YEAR_FIRST.fullmatch(text.upper()):
            year, month, day, hour = map(int, parts.groups()[:4])
            moment = datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{hour:02}{parts[5]}")
            return checked_time(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), text)
    except ValueError:
        pass
    raise InputError(
        f"{quoted(text)} is not a time like 2027-01-15T20:00:00. Export it with SLURM_TIME_FORMAT=standard,"
        " and do not let a spreadsheet rewrite it"
    )


def read_length(text: str) -> int | None:
    """Slurm's `[DAYS-]HH:MM:SS`, `DAYS-HH[:MM]`, `MM:SS` or minutes."""
    if text.lower() in _NO_LENGTH:
        return None
    if not (parts := _LENGTH.fullmatch(text)) or ("." in text and not parts[3]):
        raise InputError(f"{quoted(text)} is not a duration like 04:00:00 or 1-12:00:00")
    days, first, second, third = (int(part or 0) for part in parts.groups())
    if parts[1] or parts[4]:
        return days * 86400 + first * 3600 + second * 60 + third
    return first * 60 + second


def read_raw_length(text: str, unit: int) -> int | None:
    return None if text.lower() in _NO_LENGTH else whole_number(text, "it") * unit


def read_count(text: str) -> int:
    """sacct shortens 2,048 nodes or CPUs to `2K`."""
    if (parts := _SIZE.fullmatch(text.lower())) and parts[2]:
        return _scaled(parts[1], parts[2])
    return whole_number(text, "it")


def read_memory(text: str) -> int:
    """In bytes. Slurm's units are powers of 1,024, and a bare number is in M."""
    if not (parts := _SIZE.fullmatch(text.lower())):
        raise InputError(f"{quoted(text)} is not an amount of memory like 4000M or 62.50G")
    return _scaled(parts[1], parts[2] or "m")


def _scaled(number: str, unit: str) -> int:
    return round(Fraction(number) * (1 << 10 * "_kmgtp".index(unit)))


@lru_cache(maxsize=4096)
def read_tres(text: str) -> Allocation:
    """From `billing=8,cpu=8,gres/gpu:a100=1,gres/gpu=1,mem=32G,node=1`."""
    entries: dict[str, str] = {}
    for entry in filter(str.strip, re.split(r"[,;]", text.lower())):
        name, equals, amount = map(str.strip, entry.partition("="))
        if not equals:
            raise InputError(f"{quoted(text)} is not a list of resources like cpu=8,gres/gpu=1,mem=32G,node=1")
        entries[name] = amount
    typed = {
        name.removeprefix("gres/gpu:"): read_count(n) for name, n in entries.items() if name.startswith("gres/gpu:")
    }
    others = (name for name in entries if name.startswith(("gres/", "license/")) and not name.startswith("gres/gpu"))
    return Allocation(
        nodes=read_count(entries.get("node", "0")),
        cpus=read_count(entries.get("cpu", "0")),
        memory=read_memory(entries.get("mem", "0")),
        gpus=read_count(entries.get("gres/gpu", "0")) or sum(typed.values()),
        gpu_types=tuple(sorted(name for name, count in typed.items() if count)),
        others=tuple(others),
    )


def read_gres(text: str) -> Allocation:
    """From `gpu:2` or `gpu:v100:2`, as Slurm wrote GPUs before 20.11."""
    found = _GRES.findall(text.lower())
    return Allocation(
        gpus=sum(int(count or 1) for _, count in found), gpu_types=tuple(sorted({kind for kind, _ in found if kind}))
    )
