"""How bad input is reported."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_QUOTED_LENGTH = 80


class InputError(ValueError):
    """Something that a user wrote cannot be read. The text names the cause."""


def quoted(text: str) -> str:
    """A user's text, made short and printable enough for a message."""
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "...")


def suggestion(word: str, options: Iterable[str]) -> str:
    """The end of a message that offers the nearest valid spelling, if there is any."""
    spellings = {option.lower(): str(option) for option in options}
    nearest = get_close_matches(word[:_QUOTED_LENGTH].lower(), spellings, n=1, cutoff=0)
    return f"; did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def keyword(word: str, options: Iterable[str], what: str) -> str:
    """The option that `word` spells, in any letter case."""
    spellings = {option.lower(): str(option) for option in options}
    if found := spellings.get(word.strip().lower()):
        return found
    raise InputError(f"{quoted(word)} is not {what}{suggestion(word, spellings.values())}")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Name the field, line or file that an error inside belongs to."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
