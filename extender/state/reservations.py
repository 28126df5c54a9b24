"""The reservations in force: what the API server stores, under what Berth has planned since."""

from collections.abc import Mapping

from msgspec.structs import replace

from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.reservation import Assignment, Kind, Phase, Reservation
from extender.model.selectors import matches


class Reservations:
    """Only Berth writes a status, so what it has planned stays in force whatever older version the watch shows."""

    def __init__(self, namespaces: Mapping[str, Namespace]) -> None:
        self._namespaces = namespaces
        self.stored: dict[str, Reservation] = {}
        self.planned: dict[str, Reservation | None] = {}
        """None for a reservation that Berth is deleting."""
        self.live: dict[str, Reservation] = {}
        self.by_kind: dict[Kind, dict[str, Reservation]] = {kind: {} for kind in Kind}
        self.bookings_in: dict[str, dict[str, Reservation]] = {}
        """By namespace."""
        self.shared: dict[str, Reservation] = {}
        """The bookings that other namespaces may own."""
        self.on: dict[str, dict[str, list[Assignment]]] = {}
        """By node, then by reservation. An expired booking is there only while an owner still runs in it."""
        self.expired_on: dict[str, dict[str, list[Assignment]]] = {}
        """The same, of all the expired bookings."""
        self.awaited: frozenset[str] = frozenset()
        """The reservations that are due, and that an owner is waiting for."""
        self.sharers: frozenset[str] = frozenset()
        """The UIDs of the pods that count on what others' victims free, in place of a hold."""
        self.numbers: dict[str, int] = {}
        """A number for each reservation, by which arrays refer to it."""
        self.numbered: dict[int, Reservation] = {}
        self.version = 0
        self.versions = dict.fromkeys(Kind, 0)

    def open_to_guests(self) -> set[str]:
        """Those whose room interruptible pods may use. A restart forgets `awaited`, but not what is Active."""
        own = (*self.by_kind[Kind.HOLD].values(), *self.by_kind[Kind.GANG].values())
        active = {each.key for each in own if each.status.phase is Phase.ACTIVE}
        return self.live.keys() - self.awaited - active

    def select_alike(self, old: Pod, new: Pod) -> bool:
        """Whether each reservation on a running pod's node selects both versions of it, or neither."""
        keys = (*self.on.get(new.node, ()), *self.expired_on.get(new.node, ()))
        return all(self.live[key].selects(old) == self.live[key].selects(new) for key in keys)

    def on_node(self, name: str) -> list[Reservation]:
        return [self.live[key] for key in self.on.get(name, ())]

    def index_expired(self, node: str, pods: list[Pod]) -> bool:
        """List under a node those of its expired bookings in which one of its pods runs. True if that changed any."""
        changed = False
        for key, assignments in self.expired_on[node].items():
            booking = self.live[key]
            is_occupied = any(pod.started < booking.status.end and booking.selects(pod) for pod in pods)
            if is_occupied != (key in self.on.get(node, ())):
                changed = True
                if is_occupied:
                    self.on.setdefault(node, {})[key] = assignments
                else:
                    _unlist(self.on, node, key)
        return changed

    def see(self, reservation: Reservation) -> set[str]:
        """Each of these gives the nodes whose reservations have changed."""
        self.stored[reservation.key] = reservation
        planned = self.planned.get(reservation.key)
        if planned and planned.kind is Kind.BOOKING and planned.uid != reservation.uid:
            del self.planned[reservation.key]
        return self._reconcile(reservation.key)

    def remove(self, key: str) -> set[str]:
        self.stored.pop(key, None)
        self.planned.pop(key, None)
        return self._reconcile(key)

    def plan(self, key: str, reservation: Reservation | None) -> set[str]:
        self.planned[key] = reservation
        return self._reconcile(key)

    def share_again(self) -> set[str]:
        """The namespaces have changed."""
        return {node for key in list(self.shared) for node in self._reconcile(key)}

    def forget_plans(self) -> set[str]:
        keys, self.planned = self.planned, {}
        return {node for key in keys for node in self._reconcile(key)}

    def _reconcile(self, key: str) -> set[str]:
        stored = self.stored.get(key)
        new = self.planned.get(key, stored)
        if new and stored and new.kind is Kind.BOOKING:
            new = replace(stored, status=new.status)
        if new and new.kind is Kind.BOOKING and (selector := new.shared_with) is not None:
            guests = (name for name, each in self._namespaces.items() if matches(selector, each.labels))
            new = replace(new, guests=frozenset(guests))
        old = self.live.get(key)
        if old == new:
            return set()
        self.version += 1
        self.versions |= {each.kind: self.version for each in (old, new) if each}
        number = self.numbers.get(key, self.version)
        if old:
            self._unindex(old)
        if new:
            self._index(new, number)
        # A hold often trades one node for another, which changes nothing on the rest.
        if old and new and new.kind is Kind.HOLD and (old.slots, old.status.start) == (new.slots, new.status.start):
            return {assignment.node for assignment in set(old.status.assignments) ^ set(new.status.assignments)}
        return {node for each in (old, new) if each for node in each.status.nodes}

    def _index(self, reservation: Reservation, number: int) -> None:
        key = reservation.key
        self.numbers[key] = number
        self.live[key] = self.by_kind[reservation.kind][key] = self.numbered[number] = reservation
        if reservation.kind is Kind.BOOKING:
            self.bookings_in.setdefault(reservation.namespace, {})[key] = reservation
            if reservation.shared_with is not None:
                self.shared[key] = reservation
        is_expired = reservation.kind is Kind.BOOKING and reservation.status.phase is Phase.EXPIRED
        index = self.expired_on if is_expired else self.on
        for assignment in reservation.status.assignments:
            index.setdefault(assignment.node, {}).setdefault(key, []).append(assignment)

    def _unindex(self, reservation: Reservation) -> None:
        key = reservation.key
        del self.live[key], self.by_kind[reservation.kind][key], self.numbered[self.numbers.pop(key)]
        self.bookings_in.get(reservation.namespace, {}).pop(key, None)
        self.shared.pop(key, None)
        for node in reservation.status.nodes:
            _unlist(self.on, node, key)
            _unlist(self.expired_on, node, key)


def _unlist(index: dict[str, dict[str, list[Assignment]]], node: str, key: str) -> None:
    if index.get(node, {}).pop(key, None) and not index[node]:
        del index[node]
