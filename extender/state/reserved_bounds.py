"""Bounds on what reservations take of each node, as arrays. They settle most nodes for a pod without a timeline."""

import numpy as np

from extender.model.reservation import Kind, Phase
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
        if self.upper.shape != self._nodes.used.shape:
            self._reset()
        while self._outdated:
            self._work_out(self._outdated.pop())
        return self

    def _reset(self) -> None:
        nodes = self._nodes
        self.first_start: Ints = np.full(len(nodes), FOREVER)
        """Of any reservation on the node."""
        self.upper: Ints = np.zeros_like(nodes.used)
        """What all its reservations take together, whenever they are."""
        self.booked: Ints = np.zeros_like(nodes.used)
        """The most that one of its bookings takes, unless that has expired."""
        self.lower: Ints = np.zeros_like(nodes.used)
        """What its last booking takes, from `lower_start` to `lower_end`."""
        self.lower_start: Ints = np.full(len(nodes), FOREVER)
        self.lower_end: Ints = np.zeros(len(nodes), dtype=np.int64)
        self._outdated = set(nodes.find(self._reservations.on).tolist())

    def _work_out(self, row: int) -> None:
        nodes = self._nodes
        self.first_start[row] = FOREVER
        self.upper[:, row] = self.booked[:, row] = 0
        self.lower_end[row] = 0
        if not nodes.present[row]:
            return
        for key, assignments in self._reservations.on.get(nodes.names[row], {}).items():
            reservation = self._reservations.live[key]
            room, status = reservation.room_of(assignments), reservation.status
            amounts = [room[name] for name in nodes.resources]
            self.first_start[row] = min(self.first_start[row], status.starts_at)
            taken = nodes.allocatable[:, row] if reservation.takes_whole_node(assignments) else np.array(amounts)
            self.upper[:, row] += taken
            if reservation.kind is Kind.BOOKING and status.phase is not Phase.EXPIRED:
                self.booked[:, row] = np.maximum(self.booked[:, row], taken)
            if reservation.kind is Kind.BOOKING and status.end > self.lower_end[row]:
                self.lower[:, row] = amounts
                self.lower_start[row], self.lower_end[row] = status.starts_at, status.end
