"""Constraints: `KEY OP [VALUE]`, one a line."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from extender.model import patterns
from extender.model.errors import InputError, keyword, quoted, suggestion, within
from extender.model.node import ANNOTATION, NODE_INFO, NODE_INFO_FIELDS
from extender.model.selectors import NODE_NAME
from extender.model.versions import COMPARISONS, version_test

MAX_CONSTRAINTS = 32
MAX_LINE_LENGTH = 1024

DISTINCT = "distinct_property"
_DISTINCT_HOSTS = "distinct_hosts"
_PRESENCE = ("is_set", "is_not_set")
_OPERATORS = (*COMPARISONS, "regexp", "version", "set_contains", "set_contains_any", *_PRESENCE, DISTINCT)

_LINE = re.compile(r"((?i:annotation\s*:\s*)?[^\s=!<>~]+)\s*([=!<>~]+|[^\s=!<>~]+)?\s*(.*)")
_LABEL_KEY = re.compile(r"(?:[a-z0-9][-a-z0-9.]{0,252}/)?[A-Za-z0-9][-\w.]{0,62}", re.ASCII)
_LABEL_VALUE = re.compile(r"[-\w.]{0,63}", re.ASCII)
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)")
_COUNT = re.compile(r"[0-9]{1,9}")


class Constraint(Struct, frozen=True):
    key: str
    operator: str
    value: str = ""

    def __str__(self) -> str:
        if self == DISTINCT_HOSTS:
            return _DISTINCT_HOSTS
        return f"{self.key} {self.operator} {self.value}".rstrip()

    @property
    def pattern_size(self) -> int:
        return patterns.compile_pattern(self.value).size if self.operator == "regexp" else 0

    def accepts(self, value: str | None) -> bool:
        """Whether a node with this value of the key passes. Siblings are counted elsewhere."""
        if value is None:
            return self.operator in ("!=", "is_not_set")
        return _test(self.operator, self.value)(value)


DISTINCT_HOSTS = Constraint(NODE_NAME, DISTINCT, "1")


def parse_constraints(lines: Iterable[str], beside: Iterable[Constraint] = ()) -> tuple[Constraint, ...]:
    """The patterns of those `beside` them count towards the same limit."""
    written = [line.strip() for line in lines if line.strip()]
    if len(written) > MAX_CONSTRAINTS:
        raise InputError(f"{len(written)} constraints are more than the limit of {MAX_CONSTRAINTS}")
    constraints, size = [], sum(each.pattern_size for each in beside)
    for line in written:
        with within(f"in {quoted(line)}"):
            constraints.append(_parse_line(line))
        if (size := size + constraints[-1].pattern_size) > patterns.MAX_SIZE:
            raise InputError(patterns.TOO_LARGE)
    return tuple(constraints)


def parse_label_key(text: str) -> str:
    if not _LABEL_KEY.fullmatch(text):
        raise InputError(f"{quoted(text)} is not a valid key; write it like topology.kubernetes.io/zone")
    return text


def parse_label_value(text: str) -> str:
    if not _LABEL_VALUE.fullmatch(text):
        raise InputError(f"{quoted(text)} is not a label's value, which has up to 63 letters, digits, '-', '_' and '.'")
    return text


def parse_count(text: str) -> int:
    digits = _COUNT.fullmatch(text.strip())
    if not digits or int(digits[0]) < 1:
        raise InputError(f"{quoted(text)} is not a whole number of 1 or more")
    return int(digits[0])


def _parse_line(line: str) -> Constraint:
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(f"the line is longer than the limit of {MAX_LINE_LENGTH} characters")
    if line.lower() == _DISTINCT_HOSTS:
        return DISTINCT_HOSTS
    match = _LINE.fullmatch(line)
    if not match or not match[2]:
        hint = suggestion(line, [_DISTINCT_HOSTS]) if line.lower().startswith("dist") else ""
        raise InputError(f"a constraint is KEY OP [VALUE]{hint}")
    if match[1].lower() == _DISTINCT_HOSTS:
        raise InputError(f"{_DISTINCT_HOSTS} stands alone")
    operator = keyword("=" if match[2] == "==" else match[2], _OPERATORS, "an operator")
    return Constraint(_parse_key(match[1]), operator, _parse_value(operator, match[3]))


def _parse_key(text: str) -> str:
    if text.lower() == NODE_NAME:
        return NODE_NAME
    if text.lower().startswith(NODE_INFO.lower()):
        return NODE_INFO + keyword(text[len(NODE_INFO) :], NODE_INFO_FIELDS, "a field of nodeInfo")
    kind, colon, key = text.partition(":")
    if colon:
        keyword(kind, ["annotation"], "a kind of key")
        return ANNOTATION + parse_label_key(key.strip())
    return parse_label_key(text)


def _parse_value(operator: str, text: str) -> str:
    if operator == DISTINCT:
        return str(parse_count(text or "1"))
    if operator in _PRESENCE and text:
        raise InputError(f"{operator} takes no value")
    if operator not in _PRESENCE and not text:
        raise InputError(f"{operator} needs a value")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    _test(operator, text)
    return text


@lru_cache(maxsize=1024)
def _test(operator: str, operand: str) -> Callable[[str], bool]:
    if operator in COMPARISONS:
        return lambda value: COMPARISONS[operator](*_comparable(value, operand))
    if operator == "regexp":
        return patterns.compile_pattern(operand).matches
    if operator == "version":
        return version_test(operand)
    if operator in ("set_contains", "set_contains_any"):
        wanted = _members(operand)
        if not wanted:
            raise InputError(f"{operator} needs a value")
        if operator == "set_contains":
            return lambda value: wanted <= _members(value)
        return lambda value: not wanted.isdisjoint(_members(value))
    return lambda _: operator != "is_not_set"


def _comparable(left: str, right: str) -> tuple[Decimal, Decimal] | tuple[str, str]:
    return (Decimal(left), Decimal(right)) if _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right) else (left, right)


def _members(text: str) -> set[str]:
    return {member.strip() for member in text.split(",")} - {""}
