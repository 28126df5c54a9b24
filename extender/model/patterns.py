"""RE2 patterns, for the `regexp` constraint, and what they cost."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import re2

from extender.model.errors import InputError, quoted

MAX_SIZE = 4000
"""For all the patterns of a pod or a policy. Compiling that much takes a few milliseconds."""
TOO_LARGE = f"the patterns are larger than the limit of {MAX_SIZE}, which counts each repeat; use fewer or plainer ones"
_REPEATS = re.compile(r"([0-9]{1,4}),?}")
_UNICODE_CLASS = re.compile(r"\\[pP]")


class Pattern(NamedTuple):
    matches: Callable[[str], bool]
    size: int
    """Its characters and repeats or, if they are more, its program's instructions."""


@lru_cache(maxsize=1024)
def compile_pattern(text: str) -> Pattern:
    if _UNICODE_CLASS.search(text.replace("\\\\", "")):
        raise InputError(r"\p and \P are slow to compile, and labels are ASCII; write a class like [a-z]")
    if (written := len(text) + sum(map(int, _REPEATS.findall(text)))) > MAX_SIZE:
        raise InputError(TOO_LARGE)
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.max_mem = 1 << 18
    try:
        compiled = re2.compile(text, options)
    except re2.error as error:
        raise InputError(f"the pattern is not valid RE2: {quoted(error.args[0].decode(errors='replace'))}") from None
    return Pattern(lambda value: compiled.search(value) is not None, max(written, compiled.programsize))
