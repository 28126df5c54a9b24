"""Requests and room, as arrays."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from extender.model.pod import Pod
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


def room_ever(state: State, now: int, owners: Sequence[Pod] = ()) -> Ints:
    """What each node has beside its endless services, daemons and bookings, but for bookings of these owners."""
    nodes = state.nodes
    room = nodes.allocatable - nodes.lasting
    for booking in state.reservations.by_kind[Kind.BOOKING].values():
        if booking.status.end < FOREVER or (owners and all(map(booking.selects, owners))):
            continue
        for row in nodes.find(booking.status.nodes).tolist():
            profile = state.profiles.at(now)[row]
            booked = profile.spare[booking.key] + profile.taken[booking.key]
            # Owners that never end are taken off already.
            for pod in state.node_pods.on(row):
                if pod.never_ends and pod.uid in profile.charged_to and profile.charged_to[pod.uid].key == booking.key:
                    booked -= Counter(dict(pod.requests))
            room[:, row] -= [booked[name] for name in nodes.resources]
    return room
