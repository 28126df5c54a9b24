"""What a check reports."""

from collections.abc import Collection
from enum import StrEnum

from msgspec import Struct

from extender.model.listing import first_few

_LISTED = 10


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Finding(Struct, frozen=True):
    check: str
    level: Level
    message: str
    advice: str = ""


def listed(names: Collection[str]) -> str:
    return first_few(sorted(names), _LISTED)
