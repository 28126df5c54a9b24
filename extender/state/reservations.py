"""The reservations in force: what the API server stores, under what Berth has planned since."""

from msgspec.structs import replace

from extender.model.reservation import Assignment, Kind, Phase, Reservation
from extender.state.memo import Memo


class Reservations:
    """Only Berth writes a reservation's status, so what it planned stays in force whatever older version the watch shows."""

    def __init__(self) -> None:
        self.stored: dict[str, Reservation] = {}
        self.planned: dict[str, Reservation | None] = {}
        """None for a reservation that Berth is deleting."""
        self.live: dict[str, Reservation] = {}
        self.by_kind: dict[Kind, dict[str, Reservation]] = {kind: {} for kind in Kind}
        self.bookings_in: dict[str, dict[str, Reservation]] = {}
        """By namespace."""
        self.on: dict[str, dict[str, list[Assignment]]] = {}
        """By node, then by reservation."""
        self.awaited: frozenset[str] = frozenset()
        """The reservations that are due, and that an owner is waiting for."""
        self.numbers: dict[str, int] = {}
        """A number for each reservation, by which arrays refer to it."""
        self.numbered: dict[int, Reservation] = {}
        self.version = 0
        self.memo = Memo(4096)
        """For whatever depends on the reservations alone."""

    def open_to_guests(self) -> set[str]:
        """The reservations whose room interruptible pods may use. A restart forgets `awaited`, but not what is Active."""
        own = (*self.by_kind[Kind.HOLD].values(), *self.by_kind[Kind.GANG].values())
        return (
            self.live.keys()
            - self.awaited
            - {reservation.key for reservation in own if reservation.status.phase is Phase.ACTIVE}
        )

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

    def forget_plans(self) -> set[str]:
        keys, self.planned = self.planned, {}
        return {node for key in keys for node in self._reconcile(key)}

    def _reconcile(self, key: str) -> set[str]:
        stored = self.stored.get(key)
        new = self.planned.get(key, stored)
        if new and stored and new.kind is Kind.BOOKING:
            new = replace(stored, status=new.status)
        old = self.live.get(key)
        if old == new:
            return set()
        self.version += 1
        self.memo.clear()
        number = self.numbers.get(key, self.version)
        if old:
            self._unindex(old)
        if new:
            self._index(new, number)
        # A hold often trades one node for another, which changes nothing on the rest.
        if old and new and new.kind is Kind.HOLD and (old.slots, old.status.start) == (new.slots, new.status.start):
            return {assignment.node for assignment in set(old.status.assignments) ^ set(new.status.assignments)}
        return {
            assignment.node
            for reservation in (old, new)
            if reservation
            for assignment in reservation.status.assignments
        }

    def _index(self, reservation: Reservation, number: int) -> None:
        key = reservation.key
        self.numbers[key] = number
        self.live[key] = self.by_kind[reservation.kind][key] = self.numbered[number] = reservation
        if reservation.kind is Kind.BOOKING:
            self.bookings_in.setdefault(reservation.namespace, {})[key] = reservation
        for assignment in reservation.status.assignments:
            self.on.setdefault(assignment.node, {}).setdefault(key, []).append(assignment)

    def _unindex(self, reservation: Reservation) -> None:
        key = reservation.key
        del self.live[key], self.by_kind[reservation.kind][key], self.numbered[self.numbers.pop(key)]
        self.bookings_in.get(reservation.namespace, {}).pop(key, None)
        for node in {assignment.node for assignment in reservation.status.assignments}:
            del self.on[node][key]
            if not self.on[node]:
                del self.on[node]
