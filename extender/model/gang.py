"""Gangs: pods that start whole or not at all."""

from msgspec import Struct

from extender.model.balance import label_and_options
from extender.model.constraints import parse_count
from extender.model.errors import InputError, keyword

MAX_SIZE = 5000
MAX_SHAPES = 64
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


class GangTopology(Struct, frozen=True):
    label: str
    hard: bool = True


def parse_size(text: str) -> int:
    if (size := parse_count(text)) > MAX_SIZE:
        raise InputError(f"{size} members are more than the limit of {MAX_SIZE}")
    return size


def parse_stated_size(text: str) -> int:
    if text.strip().isalpha():
        keyword(text, ["all"], "a size")
        return ALL
    return parse_size(text)


def parse_topology(text: str) -> GangTopology:
    label, options = label_and_options(text, ["mode"])
    return GangTopology(label, keyword(options.get("mode", "hard"), ["hard", "soft"], "a mode") == "hard")
