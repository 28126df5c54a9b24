"""The timeline of many nodes, read a part at a time so that verbs can run in between."""

from collections.abc import Iterator

import numpy as np

from extender.model.actions import Action, Pause
from extender.placement.steps import map_in_steps
from extender.placement.timeline.timeline import Assumptions, Timeline
from extender.state.arrays import Ints, Rows
from extender.state.cluster import State

PART = 500
"""The nodes in one timeline. That many take a millisecond or two."""
_PROFILES_AT_ONCE = 10


class TimelineReader:
    """Its arguments are those of a `Timeline`."""

    def __init__(self, state: State, rows: Rows, now: int, assumptions: Assumptions, resource_rows: Ints) -> None:
        self._state, self._rows, self._now, self._assumptions = state, rows, now, assumptions
        self._resource_rows = resource_rows
        self.parts: list[Timeline] = []
        """Each as it was when it was read. `changed_since_read` has what has changed since."""
        self._version = 0

    def read(self) -> Iterator[Action]:
        """Do the slow part of `room` ahead."""
        state, rows = self._state, self._rows
        if not self.parts:
            yield from warm_up(state, self._now, rows)
            self._version, parts = state.profiles.version, []
            for start in range(0, len(rows) or 1, PART):
                part = rows[start : start + PART]
                if state.profiles.version != self._version:
                    yield from warm_up(state, self._now, part)
                parts.append(self._timeline(part))
                yield Pause()
            self.parts = parts
        if len(stale := self._stale()):
            yield from warm_up(state, self._now, stale)

    def room(self, start: int, end: int) -> Ints:
        """As the state is at this call: resources by all nodes, with none on those that it does not cover."""
        room, changed = np.zeros_like(self._state.nodes.used), self.changed_since_read()
        for part in [*self.parts, changed] if changed else self.parts:
            room[:, part.rows] = part.room(start, end)
        return room

    def changed_since_read(self) -> Timeline | None:
        """The present timeline of the nodes on which `parts` are out of date."""
        return self._timeline(stale) if len(stale := self._stale()) else None

    def _stale(self) -> Rows:
        profiles = self._state.profiles.at(self._now)
        if not self.parts:
            return self._rows
        if profiles.version == self._version:
            return self._rows[:0]
        return self._rows[self._state.nodes.mask(profiles.outdated_since(self._version))[self._rows]]

    def _timeline(self, rows: Rows) -> Timeline:
        return Timeline(self._state, rows, self._now, self._assumptions, self._resource_rows)


def warm_up(state: State, now: int, rows: Rows) -> Iterator[Action]:
    """Work out the profiles that are not at hand, a few at a time. If time outdates many meanwhile, do so again."""
    for _ in range(2):
        missing, version = list(set(rows.tolist()).difference(state.profiles.at(now).known())), state.profiles.version
        yield from map_in_steps(lambda row: state.profiles.at(now)[row], missing, _PROFILES_AT_ONCE)
        if state.profiles.version == version:
            return
