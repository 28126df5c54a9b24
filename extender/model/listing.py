"""Naming the first few of many things in a message."""

from collections.abc import Sequence


def first_few(names: Sequence[str], most: int) -> str:
    """As in `a, b and 3 more`."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
