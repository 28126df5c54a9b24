"""Numbers in a trace's fields."""

import re
from decimal import Decimal

from extender.model.errors import InputError, quoted

_WHOLE = re.compile(r"([+-]?[0-9]{1,11})(?:\.00?)?|([0-9](?:\.[0-9]{1,15})?[eE]\+?(?:0?[0-9]|10))")
"""Three zeros after a point may be a thousands separator, so those are refused."""


def whole_number(text: str, what: str, *, least: int = 0) -> int:
    match = _WHOLE.fullmatch(text.strip())
    number = Decimal(match[1] or match[2]) if match else None
    if number is None or number % 1 or number < least:
        raise InputError(f"{what} is {quoted(text)}; write a whole number of {least} or more, with no separators")
    return int(number)
