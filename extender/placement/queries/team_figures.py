"""What each team has and waits for, as its status and the metrics show it."""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from extender.model.reservation import Phase, Reservation, by_node
from extender.model.resources import is_accelerator
from extender.model.team import Tenant
from extender.state.cluster import State


class Figures(NamedTuple):
    tenant: Tenant
    in_use: Counter[str]
    """The requests of its pods on nodes, interruptible ones too."""
    booked: Counter[str]
    """The most that its bookings hold at one time, now or later."""
    waiting: int
    """Its pods that have failed an attempt."""
    share: float
    """Its dominant share of the cluster now."""


def team_figures(state: State) -> Iterator[Figures]:
    """Of each tenant that has a Team's settings. The state may change between one and the next."""
    waiting = Counter(map(attrgetter("namespace"), state.unschedulable.values()))
    for tenant in state.tenants.all():
        if tenant.team:
            in_use: Counter[str] = Counter()
            for namespace in tenant.namespaces:
                in_use.update(state.node_pods.requested.get(namespace, ()))
            pods = sum(waiting[namespace] for namespace in tenant.namespaces)
            yield Figures(tenant, in_use, _most_booked(state, tenant), pods, state.usage.share_of(tenant.name))


def accelerators_of(state: State) -> list[str]:
    """Those that some node offers, since a pod can name any."""
    nodes = state.nodes
    return sorted(
        name for name, row in nodes.resources.items() if is_accelerator(name) and nodes.allocatable[row].any()
    )


def _most_booked(state: State, tenant: Tenant) -> Counter[str]:
    changes: dict[int, Counter[str]] = {}
    for namespace in tenant.namespaces:
        for booking in state.reservations.bookings_in.get(namespace, {}).values():
            if booking.status.phase in (Phase.BOOKED, Phase.ACTIVE):
                room = _room_of(state, booking)
                changes.setdefault(booking.status.starts_at, Counter()).update(room)
                changes.setdefault(booking.status.end, Counter()).subtract(room)
    held: Counter[str] = Counter()
    most: Counter[str] = Counter()
    for time in sorted(changes):
        held.update(changes[time])
        most |= held
    return most


def _room_of(state: State, booking: Reservation) -> Counter[str]:
    if not any(slot.whole_node for slot in booking.slots):
        return booking.room_of(list(booking.status.assignments))
    room: Counter[str] = Counter()
    for name, assignments in by_node(booking.status.assignments).items():
        node = state.nodes.get(name)
        is_whole = node and booking.takes_whole_node(assignments)
        room.update(dict(node.allocatable) if node and is_whole else booking.room_of(assignments))
    return room
