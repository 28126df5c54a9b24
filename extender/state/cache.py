"""A bounded cache whose entries last while one stamp stays the same."""

from collections.abc import Callable, Hashable
from typing import ClassVar, Generic, TypeVar

from cachetools import FIFOCache

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Cache(Generic[K, V]):
    enabled: ClassVar[bool] = True
    """Of all caches. A test turns them off, to show that they change no decision."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._stamp: object = None
        self._values: FIFOCache[K, V] = FIFOCache(size)

    def get(self, stamp: object, key: K, compute: Callable[[], V]) -> V:
        """`stamp` stands for everything that the value depends on, apart from its key."""
        if stamp == self._stamp:
            try:
                return self._values[key]
            except KeyError:
                pass
        value = compute()
        self.put(stamp, key, value)
        return value

    def find(self, stamp: object, key: K) -> V | None:
        return self._values.get(key) if stamp == self._stamp else None

    def put(self, stamp: object, key: K, value: V) -> None:
        if stamp != self._stamp:
            self._stamp, self._values = stamp, FIFOCache(self.size)
        if self.enabled:
            self._values[key] = value
