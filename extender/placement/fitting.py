"""Fitting a claim on the timeline: at a given start, or at the earliest one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from extender.model.actions import Pause
from extender.model.resources import Resources
from extender.model.times import FOREVER
from extender.placement.mapping import Chunks, Effort, Mapping, copies
from extender.placement.slices import Sliced, map_in_slices
from extender.placement.survey import Survey
from extender.placement.timeline import Timeline
from extender.state.arrays import Ints, Rows
from extender.state.nodes import Nodes


@dataclass(frozen=True, slots=True)
class Fit:
    start: int
    mapping: Mapping


def demand_of(nodes: Nodes, requests: Resources) -> Ints:
    """Requests as one column over every resource."""
    places, amounts = nodes.vector(requests)
    demand = np.zeros((len(nodes.resources), 1), dtype=np.int64)
    demand[places] = amounts
    return demand


def rows_of(nodes: Nodes, problem: Sequence[Chunks]) -> Rows:
    return np.flatnonzero(nodes.mask(np.concatenate([chunks.nodes for chunks in problem])))


def places_of(problem: Sequence[Chunks]) -> Ints:
    """The resources that any of the chunks needs."""
    return np.flatnonzero(np.concatenate([chunks.demand for chunks in problem], axis=1).any(axis=1))


class Openings:
    """When each node has room for each set of chunks, for a run of a given length."""

    def __init__(self, nodes: Nodes, problem: Sequence[Chunks], rows: Rows, times: Ints, fitting: Ints) -> None:
        """From each of the `times`, that row holds a column of `fitting`. They go by row and then by time."""
        self._nodes, self._problem = nodes, problem
        self._rows, self._times, self._copies = rows, times, fitting

    def first(self, index: int) -> Ints:
        """For each node, when it first has room for one of these chunks."""
        first = np.full(len(self._nodes), FOREVER)
        has_room = self._copies[index] > 0
        np.minimum.at(first, self._rows[has_room], self._times[has_room])
        return first

    def earliest_fit(self, attempt: Callable[[int, Effort], Sliced[Mapping]]) -> Sliced[Fit | None]:
        """Try the mapper at each start that may work, in order."""
        effort = Effort()
        yield Pause()
        for start in self._starts().tolist():
            yield Pause()
            mapping = yield from attempt(start, effort)
            if mapping.nodes:
                return Fit(start, mapping)
            if not effort.spend(4 * len(self._rows)):
                return Fit(start, Mapping(gave_up=True))
        return None

    def _starts(self) -> Ints:
        """Within a segment a later start never has more room, so these sums rule out all the other times."""
        order = self._times.argsort(kind="stable")
        times, is_same_node = self._times[order], self._rows[1:] == self._rows[:-1]
        possible = np.ones(len(times), dtype=np.bool_)
        for chunks, fitting in zip(self._problem, self._copies, strict=True):
            changes = fitting.copy()
            changes[1:] -= fitting[:-1] * is_same_node
            possible &= changes[order].cumsum() >= chunks.count
        possible[:-1] &= times[1:] != times[:-1]
        starts: Ints = times[possible]
        return starts


def openings_in(
    nodes: Nodes, survey: Survey, problem: Sequence[Chunks], earliest: int, duration: int
) -> Sliced[Openings]:
    most = [
        nodes.mask(chunks.nodes) * (chunks.count if chunks.limit is None else chunks.limit.clip(0, chunks.count))
        for chunks in problem
    ]
    demands = [chunks.demand[survey.places] for chunks in problem]

    def in_part(part: Timeline) -> tuple[Rows, Ints, Ints]:
        rows, starts, room = part.segments(earliest, duration)
        fitting = np.array(
            [
                np.minimum(copies(room, demand if demand.shape[1] == 1 else demand[:, rows]), limit[rows])
                for demand, limit in zip(demands, most, strict=True)
            ]
        )
        # Most pods that end change nothing for these chunks.
        matters = np.ones(len(rows), dtype=np.bool_)
        matters[1:] = (rows[1:] != rows[:-1]) | (fitting[:, 1:] != fitting[:, :-1]).any(axis=0)
        return rows[matters], starts[matters], fitting[:, matters]

    yield from survey.read()
    found = yield from map_in_slices(in_part, survey.parts, 1)
    return Openings(nodes, problem, *(np.concatenate(field, axis=-1) for field in zip(*found, strict=True)))
