"""The timeline of many nodes, read a part at a time so that verbs can run in between."""

from collections.abc import Iterator

import numpy as np

from extender.model.actions import Action, Pause
from extender.placement.steps import map_in_slices
from extender.placement.timeline.profile import Timeline, View
from extender.state.arrays import Ints, Rows
from extender.state.cluster import State

PART = 500
"""The nodes in one timeline. That many take a millisecond or two."""
_LOADS_AT_ONCE = 10


class Survey:
    """Its arguments are those of a `Timeline`."""

    def __init__(self, state: State, rows: Rows, now: int, view: View, places: Ints) -> None:
        self._state, self._rows, self._now, self._view = state, rows, now, view
        self._places = places
        self.parts: list[Timeline] = []
        """Each as it was when it was read. `patch` has what has changed since."""
        self._version = 0

    def read(self) -> Iterator[Action]:
        """Do the slow part of `room` ahead."""
        state, rows = self._state, self._rows
        if not self.parts:
            yield from warm_up(state, self._now, rows)
            self._version, parts = state.loads.version, []
            for start in range(0, len(rows) or 1, PART):
                part = rows[start : start + PART]
                if state.loads.version != self._version:
                    yield from warm_up(state, self._now, part)
                parts.append(self._timeline(part))
                yield Pause()
            self.parts = parts
        if len(stale := self._stale()):
            yield from warm_up(state, self._now, stale)

    def room(self, start: int, end: int) -> Ints:
        """As the state is at this call: resources by all nodes, with none on those that it does not cover."""
        room, patch = np.zeros_like(self._state.nodes.used), self.patch()
        for part in [*self.parts, patch] if patch else self.parts:
            room[:, part.rows] = part.room(start, end)
        return room

    def patch(self) -> Timeline | None:
        """The present timeline of the nodes on which `parts` are out of date."""
        return self._timeline(stale) if len(stale := self._stale()) else None

    def _stale(self) -> Rows:
        loads = self._state.loads.at(self._now)
        if not self.parts:
            return self._rows
        if loads.version == self._version:
            return self._rows[:0]
        return self._rows[self._state.nodes.mask(loads.outdated_since(self._version))[self._rows]]

    def _timeline(self, rows: Rows) -> Timeline:
        return Timeline(self._state, rows, self._now, self._view, self._places)


def warm_up(state: State, now: int, rows: Rows) -> Iterator[Action]:
    """Work out the loads that are not cached, a few nodes at a time. If time outdates many meanwhile, do so again."""
    for _ in range(2):
        missing, version = list(set(rows.tolist()) - state.loads.at(now).keys()), state.loads.version
        yield from map_in_slices(lambda row: state.loads.at(now)[row], missing, _LOADS_AT_ONCE)
        if state.loads.version == version:
            return
