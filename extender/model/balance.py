"""Balance rules: `LABEL [expected=N] [mode=hard|soft|off]`, one a line."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from extender.model.constraints import parse_count, parse_label_key
from extender.model.errors import InputError, keyword, quoted, within

MAX_RULES = 8


class Strictness(StrEnum):
    HARD = "Hard"
    SOFT = "Soft"
    OFF = "Off"


class Balance(Struct, frozen=True):
    label: str
    mode: Strictness = Strictness.HARD
    expected: int | None = None


def parse_balance(text: str) -> tuple[Balance, ...]:
    rules = []
    for line in filter(str.strip, text.splitlines()):
        with within(f"in {quoted(line.strip())}"):
            label, options = label_and_options(line, ["expected", "mode"])
            mode = Strictness(keyword(options.get("mode", "hard"), Strictness, "a mode"))
            rules.append(Balance(label, mode, parse_count(options["expected"]) if "expected" in options else None))
        checked(rules)
    return tuple(rules)


def checked(rules: list[Balance]) -> tuple[Balance, ...]:
    if len(rules) > MAX_RULES:
        raise InputError(f"there are more balance rules than the limit of {MAX_RULES}")
    labels = [rule.label for rule in rules]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"{quoted(label)} is balanced twice")
    return tuple(rules)


def label_and_options(line: str, names: Iterable[str]) -> tuple[str, dict[str, str]]:
    """Split `LABEL name=value ...`."""
    label, *words = "=".join(part.strip() for part in line.split("=")).split() or [""]
    options: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"{quoted(word)} is not an option; write it like mode=soft")
        name = keyword(name, names, "an option")
        if name in options:
            raise InputError(f"{name} is given twice")
        options[name] = value
    return parse_label_key(label), options
