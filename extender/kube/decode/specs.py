"""Checking the shape of a spec that no API server may have seen, with errors in the words of its YAML."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from extender.model.errors import InputError, quoted, suggestion

T = TypeVar("T")

_COMPLAINT = re.compile(r"(.*?)(?: - at `(?:key` in `)?\$([\w.\[\]]*)`)?", re.DOTALL | re.ASCII)
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_MISSING = re.compile(r"Object missing required field `(\w+)`")
_MISTYPED = re.compile(r"Expected `(\w+)[^`]*`, got `(\w+)`")
_TYPES = {
    "array": "a list",
    "object": "a map",
    "str": "text",
    "int": "a number",
    "float": "a number",
    "bool": "true or false",
}


def convert_spec(written: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(written, shape)
    except msgspec.ValidationError as error:
        parts = _COMPLAINT.fullmatch(str(error))
        assert parts
        complaint, path = parts[1], (parts[2] or "")[:200]
        raise InputError(f"spec{path}: {_reworded(complaint, _fields_at(shape, path))}") from None


def _reworded(complaint: str, fields: list[str]) -> str:
    if found := _UNKNOWN.fullmatch(complaint):
        return f"{quoted(found[1])} is not a field{suggestion(found[1], fields)}"
    if found := _MISSING.fullmatch(complaint):
        return f"it needs the field {found[1]}"
    if found := _MISTYPED.fullmatch(complaint):
        wanted, given = (_TYPES.get(name, name) for name in found.groups())
        return f"it must be {wanted}, not {given}"
    return complaint


def _fields_at(shape: type, path: str) -> list[str]:
    fields = _fields_of(inspect.type_info(shape))
    for name in re.findall(r"\.(\w+)", path):
        fields = _fields_of(fields.get(name))
    return list(fields)


def _fields_of(info: Any) -> dict[str, Any]:
    match info:
        case inspect.StructType():
            return {each.encode_name: each.type for each in info.fields}
        case inspect.VarTupleType():
            return _fields_of(info.item_type)
        case inspect.UnionType():
            return _fields_of(info.types[0])
    return {}
