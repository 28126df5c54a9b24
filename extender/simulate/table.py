"""The rows of a table that was saved as text."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from extender.model.errors import InputError

Row = dict[str, str]
"""By column, in lower case."""


def read_rows(
    text: str,
    start: int,
    separator: str,
    *,
    has_quotes: bool = True,
    rejoin: Callable[[list[str], list[str]], list[str]] = lambda _, cells: cells,
    advice: str = "",
) -> Iterator[tuple[int, Row]]:
    """Each with its line's number. The header is at `start`, and may come again where files were joined.

    `rejoin` gets the columns and a row's cells, and may mend values that held the separator.
    """
    skipped, columns = text.count("\n", 0, start), list[str]()
    quote = '"' if has_quotes else None
    reader = csv.reader(io.StringIO(text[start:]), delimiter=separator, skipinitialspace=True, quotechar=quote)
    header: list[str] = []
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if not header:
                header = cells
                columns = [re.sub(r'[\s"]', "", cell.lower()) for cell in cells]
            elif any(cells) and cells != header:
                yield skipped + reader.line_num, _row(columns, rejoin(columns, cells), advice)
    except (csv.Error, InputError) as error:
        raise InputError(f"line {skipped + reader.line_num}: {error}") from None


def _row(columns: list[str], cells: list[str], advice: str) -> Row:
    if any(columns[len(cells) :]) or any(cells[len(columns) :]):
        raise InputError(f"it has {len(cells)} fields, and the header has {len(columns)}{advice}")
    return dict(zip(columns, cells, strict=False))
