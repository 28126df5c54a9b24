"""Version ranges, for the `version` constraint."""

import operator
import re
from collections.abc import Callable
from typing import Any

from extender.model.errors import InputError, quoted

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_PARTS = 6
_NUMBERS = rf"v?(\d{{1,12}}(?:\.\d{{1,12}}){{0,{_PARTS - 1}}})"
_VERSION = re.compile(rf"(?:[a-z0-9-]+://)?{_NUMBERS}", re.IGNORECASE)  # runtimes report containerd://1.7.2
_BOUND = re.compile(rf"(~>|[<>!=]=|[<>=])?\s*{_NUMBERS}(?:[-+]\S*)?", re.IGNORECASE)


def version_test(text: str) -> Callable[[str], bool]:
    """A test for versions within a range such as `>= 1.30, < 1.34` or `~> 5.15`."""
    bounds = [bound for part in text.split(",") for bound in _bounds(part.strip())]

    def test(value: str) -> bool:
        found = _VERSION.match(value)
        return found is not None and all(COMPARISONS[sign](_padded(_split(found[1])), bound) for sign, bound in bounds)

    return test


def _bounds(text: str) -> list[tuple[str, list[int]]]:
    match = _BOUND.fullmatch(text)
    if not match:
        raise InputError(f"{quoted(text)} is not a version range; write it like '>= 1.30, < 1.34' or '~> 5.15'")
    sign, version = match[1], _split(match[2])
    if sign != "~>":
        return [(sign if sign in COMPARISONS else "=", _padded(version))]
    *kept, last = version[:-1] or version
    return [(">=", _padded(version)), ("<", _padded([*kept, last + 1]))]


def _split(text: str) -> list[int]:
    return [int(part) for part in text.split(".")]


def _padded(version: list[int]) -> list[int]:
    return version + [0] * (_PARTS - len(version))
