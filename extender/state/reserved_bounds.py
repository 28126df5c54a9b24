"""Bounds on what reservations take of each node, as arrays. They settle most nodes for a pod without a timeline."""

import numpy as np

from extender.model.reservation import Kind
from extender.model.times import FOREVER
from extender.state.arrays import Ints
from extender.state.nodes import Nodes
from extender.state.reservations import Reservations


class ReservedBounds:
    def __init__(self, nodes: Nodes, reservations: Reservations) -> None:
        self._nodes, self._reservations = nodes, reservations
        self._outdated: set[int] = set()
        self._reset()

    def outdate(self, row: int) -> None:
        self._outdated.add(row)

    def current(self) -> "ReservedBounds":
        if self.most.shape != self._nodes.used.shape:
            self._reset()
        while self._outdated:
            self._survey(self._outdated.pop())
        return self

    def _reset(self) -> None:
        nodes = self._nodes
        self.first_start: Ints = np.full(len(nodes), FOREVER)
        """Of any reservation on the node."""
        self.most: Ints = np.zeros_like(nodes.used)
        """What all its reservations take together, whenever they are."""
        self.least: Ints = np.zeros_like(nodes.used)
        """What its last booking takes, from `least_start` to `least_end`."""
        self.least_start: Ints = np.full(len(nodes), FOREVER)
        self.least_end: Ints = np.zeros(len(nodes), dtype=np.int64)
        self._outdated = set(nodes.find(self._reservations.on).tolist())

    def _survey(self, row: int) -> None:
        nodes = self._nodes
        self.first_start[row], self.most[:, row], self.least_end[row] = FOREVER, 0, 0
        for key, assignments in self._reservations.on.get(nodes.names[row], {}).items() if nodes.present[row] else ():
            reservation = self._reservations.live[key]
            room, status = reservation.room_of(assignments), reservation.status
            amounts = [room[name] for name in nodes.resources]
            self.first_start[row] = min(self.first_start[row], status.start or 0)
            self.most[:, row] += nodes.allocatable[:, row] if reservation.takes_whole_node(assignments) else amounts
            if reservation.kind is Kind.BOOKING and status.end > self.least_end[row]:
                self.least[:, row], self.least_start[row], self.least_end[row] = amounts, status.start or 0, status.end
