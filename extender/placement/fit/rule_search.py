"""Fitting chunks that count against each other under affinity, anti-affinity or spread.

kube-scheduler judges one pod at a time, against those before it. So a solution is also an order.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.model.selectors import HOSTNAME
from extender.placement.fit.solver import PodSet, SearchBudget
from extender.placement.queries.pod_rules import DomainCount, RuleCounts
from extender.placement.steps import Steps
from extender.state.arrays import Ints, Mask, Rows

_MOVES_AT_ONCE = 10


class Move(NamedTuple):
    """One chunk of a pod set goes to a node."""

    pod_set: int
    row: int


class RuleBoard:
    """The counts of each pod of one chunk of each pod set, as chunks come and go."""

    def __init__(self, counts: list[list[RuleCounts]]) -> None:
        self.counts = counts
        everyone = [each for chunk in counts for each in chunk]
        self._effects = {each: [count for judge in everyone for count in judge.counting(each.pod)] for each in everyone}
        self._in_all = [Counter(count for each in chunk for count in self._effects[each]) for chunk in counts]
        counted = {count for chunk in self._in_all for count in chunk}
        self.needs_order = any(count in counted for each in everyone for count in (*each.anchors, *each.spreads))
        self.is_plain = not self.needs_order and not any(
            count in counted for each in everyone for key, count in each.barring.items() if key != HOSTNAME
        )
        """Whether the chunks matter to each other only on one node, which the solver sees to."""

    def put(self, move: Move, sign: int = 1) -> None:
        for count, times in self._in_all[move.pod_set].items():
            count.add(move.row, sign * times)

    def likely(self, index: int, rows: Rows) -> Mask:
        """Where a chunk may go next. For a chunk of several pods, `inner_order` has the last word."""
        return np.logical_or.reduce([each.allows(rows) for each in self.counts[index]])

    def inner_order(self, move: Move) -> list[int] | None:
        """In which order the chunk's pods can join the node, if they all can."""
        chunk, row, order = self.counts[move.pod_set], np.array([move.row]), list[int]()
        for _ in chunk:
            ready = next((n for n, each in enumerate(chunk) if n not in order and each.allows(row)[0]), None)
            if ready is not None:
                order.append(ready)
                self._put_pod(chunk[ready], move.row, 1)
        for number in order:
            self._put_pod(chunk[number], move.row, -1)
        return order if len(order) == len(chunk) else None

    def most(self, index: int, rows: Rows, capacity: Ints, coming: Sequence[int]) -> int:
        """A bound on how many more of these chunks can go there, with `coming` chunks of each set still to place."""
        own = self._in_all[index]
        for each in self.counts[index]:
            capacity = capacity * ~each.is_barred(rows)
            if (
                not any(self._from_others(count, index, coming) for count in each.anchors)
                and len(self.counts[index]) == 1
            ):
                capacity = capacity * ~each.lacks_an_anchor(rows)
        bounds = [int(capacity.sum())]
        for each in self.counts[index]:
            for count in filter(own.__contains__, each.barring.values()):
                room = np.bincount(count.codes[rows], capacity, 1)
                bounds.append(int(room[0] + np.count_nonzero(room[1:])))
            for spread in filter(own.__contains__, each.spreads):
                room = np.bincount(spread.codes[rows], capacity, len(spread.counts)).astype(np.int64)
                ceiling = spread.ceiling(spread.counts + room * own[spread]) + self._from_others(spread, index, coming)
                bounds.append(int(np.minimum(room, (ceiling + 1 - spread.counts).clip(0))[1:].sum()))
        return min(bounds)

    def _from_others(self, count: DomainCount, index: int, coming: Sequence[int]) -> int:
        return sum(left * self._in_all[other][count] for other, left in enumerate(coming) if other != index)

    def _put_pod(self, pod: RuleCounts, row: int, sign: int) -> None:
        for count in self._effects[pod]:
            count.add(row, sign)


class RuleSearch:
    """Depth first. The first descent is greedy, and only steps back count against the budget."""

    def __init__(self, board: RuleBoard, free: Ints, pod_sets: Sequence[PodSet], budget: SearchBudget) -> None:
        self._board, self._free, self._pod_sets, self._budget = board, free.copy(), pod_sets, budget
        self._left = [pod_set.count for pod_set in pod_sets]
        self._taken = np.zeros((len(pod_sets), free.shape[1]), dtype=np.int64)

    def run(self) -> Steps[list[Move]]:
        """Empty if there is no solution. The board is left as it was."""
        moves: list[Move] = []
        dead_ends: set[int] = set()
        options, position, steps = [self._options()], 0, 0
        while options and any(self._left):
            if (steps := steps + 1) % _MOVES_AT_ONCE == 0:
                yield Pause()
            move = next(options[-1], None)
            if move is None:
                options.pop()
                dead_ends.add(position)
                if not moves or not self._budget.spend(self._free.shape[1]):
                    break
                position -= _mark(moves[-1])
                self._make(moves.pop(), -1)
            elif position + _mark(move) not in dead_ends and self._board.inner_order(move) is not None:
                position += _mark(move)
                self._make(move, 1)
                moves.append(move)
                options.append(self._options())
        for move in moves:
            self._board.put(move, -1)
        return [] if any(self._left) else moves

    def _make(self, move: Move, sign: int) -> None:
        self._board.put(move, sign)
        self._free[:, move.row] -= sign * self._pod_sets[move.pod_set].demand[:, 0]
        self._taken[move] += sign
        self._left[move.pod_set] -= sign

    def _options(self) -> Iterator[Move]:
        """Those of the pod set with the least choice first. Unless the order matters, no others are needed."""
        choices = []
        for index, pod_set in enumerate(self._pod_sets):
            if not self._left[index]:
                continue
            limit = None if pod_set.limit is None else pod_set.limit - self._taken[index]
            capacity = replace(pod_set, limit=limit).capacity(self._free)
            most = self._board.most(index, pod_set.nodes, capacity, self._left)
            if most < self._left[index]:
                return
            rows = pod_set.nodes[(capacity > 0) & self._board.likely(index, pod_set.nodes)]
            if pod_set.wanted is not None:
                rows = rows[np.argsort(pod_set.wanted[rows] <= self._taken[index, rows], kind="stable")]
            choices.append((most / self._left[index], index, rows))
        for _, index, rows in sorted(choices)[: None if self._board.needs_order else 1]:
            yield from (Move(index, int(row)) for row in rows)


def _mark(move: Move) -> int:
    """The sum of these names a position, in whatever order its moves were made."""
    return int.from_bytes(hashlib.blake2b(repr(move).encode(), digest_size=8).digest(), "big")


def search_by_rules(
    board: RuleBoard, free: Ints, pod_sets: Sequence[PodSet], budget: SearchBudget, earlier: Sequence[Rows]
) -> Steps[list[Rows]]:
    """As the solver's search. `earlier` has the nodes of each pod set's chunks that are placed already."""
    placed = [Move(index, row) for index, rows in enumerate(earlier) for row in rows.tolist()]
    for move in placed:
        board.put(move)
    moves = yield from RuleSearch(board, free, pod_sets, budget).run()
    for move in placed:
        board.put(move, -1)
    rows = [[move.row for move in moves if move.pod_set == index] for index in range(len(pod_sets))]
    return [np.array(each, dtype=np.int64) for each in rows] if moves else []
