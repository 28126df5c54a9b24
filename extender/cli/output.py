"""Printing data, and text beside it."""

import json
import re

import msgspec
import yaml

from extender.cli.options import Format
from extender.cli.terminal import err, one_line, out, printable

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]")
_FORMULA = re.compile(r"(^|;)(?=[ \"]*[-=+@])")
"""After a semicolon too, where a spreadsheet of many countries begins a new cell."""


def print_data(data: object, output: Format) -> None:
    if output is Format.JSON:
        print(_BEYOND_ASCII.sub(_escaped, msgspec.json.format(msgspec.json.encode(data)).decode()))
    else:
        print(yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(data)), sort_keys=False), end="")


def _escaped(letter: re.Match[str]) -> str:
    """JSON itself escapes only some of the characters that steer a terminal."""
    return letter[0] if letter[0].isprintable() else json.dumps(letter[0]).strip('"')


def inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return _FORMULA.sub(r"\1'", one_line(cell))


def remark(text: str, output: Format | None) -> None:
    """Print text where it cannot mix with data."""
    (err if output else out).print(printable(text), soft_wrap=True)
