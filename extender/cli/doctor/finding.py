"""What a check reports."""

from collections.abc import Collection
from enum import StrEnum

from msgspec import Struct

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
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(sorted(names)[:_LISTED]) + more
