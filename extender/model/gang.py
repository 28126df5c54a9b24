"""Gangs: pods that start whole or not at all."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from extender.model.balance import label_and_options
from extender.model.constraints import parse_count
from extender.model.errors import InputError, keyword, quoted

MAX_SIZE = 5000
MAX_SHAPES = 64
MAX_LEVELS = 8
ALL = -1
"""The size that stands for all of a Job's or a LeaderWorkerSet's pods."""


class Membership(Struct, frozen=True):
    key: str
    """The gang's, which is also that of its plan's Reservation."""
    name: str
    size: int = 0
    """0 if another object has it."""
    coscheduling_group: str = ""
    volcano_group: str = ""
    has_one_controller: bool = False
    error: str = ""
    is_stage: bool = False
    """Whether it is the part of a larger gang that an operator makes at one time."""


class Level(Struct, frozen=True):
    """One level of a gang's topology."""

    label: str
    hard: bool = True
    size: int = 0
    """Each so many consecutive indexes share a value. With 0, all members do."""


def gang_key(namespace: str, name: str, identity: str) -> str:
    """`identity` tells the gang from others of its name."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-") or "x"
    return f"{namespace}/berth-gang-{slug}-{zlib.crc32(identity.encode()):08x}"


def parse_size(text: str) -> int:
    if (size := parse_count(text)) > MAX_SIZE:
        raise InputError(f"{size} members are more than the limit of {MAX_SIZE}")
    return size


def parse_stated_size(text: str) -> int:
    if text.strip().isalpha():
        keyword(text, ["all"], "a size")
        return ALL
    return parse_size(text)


def parse_topology(text: str) -> tuple[Level, ...]:
    """`LABEL [mode=hard|soft] [size=N]`, one level a line, the outermost first."""
    levels: list[Level] = []
    for line in _lines(text):
        label, options = label_and_options(line, ["mode", "size"])
        is_hard = keyword(options.get("mode", "hard"), ["hard", "soft"], "a mode") == "hard"
        levels.append(Level(label, is_hard, parse_size(options["size"]) if "size" in options else 0))
        checked_levels(levels)
    return tuple(levels)


def _lines(text: str) -> list[str]:
    """A line that begins with an option belongs to the level before it."""
    lines: list[str] = []
    for line in filter(str.strip, text.splitlines()):
        if lines and re.match(r"\s*(\w+\s*)?=", line):
            lines[-1] += f" {line}"
        else:
            lines.append(line)
    return lines or [""]


def checked_levels(levels: Sequence[Level]) -> tuple[Level, ...]:
    if len(levels) > MAX_LEVELS:
        raise InputError(f"there are more levels than the limit of {MAX_LEVELS}")
    for label, times in Counter(level.label for level in levels).items():
        if times > 1:
            raise InputError(f"{quoted(label)} comes twice")
    for outer, inner in pairwise(level for level in levels if level.size):
        if outer.size % inner.size:
            raise InputError(f"size={inner.size} does not divide size={outer.size} of the level above")
    return tuple(levels)
