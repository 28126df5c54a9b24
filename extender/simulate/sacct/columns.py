"""The header of sacct's output, and its rows."""

import re
from collections.abc import Collection, Iterator
from functools import partial

from extender.model.errors import InputError
from extender.simulate.table import Row, read_rows

COMMAND = (
    "sacct -a -X -D -P -S now-30days"
    " -o JobID,User,Account,Partition,Submit,Eligible,Start,End,Elapsed,Timelimit,State,AllocTRES"
)
NEEDED = {
    "JobID": ("jobid", "jobidraw"),
    "Submit": ("submit",),
    "Start": ("start",),
    "End": ("end", "elapsed", "elapsedraw"),
    "Timelimit": ("timelimit", "timelimitraw"),
    "AllocTRES": ("alloctres", "reqtres", "alloccpus", "ncpus", "reqcpus"),
}
"""Each with the columns that will do for it."""

_KNOWN = {
    "user",
    "account",
    "partition",
    "state",
    "jobname",
    "nnodes",
    *(each for own in NEEDED.values() for each in own),
}
_FREE_TEXT = ("jobname", "constraints", "comment", "submitline", "workdir")
_LINE = re.compile(r"^.+$", re.MULTILINE)
_HEAD = 1 << 14
_BETWEEN_NAMES = re.compile(r'\w"? *([^\w\s"]{1,4}|\t) *"?\w')
_NO_HEADER = re.compile(r"\s*(?=.*\d{4}-\d\d-\d\dT)(?:[^|\n]*\|){3}")
_TRES_ENTRY = re.compile(r"([\w/:.-]+)=")
_ONE_LETTER = "\x1f"


def is_sacct(text: str) -> bool:
    # A manifest may have such words on one line too, and from a pipe it has no suffix to go by.
    if "apiVersion" in text[:_HEAD]:
        return False
    return _header(text) is not None or _NO_HEADER.match(text[:_HEAD]) is not None


def _header(text: str) -> re.Match[str] | None:
    """The first line that has three of sacct's columns, or JobID and a `|`, but for a title that quotes the command."""
    for line in _LINE.finditer(text[:_HEAD]):
        words = set(re.findall(r"\w+", line[0].lower()))
        has_columns = len(words & _KNOWN) >= 3 or ("jobid" in words and "|" in line[0])
        if has_columns and not words & {"sacct", "cpu_milli"}:
            return line
    return None


def sacct_rows(text: str) -> Iterator[tuple[int, Row]]:
    """Each with its line's number."""
    header = _header(text)
    if header is None:
        raise InputError(f"it looks like sacct's output with no header; export it without -n: {COMMAND}")
    between = _BETWEEN_NAMES.search(header[0])
    if between is None:
        raise InputError(
            f"its columns are aligned with spaces, which cuts long values off; export it with -P: {COMMAND}"
        )
    separator, start = between[1], header.start()
    if len(separator) > 1:
        text, separator = text[:start] + text[start:].replace(separator, _ONE_LETTER), _ONE_LETTER
    # sacct quotes nothing, so in its own output a quotation mark is a part of some job's name.
    has_quotes = separator in ",;\t" or '"' in header[0]
    advice = f". A value may hold the separator or a line break; export only these columns: {COMMAND}"
    rejoin = partial(_rejoin, separator)
    for number, row in read_rows(text, start, separator, has_quotes=has_quotes, rejoin=rejoin, advice=advice):
        yield number, {column.replace("_", ""): value.strip('"') for column, value in row.items()}


def check_columns(columns: Collection[str]) -> None:
    if missing := [name for name, own in NEEDED.items() if not any(each in columns for each in own)]:
        raise InputError(f"the header has no column {' and no '.join(missing)}; export it with: {COMMAND}")


def _rejoin(separator: str, columns: list[str], cells: list[str]) -> list[str]:
    """sacct does not escape its separator: not a comma in a list of resources, nor any in a job's name."""
    if separator == ",":
        for place, column in enumerate(columns):
            if column.endswith("tres") and len(cells) > len(columns):
                cells = _joined(cells, place, _entries(cells[place:]), separator)
    surplus = len(cells) - len(columns)
    free = [place for place, column in enumerate(columns) if column in _FREE_TEXT] if surplus > 0 else []
    return _joined(cells, free[0], surplus + 1, separator) if len(free) == 1 else cells


def _entries(cells: list[str]) -> int:
    """How many of the cells make one list of resources. A name that comes again begins the next."""
    names: set[str] = set()
    for cell in cells:
        if not (entry := _TRES_ENTRY.match(cell)) or entry[1] in names:
            break
        names.add(entry[1])
    return max(len(names), 1)


def _joined(cells: list[str], place: int, count: int, separator: str) -> list[str]:
    return [*cells[:place], separator.join(cells[place : place + count]), *cells[place + count :]]
