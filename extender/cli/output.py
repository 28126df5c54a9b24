"""Printing data, and text beside it."""

import msgspec
import yaml

from extender.cli.options import Format
from extender.cli.terminal import err, out, printable


def print_data(data: object, output: Format) -> None:
    if output is Format.JSON:
        print(msgspec.json.format(msgspec.json.encode(data)).decode())
    else:
        print(yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(data)), sort_keys=False), end="")


def inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return printable(f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell)


def remark(text: str, output: Format | None) -> None:
    """Print text where it cannot mix with data."""
    (err if output else out).print(printable(text), soft_wrap=True)
