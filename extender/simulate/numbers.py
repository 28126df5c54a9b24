"""Numbers in a trace's fields."""

import re

from extender.model.errors import InputError, quoted

_WHOLE = re.compile(r"([+-]?[0-9]{1,11})(?:\.00?)?")
"""Three zeros after a point may be a thousands separator, so those are refused."""


def whole_number(text: str, what: str, *, least: int = 0) -> int:
    match = _WHOLE.fullmatch(text.strip())
    if not match or int(match[1]) < least:
        raise InputError(f"{what} is {quoted(text)}; write a whole number of {least} or more, with no separators")
    return int(match[1])
