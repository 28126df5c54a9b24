"""The timeline of many nodes, read a part at a time so that verbs can run in between."""

from collections.abc import Iterator

import numpy as np

from extender.model.actions import Action, Pause
from extender.placement.timeline import Timeline, View
from extender.state.arrays import Ints, Rows
from extender.state.cluster import State

PART = 500
"""The nodes in one timeline. That many take a millisecond or two."""
_LOADS_AT_ONCE = 10


class Survey:
    """Its arguments are those of a `Timeline`."""

    def __init__(self, state: State, rows: Rows, now: int, view: View, places: Ints) -> None:
        self._state, self._rows, self._now, self._view = state, rows, now, view
        self.places = places
        self.parts: list[Timeline] = []
        """Each as it was when it was read."""
        self._version = 0

    def read(self) -> Iterator[Action]:
        """Do the slow part of `room` ahead."""
        state, rows = self._state, self._rows
        if not self.parts:
            yield from warm_up(state, self._now, rows)
            self._version, parts = state.loads.version, []
            for start in range(0, len(rows) or 1, PART):
                parts.append(self._timeline(rows[start : start + PART]))
                yield Pause()
            self.parts = parts
        if len(stale := self._stale()):
            yield from warm_up(state, self._now, stale)

    def room(self, start: int, end: int) -> Ints:
        """As the state is at this call: resources by all nodes, with none on those that it does not cover."""
        room, stale = np.zeros_like(self._state.nodes.used), self._stale()
        for part in [*self.parts, self._timeline(stale)] if len(stale) else self.parts:
            room[:, part.rows] = part.room(start, end)
        return room

    def _stale(self) -> Rows:
        loads = self._state.loads.at(self._now)
        if not self.parts:
            return self._rows
        if loads.version == self._version:
            return self._rows[:0]
        return self._rows[self._state.nodes.mask(loads.outdated_since(self._version))[self._rows]]

    def _timeline(self, rows: Rows) -> Timeline:
        return Timeline(self._state, rows, self._now, self._view, self.places)


def warm_up(state: State, now: int, rows: Rows) -> Iterator[Action]:
    """Work out the loads that are not cached, a few nodes at a time."""
    missing = list(set(rows.tolist()) - state.loads.at(now).keys())
    for start in range(0, len(missing), _LOADS_AT_ONCE):
        loads = state.loads.at(now)
        for row in missing[start : start + _LOADS_AT_ONCE]:
            loads[row]
        yield Pause()
