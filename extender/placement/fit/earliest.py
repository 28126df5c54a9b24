"""Fitting a reservation on the timeline: at a given start, or at the earliest one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.model.times import FOREVER
from extender.placement.fit.solver import Chunks, Effort, Mapping, copies
from extender.placement.steps import Sliced, map_in_slices
from extender.placement.timeline.profile import Timeline
from extender.placement.timeline.reader import TimelineReader
from extender.state.arrays import Ints, Mask, Rows
from extender.state.nodes import Nodes


@dataclass(frozen=True, slots=True)
class Fit:
    start: int
    mapping: Mapping


def rows_of(nodes: Nodes, problem: Sequence[Chunks]) -> Rows:
    return np.flatnonzero(nodes.mask(np.concatenate([chunks.nodes for chunks in problem])))


def places_of(problem: Sequence[Chunks]) -> Ints:
    """The resources that any of the chunks needs."""
    return np.flatnonzero(np.concatenate([chunks.demand for chunks in problem], axis=1).any(axis=1))


class _Seats(NamedTuple):
    """From each of the times, that row holds that column of copies. A row's times lie together, in order."""

    rows: Rows
    times: Ints
    copies: Ints
    """Sets of chunks by times."""

    def only(self, kept: Mask) -> "_Seats":
        return _Seats(self.rows[kept], self.times[kept], self.copies[:, kept])


def _joined(parts: Sequence[_Seats]) -> _Seats:
    return (
        parts[0] if len(parts) == 1 else _Seats(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
    )


class Openings:
    """When each node has room for each set of chunks, for a run of a given length."""

    def __init__(
        self, nodes: Nodes, reader: TimelineReader, problem: Sequence[Chunks], earliest: int, duration: int
    ) -> None:
        self._nodes, self._reader, self._problem = nodes, reader, problem
        self._earliest, self._duration = earliest, duration
        self._most = [
            nodes.mask(chunks.nodes) * (chunks.count if chunks.limit is None else chunks.limit.clip(0, chunks.count))
            for chunks in problem
        ]
        self._seats: _Seats

    def earliest_fit(self, attempt: Callable[[int, Effort], Sliced[Mapping]]) -> Sliced[Fit | None]:
        """Try the mapper at each start that may work, in order."""
        yield from self._reader.read()
        self._seats = _joined((yield from map_in_slices(self._seats_in, self._reader.parts, 1)))
        yield Pause()
        effort, starts = Effort(), self._starts()
        while len(starts):
            yield Pause()
            start, starts = int(starts[0]), starts[1:]
            mapping = yield from attempt(start, effort)
            if mapping.nodes:
                return Fit(start, mapping)
            if not effort.spend(4 * len(self._seats.rows)):
                return Fit(start, Mapping(gave_up=True))
            # A pod may have taken the room during a pause. Its end is then a start to try.
            if changed := self._reader.changed_since_read():
                unchanged = self._seats.only(~self._nodes.mask(changed.rows)[self._seats.rows])
                self._seats = _joined([unchanged, self._seats_in(changed)])
                starts = np.union1d(starts, self._starts())
                starts = starts[starts > start]
        return None

    def first(self, index: int) -> Ints:
        """For an attempt: when each node first has room for one of these chunks."""
        first, (rows, times, fitting) = np.full(len(self._nodes), FOREVER), self._seats
        has_room = fitting[index] > 0
        np.minimum.at(first, rows[has_room], times[has_room])
        return first

    def _seats_in(self, timeline: Timeline) -> _Seats:
        rows, starts, room = timeline.segments(self._earliest, self._duration)
        fitting = np.empty((len(self._problem), len(rows)), dtype=np.int64)
        for index, chunks in enumerate(self._problem):
            demand = chunks.demand[timeline.places]
            held = copies(room, demand if demand.shape[1] == 1 else demand[:, rows])
            fitting[index] = np.minimum(held, self._most[index][rows])
        # Most pods that end change nothing for these chunks.
        matters = np.ones(len(rows), dtype=np.bool_)
        matters[1:] = (rows[1:] != rows[:-1]) | (fitting[:, 1:] != fitting[:, :-1]).any(axis=0)
        return _Seats(rows, starts, fitting).only(matters)

    def _starts(self) -> Ints:
        """Within a segment a later start never has more room, so these sums rule out all the other times."""
        seats = self._seats
        order = seats.times.argsort(kind="stable")
        times, is_same_node = seats.times[order], seats.rows[1:] == seats.rows[:-1]
        possible = np.ones(len(times), dtype=np.bool_)
        for chunks, fitting in zip(self._problem, seats.copies, strict=True):
            changes = fitting.copy()
            changes[1:] -= fitting[:-1] * is_same_node
            possible &= changes[order].cumsum() >= chunks.count
        possible[:-1] &= times[1:] != times[:-1]
        starts: Ints = times[possible]
        return starts
