"""A bounded cache."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Remembers what was computed under each key, and forgets the oldest when it is full."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        value: T | None = self._values.get(key)
        if value is None:
            value = self._values[key] = compute()
            if len(self._values) > self._size:
                del self._values[next(iter(self._values))]
        return value

    def clear(self) -> None:
        self._values.clear()
