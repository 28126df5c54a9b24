"""How much each namespace has booked, and how much of that its owners leave idle."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation, by_node
from extender.model.resources import PODS
from extender.model.times import FOREVER
from extender.model.usage import NOTHING, Amounts, RateChange, Subject
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes
from extender.state.reservations import Reservations


class Run(NamedTuple):
    pod: Pod
    end: int = FOREVER


class BookedRoom:
    """It reads no profile, since those leave out owners that terminate or have ended, and count assumed ones."""

    def __init__(self, since: int) -> None:
        self._at = since
        self._read_from: tuple[int, list[Reservation]] = (-1, [])
        self._next_moment = FOREVER
        self._on: dict[str, list[tuple[Reservation, Counter[str]]]] = {}
        """By node: each booking that has not ended, with its room there."""
        self._rates: dict[str, dict[Subject, Amounts]] = {}
        self._rated_at: dict[str, int] = {}
        self._news: dict[str, dict[str, Run]] = {}
        """By node, then by UID: the runs that have started or ended."""

    def note(self, run: Run) -> None:
        self._news.setdefault(run.pod.node, {})[run.pod.uid] = run

    def changes(self, reservations: Reservations, nodes: Nodes, pods: NodePods, now: int) -> list[RateChange]:
        """Since the last call. A run that has gone without showing an end ends now."""
        changed = self._read_bookings(reservations, nodes, now)
        changes: list[RateChange] = []
        for node in sorted(changed | (self._news.keys() & self._on.keys())):
            running = pods.on(nodes.rows[node]) if node in nodes.rows else []
            runs = {uid: Run(pod, min(end, now)) for uid, (pod, end) in self._news.get(node, {}).items()}
            runs |= {pod.uid: Run(pod) for pod in running if pod.node}
            for moment in self._moments(node, now):
                changes += self._rate(node, runs.values(), moment, now)
        self._at, self._news = now, {}
        return changes

    def _read_bookings(self, reservations: Reservations, nodes: Nodes, now: int) -> set[str]:
        """Gives the nodes on which one has changed, started or ended."""
        bookings = list(reservations.by_kind[Kind.BOOKING].values())
        if (nodes.version, bookings) == self._read_from and now < self._next_moment:
            return set()
        old, self._on = self._on, {}
        self._read_from, self._next_moment = (nodes.version, bookings), FOREVER
        changed: set[str] = set()
        for booking in bookings:
            start, end = booking.status.start, booking.status.end
            if start is None or end < self._at:
                continue
            self._next_moment = min(self._next_moment, *(time for time in (start, end, FOREVER) if time > now))
            if start > now:
                continue
            if end <= now:
                changed |= booking.status.nodes
            for node, room in _rooms(booking, nodes):
                self._on.setdefault(node, []).append((booking, room))
        return changed | {node for node in old.keys() | self._on.keys() if old.get(node) != self._on.get(node)}

    def _moments(self, node: str, now: int) -> list[int]:
        of_bookings = [time for each, _ in self._on.get(node, ()) for time in (each.status.starts_at, each.status.end)]
        moments = [time for time in of_bookings if time >= self._at]
        if node not in self._rated_at:
            moments.append(self._at if min(of_bookings, default=now) < self._at else now)
        for pod, end in self._news.get(node, {}).values():
            moments += [pod.started, end]
        earliest = self._rated_at.get(node, self._at)
        return sorted({min(max(time, earliest), now) for time in (*moments, now)})

    def _rate(self, node: str, runs: Iterable[Run], at: int, now: int) -> Iterator[RateChange]:
        old = self._rates.pop(node, {})
        self._rated_at.pop(node, None)
        due = [(booking, room) for booking, room in self._on.get(node, ()) if booking.is_due(at)]
        new = _rates(due, [pod for pod, end in runs if min(pod.started, now) <= at < end])
        if new:
            self._rates[node], self._rated_at[node] = new, at
        for subject in old.keys() | new.keys():
            if any(by := new.get(subject, NOTHING).plus(old.get(subject, NOTHING), -1)):
                yield RateChange(at, *subject, by)


def _rooms(booking: Reservation, nodes: Nodes) -> Iterator[tuple[str, Counter[str]]]:
    for node, assignments in by_node(booking.status.assignments).items():
        if not booking.takes_whole_node(assignments):
            yield node, booking.room_of(assignments)
        elif whole := nodes.get(node):
            yield node, Counter(dict(whole.allocatable))


def _rates(due: list[tuple[Reservation, Counter[str]]], pods: list[Pod]) -> dict[Subject, Amounts]:
    """What an owner requests fills its bookings in turn."""
    unplaced = {pod.uid: Counter(dict(pod.requests)) for pod in pods if any(each.selects(pod) for each, _ in due)}
    rates: dict[Subject, Amounts] = {}
    for booking, room in due:
        idle = room.copy()
        for pod in filter(booking.selects, pods):
            taken = idle & unplaced[pod.uid]
            idle -= taken
            unplaced[pod.uid] -= taken
            # What a guest from another namespace uses of it is charged to the booking's own.
            for resource in taken.keys() - {PODS} if pod.namespace != booking.namespace else ():
                for namespace, sign in ((booking.namespace, 1), (pod.namespace, -1)):
                    rates[namespace, resource] = rates.get((namespace, resource), NOTHING).plus(
                        Amounts(used=taken[resource]), sign
                    )
        for resource in room.keys() - {PODS}:
            subject = (booking.namespace, resource)
            rates[subject] = rates.get(subject, NOTHING).plus(Amounts(booked=room[resource], idle=idle[resource]))
    return rates
