"""Copying the state. Model values are immutable, so only the containers and arrays around them are copied."""

import copy
from collections.abc import MutableMapping
from typing import Any, TypeVar

import numpy as np
from cachetools import FIFOCache
from msgspec import Struct

from extender.state.cache import Cache

T = TypeVar("T")

_CONTAINERS = (dict, list, set, bytearray, np.ndarray, FIFOCache)


def forked(value: T, copies: dict[int, Any]) -> T:
    """`copies` has what is copied already, by id, so that parts that refer to each other do so in the copy too."""
    if not _is_mutable(value):
        return value
    if id(value) not in copies:
        copies[id(value)] = made = _shallow_copy(value)
        _fork_parts(made, copies)
    result: T = copies[id(value)]
    return result


def _is_mutable(value: object) -> bool:
    is_a_part_of_the_state = type(value).__module__.startswith("extender.state") and not isinstance(
        value, tuple | Struct
    )
    return is_a_part_of_the_state or isinstance(value, _CONTAINERS)


def _shallow_copy(value: Any) -> Any:
    if isinstance(value, Cache):
        return Cache(value.size)
    if isinstance(value, FIFOCache):
        made = FIFOCache[Any, Any](value.maxsize)
        made.update(value)
        return made
    return copy.copy(value)


def _fork_parts(made: Any, copies: dict[int, Any]) -> None:
    if isinstance(made, MutableMapping):
        # All values of one mapping are of one kind, so the first tells whether any needs copying.
        if made and _is_mutable(next(iter(made.values()))):
            for key in list(made):
                made[key] = forked(made[key], copies)
    elif not isinstance(made, (*_CONTAINERS, Cache)):
        for name in getattr(made, "__slots__", None) or list(vars(made)):
            setattr(made, name, forked(getattr(made, name), copies))
