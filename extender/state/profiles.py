"""The nodes' profiles. Each is worked out when it is asked for, and kept until its node or the time changes it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Self

import numpy as np

from extender.model.times import FOREVER
from extender.state.arrays import Ints, Rows
from extender.state.cache import Cache
from extender.state.profile import AMOUNTS, NodeProfile, Sources, profile_of

_BLOCK = 128
"""Nodes joined at a time. That many fit in the processor's cache."""


class NodeProfiles:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._now = 0
        self._planning: int | None = None
        self._width = 0
        self.version = 0
        """Changes whenever a profile is outdated, or a pod on a node changes."""
        self.load_version = 0
        """The same, but not when a pod changes in a way that leaves its node's profile as it is."""
        self._loaded_at: dict[int, int] = {}
        """By row, with the latest change last."""
        self._by_row: dict[int, NodeProfile] = {}
        self._outdated_at: dict[int, int] = {}
        self._discarded: dict[int, NodeProfile] = {}
        """Each is freed when its successor is made. Freeing thousands at once would stall the verbs."""
        self._lapses: dict[int, int] = {}
        self._joined: Cache[tuple[bytes, bytes], Ints] = Cache(32)

    def __getitem__(self, row: int) -> NodeProfile:
        """As of the time last given to `at`."""
        profile = self._by_row.get(row)
        if profile is None or not Cache.enabled:
            self._discarded.pop(row, None)
            profile = self._by_row[row] = profile_of(self._sources, row, self._now)
            if profile.lapses < FOREVER:
                self._lapses[row] = profile.lapses
        return profile

    @property
    def now(self) -> int:
        return self._now

    def known(self) -> Collection[int]:
        """The rows whose profiles are at hand."""
        return self._by_row.keys()

    def at(self, now: int) -> Self:
        """Forget what time has outdated."""
        if now == self._planning:
            now = max(now, self._now)
        width = len(self._sources.nodes.resources)
        if self._width != width or now < self._now:
            for row in list(self._by_row):
                self.outdate(row)
        elif now > self._now:
            for row in [row for row, lapse in self._lapses.items() if lapse <= now]:
                self.outdate(row)
        self._now, self._width = now, width
        return self

    @contextmanager
    def planning(self, now: int) -> Iterator[None]:
        """A long pass goes on asking about `now` after verbs have moved on. That is no step back of the clock."""
        self.at(now)
        self._planning = now
        try:
            yield
        finally:
            self._planning = None

    def outdate(self, row: int | None) -> None:
        if row is not None:
            self.touch(row)
            self.load_version += 1
            self._loaded_at.pop(row, None)
            self._loaded_at[row] = self.load_version
            if row in self._by_row:
                self._discarded[row] = self._by_row.pop(row)
            self._lapses.pop(row, None)

    def touch(self, row: int) -> None:
        """A pod on it has changed, but neither its load nor its bookings."""
        self.version += 1
        self._outdated_at[row] = self.version

    def loaded_since(self, load_version: int) -> list[int]:
        return list(takewhile(lambda row: self._loaded_at[row] > load_version, reversed(self._loaded_at)))

    def outdated_since(self, version: int) -> list[int]:
        return [row for row, at in self._outdated_at.items() if at > version]

    def steps(self, rows: Rows, resource_rows: Ints) -> Ints:
        """As fields by steps, with the amounts of these resources only. It is shared, so never change it."""

        def joined() -> Ints:
            fields = [*range(AMOUNTS), *(AMOUNTS + resource_rows).tolist()]
            packed = [self[row].steps for row in rows.tolist()]
            blocks = (b"".join(packed[start : start + _BLOCK]) for start in range(0, len(packed) or 1, _BLOCK))
            tables = (np.frombuffer(block, dtype=np.int64).reshape(-1, AMOUNTS + self._width) for block in blocks)
            return np.concatenate([table.T[fields] for table in tables], axis=1)

        return self._joined.get(self.load_version, (rows.tobytes(), resource_rows.tobytes()), joined)
