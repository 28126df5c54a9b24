"""Room over time on a set of nodes. Intervals are half-open, and room is never negative."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from extender.model.resources import LARGEST, PODS
from extender.model.times import FOREVER
from extender.state.arrays import Ints, Mask, Rows
from extender.state.cluster import State
from extender.state.loads import AMOUNTS, ROW, STEP, TAG, TIME, Step

_TIME_BITS = FOREVER.bit_length()
ANY_PRIORITY = 2**32


class Closure(NamedTuple):
    """A time in which some nodes take nothing."""

    where: Mask
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class View:
    """Whose timeline it is."""

    ignored: Collection[str] = ()
    """The claims that do not count."""
    may_evict: int = ANY_PRIORITY
    """Interruptible and overdue pods above this priority have no known end."""
    evicts_overdue: bool = False
    """Whether overdue pods count as absent, like interruptible ones."""
    departed: Mask | None = None
    """The nodes whose terminating pods count as gone."""
    closures: Sequence[Closure] = ()
    freed: Ints | None = None
    """What preempting pods below `may_evict` would free. Those that it leaves then have no known end."""


class Timeline:
    """Each node's free resources as a step function. All the nodes' segments lie in one array, by node and time."""

    def __init__(self, state: State, rows: Rows, now: int, view: View, places: Ints | None = None) -> None:
        """`rows` must be in ascending order. With `places`, only those resources are followed and the rest read 0."""
        nodes = state.nodes
        self.rows = rows
        self._width = len(nodes.resources)
        self._places = places = np.arange(self._width) if places is None else places
        self.steps = _steps(state, rows, now, view)
        keys = np.concatenate([rows << _TIME_BITS | now, self.steps[:, ROW] << _TIME_BITS | self.steps[:, TIME]])
        changes = np.concatenate([np.zeros((len(rows), len(places)), dtype=np.int64), self.steps[:, AMOUNTS + places]])
        order = np.argsort(keys, kind="stable")
        keys, totals = keys[order], changes[order].cumsum(axis=0)
        before = totals[keys.searchsorted(rows << _TIME_BITS)]
        last_at_its_time = np.append(keys[1:] != keys[:-1], True)[: len(keys)]
        self._keys = keys[last_at_its_time]
        self.owner: Ints = rows.searchsorted(self._keys >> _TIME_BITS)
        """For each segment, its node's position in `rows`."""
        self.times: Ints = self._keys & (1 << _TIME_BITS) - 1
        """When each segment begins."""
        cells = places[:, None], rows
        free = (nodes.allocatable[cells] - nodes.used[cells]).T + before
        if view.freed is not None:
            free += view.freed[cells].T
        self._free = free[self.owner] - totals[last_at_its_time]

    def room(self, start: int, end: int) -> Ints:
        """The least that is free on each node from `start` to `end`, as resources by `rows`."""
        return np.maximum(self._least(self.rows, start, end), 0)

    def excess(self, start: int, end: int) -> Ints:
        """The most by which each node is promised more than it has."""
        return np.maximum(-self._least(self.rows, start, end), 0)

    def room_from_each_segment(self, earliest: int, duration: int) -> Ints:
        """The room for a run that begins with each segment, or at `earliest` if that is later. May be negative."""
        starts = np.maximum(self.times, earliest)
        return self._least(self.rows[self.owner], starts, np.minimum(starts + duration, FOREVER))

    def _least(self, rows: Rows, start: Ints | int, end: Ints | int) -> Ints:
        first = self._keys.searchsorted(rows << _TIME_BITS | start, side="right") - 1
        beyond = np.maximum(self._keys.searchsorted(rows << _TIME_BITS | end), first + 1)
        padded = np.concatenate([self._free, self._free[:1]])
        least = np.zeros((self._width, len(rows)), dtype=np.int64)
        least[self._places] = np.minimum.reduceat(padded, np.array([first, beyond]).ravel(order="F"))[::2].T
        return least


def _steps(state: State, rows: Rows, now: int, view: View) -> Ints:
    steps = state.loads.at(now).steps(rows)
    kind, tag = steps[:, STEP], steps[:, TAG]
    counts = (kind < Step.OVERDUE) | (tag <= view.may_evict)
    if view.freed is not None:
        counts &= (kind != Step.ENDS) | (tag >= view.may_evict)
    if view.ignored:
        ignored = np.array(sorted(state.claims.numbers[key] for key in view.ignored))
        counts &= (kind != Step.CLAIM) | (ignored.take(ignored.searchsorted(tag), mode="clip") != tag)
    steps = steps[counts]
    if view.evicts_overdue:
        steps[steps[:, STEP] == Step.OVERDUE, TIME] = now
    if view.departed is not None:
        steps[(steps[:, STEP] == Step.LEAVES) & view.departed[steps[:, ROW]], TIME] = now
    if view.closures:
        steps = np.concatenate([steps, *(_closing(state, rows, closure) for closure in view.closures)])
    steps[:, TIME] = np.maximum(steps[:, TIME], now)
    return steps


def _closing(state: State, rows: Rows, closure: Closure) -> Ints:
    """Everything asks for a place for a pod, so taking all of those closes a node."""
    closed = rows[closure.where[rows]]
    steps = np.zeros((2, len(closed), AMOUNTS + len(state.nodes.resources)), dtype=np.int64)
    steps[:, :, ROW], steps[:, :, STEP] = closed, Step.ENDS
    steps[:, :, TIME] = [[closure.start], [closure.end]]
    steps[:, :, AMOUNTS + state.nodes.resources[PODS]] = [[LARGEST >> 20], [-(LARGEST >> 20)]]
    return steps[: 2 if closure.end < FOREVER else 1].reshape(-1, steps.shape[2])
