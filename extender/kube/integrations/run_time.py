"""Kueue's longest run time."""

from collections.abc import Mapping

from extender.model.errors import quoted
from extender.model.times import FOREVER

_LONGEST_RUN = "kueue.x-k8s.io/max-exec-time-seconds"
_MOST_DIGITS = 10


def longest_run(labels: Mapping[str, str]) -> int:
    """FOREVER if no label gives one that can be read."""
    text = labels.get(_LONGEST_RUN, "")
    is_number = text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS
    return min(int(text) or FOREVER, FOREVER) if is_number else FOREVER


def unread_longest_run(labels: Mapping[str, str]) -> tuple[str, ...]:
    if _LONGEST_RUN not in labels or longest_run(labels) < FOREVER:
        return ()
    return (f"Berth ignores the label {_LONGEST_RUN!r}: {quoted(labels[_LONGEST_RUN])} is not a number of seconds.",)
