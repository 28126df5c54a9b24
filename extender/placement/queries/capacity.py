"""Requests and room, as arrays."""

import numpy as np

from extender.model.reservation import Kind
from extender.model.resources import Resources
from extender.model.times import FOREVER
from extender.state.arrays import Ints
from extender.state.cluster import State
from extender.state.nodes import Nodes


def demand_of(nodes: Nodes, requests: Resources) -> Ints:
    """Requests as one column over every resource."""
    resource_rows, amounts = nodes.vector(requests)
    demand = np.zeros((len(nodes.resources), 1), dtype=np.int64)
    demand[resource_rows] = amounts
    return demand


def room_ever(state: State) -> Ints:
    """What each node has beside its endless services, daemons and bookings."""
    nodes = state.nodes
    room = nodes.allocatable - nodes.lasting
    for booking in state.reservations.by_kind[Kind.BOOKING].values():
        for assignment in booking.status.assignments if booking.status.end >= FOREVER else ():
            if (row := nodes.rows.get(assignment.node)) is not None:
                slot = booking.slots[assignment.slot]
                resource_rows, amounts = nodes.vector(slot.room)
                room[resource_rows, row] -= amounts[:, 0] * assignment.count
                room[:, row] *= not slot.whole_node
    return room
