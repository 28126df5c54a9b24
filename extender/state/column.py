"""One attribute of every node, interned."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import numpy as np
from cachetools import FIFOCache

from extender.model.node import Node
from extender.state.arrays import Ints, Mask

V = TypeVar("V", bound=Hashable)


class Column(Generic[V]):
    """A code for each node. Code 0 stands for no value, so a test runs once per value and not once per node."""

    def __init__(self, read: Callable[[Node], V | None], nodes: list[Node | None]) -> None:
        self._read = read
        self._codes: dict[V | None, int] = {None: 0}
        self._results: FIFOCache[Hashable, bytearray] = FIFOCache(256)
        """By test: its result for each value so far. Values are only ever added, so no result goes stale."""
        self.values: list[V | None] = [None]
        self.codes: Ints = np.array([self._code(node) for node in nodes], dtype=np.int64)

    def update(self, row: int, node: Node | None) -> None:
        self.codes[row] = self._code(node)

    def where(self, name: Hashable, test: Callable[[V | None], bool]) -> Mask:
        """The nodes whose value passes the test. Its results are kept under `name`."""
        return np.frombuffer(bytes(self.test(name, test, len(self.values))), dtype=np.bool_)[self.codes]

    def test(self, name: Hashable, test: Callable[[V | None], bool], most: int) -> bytearray:
        """The results so far, once up to `most` more values have been tested."""
        results = self._results.setdefault(name, bytearray())
        results.extend(map(test, self.values[len(results) : len(results) + most]))
        return results

    def untested(self, name: Hashable) -> int:
        return len(self.values) - len(self._results.get(name, b""))

    def among(self, values: tuple[V, ...]) -> Mask:
        wanted = np.zeros(len(self.values), dtype=np.bool_)
        wanted[[self._codes[value] for value in values if value in self._codes]] = True
        return wanted[self.codes]

    def _code(self, node: Node | None) -> int:
        value = self._read(node) if node else None
        if value not in self._codes:
            self._codes[value] = len(self.values)
            self.values.append(value)
        return self._codes[value]
