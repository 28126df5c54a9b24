"""Room over time on a set of nodes. Intervals are half-open, and room is never negative."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from extender.model.resources import LARGEST, PODS
from extender.model.times import FOREVER
from extender.state.arrays import Ints, Mask, Rows
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, Step
from extender.state.profile import AMOUNTS, ROW, STEP, TAG, TIME

_TIME_BITS = FOREVER.bit_length()
_TIME_MASK = (1 << _TIME_BITS) - 1
_BEYOND = np.array([np.iinfo(np.int64).max])
ANY_PRIORITY = 2**32


class Blackout(NamedTuple):
    """A time in which some nodes take nothing."""

    where: Mask
    start: int
    end: int


class Outages(NamedTuple):
    """For each node, a time of its own in which it takes nothing. The start is FOREVER if it has none."""

    starts: Ints
    ends: Ints


@dataclass(frozen=True, slots=True)
class Assumptions:
    """Whose timeline it is."""

    ignored: Collection[str] = ()
    """The reservations that do not count."""
    may_evict: int = ANY_PRIORITY
    """Interruptible and overdue pods above this priority have no known end."""
    evicts_overdue: bool = False
    """Whether overdue pods and those that are being cleared count as absent, like interruptible ones."""
    spares: frozenset[str] = frozenset()
    """With `evicts_overdue`: the overdue and interruptible pods of this kin have no known end."""
    ignores_leavers: bool = False
    """Whether terminating pods count as absent, unless they linger."""
    departed: Mask | None = None
    """The nodes whose terminating pods count as gone."""
    blackouts: Sequence[Blackout] = ()
    outages: Sequence[Outages] = ()
    freed: Ints | None = None
    """What preempting pods below `may_evict` would free. Those that it leaves then have no known end."""
    ignored_on: Ints | None = None
    """For each node, the number of one more reservation that does not count there."""


class Segments(NamedTuple):
    """The times at which a run could begin, by node and then by time."""

    rows: Rows
    starts: Ints
    room: Ints
    """For the whole run, as resources by segments. May be negative."""


class Timeline:
    """Each node's free resources as a step function.

    Take two nodes of 8 GPUs at time 0. On node 0, a pod of 4 ends at 100, and 6 are booked from 200 to 300. On node 1,
    a pod of 8 ends at 50. Their profiles give the steps, and a running sum over those gives the segments:

        row     0    0    0    0  |  1    1
        time    0  100  200  300  |  0   50
        step    0   -4   +6   -6  |  0   -8
        free    4    8    2    8  |  0    8

    All the nodes' segments lie in one array. Each has a key with its row in the high bits and its time in the low ones,
    so one binary search finds a time on every node. `room(100, 250)` is then the least in each node's range: 2 and 8.
    """

    def __init__(
        self, state: State, rows: Rows, now: int, assumptions: Assumptions, resource_rows: Ints | None = None
    ) -> None:
        """`rows` must be ascending. With `resource_rows`, only those resources are followed and the rest read 0."""
        nodes = state.nodes
        self.rows = rows
        self._width = len(nodes.resources)
        self.resource_rows = resource_rows = np.arange(self._width) if resource_rows is None else resource_rows
        self._steps = steps = state.profiles.at(now).steps(rows, resource_rows)
        if more := list(_assumed_steps(state, rows, resource_rows, now, assumptions)):
            steps = np.concatenate([steps, *more], axis=1)
        keys = steps[ROW] << _TIME_BITS | _times(steps, now, assumptions)
        order = keys.argsort(kind="stable")
        self._counts = _counts(state, steps, assumptions)
        order = order[self._counts[order]]
        keys, totals = keys[order], steps[AMOUNTS:].take(order, axis=1).cumsum(axis=1)
        self._origins = rows << _TIME_BITS
        free = nodes.free(resource_rows, rows) + totals.take(keys.searchsorted(self._origins), axis=1)
        if assumptions.freed is not None:
            free += assumptions.freed[resource_rows[:, None], rows]
        last_at_its_time = (keys != _following(keys)).nonzero()[0]
        self._keys = keys[last_at_its_time]
        firsts = self._keys.searchsorted(self._origins)
        lengths = np.minimum(_following(firsts), len(self._keys)) - firsts
        self._free = free.repeat(lengths, axis=1) - totals.take(last_at_its_time, axis=1)

    def room(self, start: int | Ints, end: int | Ints) -> Ints:
        """The least that is free on each node from `start` to `end`, as resources by `rows`."""
        return np.maximum(self._least_between(start, end), 0)

    def excess(self, start: int, end: int) -> Ints:
        """The most by which each node is promised more than it has."""
        return np.maximum(-self._least_between(start, end), 0)

    def reservation_steps(self, end: int) -> Ints:
        """The starts and ends before `end` of the reservations that count, with their amounts in `resource_rows`."""
        steps = self._steps
        return steps[:, self._counts[: steps.shape[1]] & (steps[STEP] == Step.RESERVATION) & (steps[TIME] < end)]

    def segments(self, earliest: int, duration: int) -> Segments:
        """The room in `resource_rows` for a run that begins with each segment, or at `earliest` if that is later."""
        origins = self._keys & ~_TIME_MASK
        first = (_following(self._keys) > origins | earliest).nonzero()[0]
        origins, starts = origins[first], np.maximum(self._keys[first] & _TIME_MASK, earliest)
        room = self._free.take(first, axis=1)
        # Room only grows as pods end. So it is only on nodes where it shrinks that a run must look ahead.
        is_same_node = self._keys[1:] ^ self._keys[:-1] <= _TIME_MASK
        shrinks = is_same_node & (self._free[:, 1:] < self._free[:, :-1]).any(axis=0)
        rows = origins >> _TIME_BITS
        if shrinks.any():
            ahead = np.flatnonzero(np.isin(rows, self._keys[1:][shrinks] >> _TIME_BITS, kind="table"))
            room[:, ahead] = self._least(first[ahead], origins[ahead] | np.minimum(starts[ahead] + duration, FOREVER))
        return Segments(rows, starts, room)

    def _least_between(self, start: int | Ints, end: int | Ints) -> Ints:
        least = np.zeros((self._width, len(self.rows)), dtype=np.int64)
        first = self._keys.searchsorted(self._origins | start, side="right") - 1
        least[self.resource_rows] = self._least(first, self._origins | end)
        return least

    def _least(self, first: Ints, end_keys: Ints) -> Ints:
        bounds = np.empty(2 * len(first), dtype=np.int64)
        bounds[::2], bounds[1::2] = first, np.maximum(self._keys.searchsorted(end_keys), first + 1)
        padded = np.concatenate([self._free, self._free[:, :1]], axis=1)
        least: Ints = np.minimum.reduceat(padded, bounds, axis=1)[:, ::2]
        return least


def _following(values: Ints) -> Ints:
    """For each value the next and, for the last, one that is above all."""
    return np.concatenate([values, _BEYOND])[1:]


def _counts(state: State, steps: Ints, assumptions: Assumptions) -> Mask:
    kind, tag = steps[STEP], steps[TAG]
    counts: Mask = (kind < Step.OVERDUE) | (tag <= assumptions.may_evict)
    if assumptions.freed is not None:
        counts &= (kind != Step.ENDS) | (tag >= assumptions.may_evict)
    if assumptions.ignored:
        reservations = np.flatnonzero(kind == Step.RESERVATION)
        ignored = np.array(sorted(state.reservations.numbers.get(key, -1) for key in assumptions.ignored))
        counts[reservations] = ignored.take(ignored.searchsorted(tag[reservations]), mode="clip") != tag[reservations]
    if assumptions.ignored_on is not None:
        counts &= (kind != Step.RESERVATION) | (tag != assumptions.ignored_on[steps[ROW]])
    return counts


def _times(steps: Ints, now: int, assumptions: Assumptions) -> Ints:
    times: Ints = np.maximum(steps[TIME], now)
    if assumptions.evicts_overdue:
        times[(steps[STEP] == Step.OVERDUE) | (steps[STEP] == Step.CLEARING)] = now
    if assumptions.ignores_leavers:
        times[(steps[STEP] == Step.LEAVES) | (steps[STEP] == Step.CLEARING)] = now
    if assumptions.departed is not None:
        is_terminating = (steps[STEP] >= Step.LEAVES) & (steps[STEP] <= Step.LINGERS)
        times[is_terminating & assumptions.departed[steps[ROW]]] = now
    return times


def _assumed_steps(state: State, rows: Rows, resource_rows: Ints, now: int, assumptions: Assumptions) -> Iterator[Ints]:
    if assumptions.blackouts:
        wheres, begins, finishes = (np.array(each) for each in zip(*assumptions.blackouts, strict=True))
        which, where = wheres[:, rows].nonzero()
        yield _closing(state, rows[where], resource_rows, begins[which], finishes[which])
    for starts, ends in assumptions.outages:
        closed = rows[starts[rows] < FOREVER]
        yield _closing(state, closed, resource_rows, starts[closed], ends[closed])
    if assumptions.spares and (steps := _sparing(state, rows, resource_rows, now, assumptions)):
        yield np.array(steps).T


def _closing(state: State, closed: Rows, resource_rows: Ints, start: int | Ints, end: int | Ints) -> Ints:
    """Everything asks for a place for a pod, so taking all of those closes a node."""
    steps = np.zeros((AMOUNTS + len(resource_rows), 2, len(closed)), dtype=np.int64)
    steps[ROW], steps[STEP] = closed, Step.FIXED
    steps[TIME, 0], steps[TIME, 1] = start, end
    steps[AMOUNTS:][resource_rows == state.nodes.resources[PODS]] = [[LARGEST >> 20], [-(LARGEST >> 20)]]
    return steps[:, steps[TIME] < FOREVER]


def _sparing(state: State, rows: Rows, resource_rows: Ints, now: int, assumptions: Assumptions) -> list[list[int]]:
    """Each puts back a pod that the assumptions would otherwise take off its node at once."""
    profiles, names = state.profiles.at(now), list(state.nodes.resources)
    steps = []
    for row in [row for row in rows.tolist() if profiles[row].has_evictable]:
        for pod in state.node_pods.on(row):
            is_absent = (
                profiles[row].pod_ends.get(pod.uid, STAYS).step >= Step.OVERDUE
                and pod.priority <= assumptions.may_evict
            )
            if is_absent and not assumptions.spares.isdisjoint(pod.kin):
                requests = dict(pod.requests)
                steps.append(
                    [
                        row,
                        now,
                        Step.FIXED,
                        0,
                        *(requests.get(names[resource_row], 0) for resource_row in resource_rows.tolist()),
                    ]
                )
    return steps
