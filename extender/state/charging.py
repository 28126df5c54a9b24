"""Which booking each owner on one node runs in. It then ends with that booking, and is not counted twice."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

from extender.model.pod import Pod
from extender.model.reservation import Reservation
from extender.model.resources import PODS
from extender.state.arrays import Ints

Stay = Callable[[Pod, Reservation | None], int]
"""Until when a pod is promised its room, if it runs in that booking or in none."""


def fits_in(pod: Pod, spare: Counter[str]) -> bool:
    """Whether an owner fits in what is left of a booking, in the resources that the booking names."""
    return all(amount <= spare[name] for name, amount in pod.requests if name in spare and name != PODS)


class BookingCharges:
    def __init__(self, rooms: Sequence[tuple[Reservation, Counter[str]]], pods: Sequence[Pod], now: int) -> None:
        """`rooms` has each booking with what it takes of the node."""
        self._rooms = {booking.key: room for booking, room in rooms}
        # A booking that is due comes first, then the earliest: one yet to start saves no overdue owner.
        self._bookings = sorted(
            (booking for booking, _ in rooms), key=lambda each: (not each.is_due(now), each.status.start, each.key)
        )
        self._pods, self._now = pods, now
        self._options: list[tuple[Pod, list[Reservation]]] = []
        self._taken: dict[str, Counter[str]] = {key: Counter() for key in self._rooms}
        self.charged_to: dict[str, Reservation] = {}
        """By UID."""

    def admit(self, pod: Pod, end: int) -> None:
        """Put a pod with this end of its own in the first of its bookings that has room for it, if any."""
        if options := [booking for booking in self._bookings if self._may_run_in(pod, end, booking)]:
            self._options.append((pod, options))
            self._move(pod, next((each for each in options if fits_in(pod, self.spare(each.key))), None))

    def spare(self, key: str) -> Counter[str]:
        """What a booking has left of each resource that it names."""
        return Counter({name: max(amount - self._taken[key][name], 0) for name, amount in self._rooms[key].items()})

    def rebalance(self, allocatable: Mapping[str, int], stay: Stay) -> None:
        """Move owners to another of their bookings, or out, while that leaves the node less overpromised.

        A booking lengthens its owners' stay also in resources that it does not name. Those may be promised to others.
        """
        doubtful = [
            (pod, options)
            for pod, options in self._options
            if options != [charged := self.charged_to.get(pod.uid)] or stay(pod, charged) > stay(pod, None)
        ]
        if not doubtful:
            return
        overcommit = _Overcommit(self._bookings, self._pods, allocatable, self._now)
        stays = {pod.uid: stay(pod, self.charged_to.get(pod.uid)) for pod in self._pods}
        excess, improving = overcommit.excess(stays, self.spare), True
        while improving and excess.any():
            improving = False
            moves = [(pod, option) for pod, options in doubtful for option in (*options, None)]
            for refill, (pod, option) in product((True, False), moves):
                moved = self._recharge(pod, option, refill=refill) if excess.any() else []
                changed = stays | {each.uid: stay(each, self.charged_to.get(each.uid)) for each, _ in moved}
                tried = overcommit.excess(changed, self.spare) if moved else excess
                if (tried <= excess).all() and (tried < excess).any():
                    stays, excess, improving = changed, tried, True
                else:
                    for each, charged in moved:
                        self._move(each, charged)

    def _recharge(self, pod: Pod, charged: Reservation | None, *, refill: bool) -> list[tuple[Pod, Reservation | None]]:
        """Move a pod if it fits. With `refill`, owners with no booking take its place. Gives who moved from where."""
        old = self.charged_to.get(pod.uid)
        if charged is old or (charged and not fits_in(pod, self.spare(charged.key))):
            return []
        self._move(pod, charged)
        moved = [(pod, old)]
        for other, options in self._options if refill else ():
            is_left_out = other is not pod and other.uid not in self.charged_to
            if old and is_left_out and old in options and fits_in(other, self.spare(old.key)):
                self._move(other, old)
                moved.append((other, None))
        return moved

    def _may_run_in(self, pod: Pod, end: int, booking: Reservation) -> bool:
        start = booking.status.starts_at
        if pod.terminating or not booking.selects(pod):
            return False
        if pod.is_interruptible and self._now < start:
            return False  # it counts as absent until then, so its room may be promised to others
        return pod.started < booking.status.end and max(end, self._now + pod.grace) > start

    def _move(self, pod: Pod, charged: Reservation | None) -> None:
        if old := self.charged_to.pop(pod.uid, None):
            self._taken[old.key].subtract(dict(pod.requests))
        if charged:
            self.charged_to[pod.uid] = charged
            self._taken[charged.key].update(dict(pod.requests))


class _Overcommit:
    """A node's load rises only as a booking starts, so its peaks are among those moments and the present."""

    def __init__(
        self, bookings: list[Reservation], pods: Sequence[Pod], allocatable: Mapping[str, int], now: int
    ) -> None:
        self._names = list(allocatable)
        self._keys = [booking.key for booking in bookings]
        starts, ends = np.array([(each.status.starts_at, each.status.end) for each in bookings]).T
        self._moments = np.unique(np.append(starts, now).clip(now))[:, None]
        self._active = (starts <= self._moments) & (self._moments < ends)
        self._requests = self._table([dict(pod.requests) for pod in pods])
        self._allocatable = self._table([allocatable])

    def excess(self, stays: dict[str, int], spare: Callable[[str], Counter[str]]) -> Ints:
        """As moments by resources. `stays` is in the order of the pods."""
        running = np.array(list(stays.values())) > self._moments
        load = running @ self._requests + self._active @ self._table(list(map(spare, self._keys)))
        return np.maximum(load - self._allocatable, 0)

    def _table(self, rows: Sequence[Mapping[str, int]]) -> Ints:
        return np.array([[row.get(name, 0) for name in self._names] for row in rows], dtype=np.int64)
