"""How each node's load will change: its steps in time, worked out when asked for and kept until the node changes."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from itertools import chain
from operator import attrgetter

import numpy as np
from msgspec import Struct

from extender.model.pod import EXIT_MARGIN, LONGEST_GRACE, Pod
from extender.model.records import Job
from extender.model.reservation import Assignment, Kind, Phase, Reservation
from extender.model.times import FOREVER, after
from extender.state.arrays import Ints, Rows
from extender.state.charging import BookingCharges
from extender.state.evictions import Evictions
from extender.state.memo import Memo
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes
from extender.state.reservations import Reservations

ROW, TIME, STEP, TAG, AMOUNTS = range(5)
"""The fields of a table of steps. TAG is a reservation's number or a pod's priority. AMOUNTS has one for each resource."""
_BLOCK = 128
"""Nodes joined at a time. That many fit in the processor's cache."""
_LINGERING = 10
"""A pod that outstays its deletion gets at least this long at a time, since each new end rewrites a hold."""
_LONGEST_EXIT = LONGEST_GRACE + EXIT_MARGIN
_WORTH_WAITING = 60
"""Nobody is evicted to save the wait for a pod that must be gone within this long."""


class Step(IntEnum):
    FIXED = -1
    """No view leaves it out. Each node's steps begin with one that changes nothing."""
    RESERVATION = 0
    """A reservation starts or ends."""
    ENDS = 1
    LEAVES = 2
    """A terminating pod is gone."""
    CLEARING = 3
    """As LEAVES, for a pod that is waited for: nobody else is evicted in its place."""
    LINGERS = 4
    """As LEAVES, for a pod that has outstayed its grace period, or has too long a one for a booking to wait for."""
    OVERDUE = 5
    INTERRUPTIBLE = 6


class PodEnd(Struct, frozen=True, gc=False):
    step: Step
    time: int


STAYS = PodEnd(Step.ENDS, FOREVER)


class NodeProfile(Struct, frozen=True, gc=False):
    steps: bytes
    """Packed, since thousands are joined far faster so than as arrays."""
    pod_ends: dict[str, PodEnd]
    """How and when each pod with a known end will go."""
    has_evictable: bool
    """Whether some pod is on its way out, or may be evicted."""
    spare: dict[str, Counter[str]]
    """By booking: what its owners on this node have left of each resource that it names."""
    taken: dict[str, Counter[str]]
    """By booking: what they use of it."""
    charged_to: dict[str, Reservation]
    """For each pod that runs inside a booking, that booking."""


class NodeProfiles(dict[int, NodeProfile]):
    """By row."""

    def __init__(
        self,
        nodes: Nodes,
        node_pods: NodePods,
        reservations: Reservations,
        jobs: Mapping[str, Job],
        evictions: Evictions,
    ) -> None:
        self._evictions = evictions
        self._nodes = nodes
        self._node_pods = node_pods
        self._reservations = reservations
        self._jobs = jobs
        self._now = 0
        self._planning: int | None = None
        self._width = 0
        self.memo = Memo(32)
        """For what is worked out from the profiles. Emptied whenever one changes."""
        self.version = 0
        """Changes whenever the memo is emptied."""
        self._outdated_at: dict[int, int] = {}
        self._discarded: dict[int, NodeProfile] = {}
        """Each is freed when its successor is made. Freeing thousands as one reservation changes would stall the verbs."""
        self._lapses: dict[int, int] = {}

    def at(self, now: int) -> "NodeProfiles":
        """Forget what time has outdated."""
        if now == self._planning:
            now = max(now, self._now)
        if self._width != len(self._nodes.resources) or now < self._now:
            for row in list(self):
                self.outdate(row)
        elif now > self._now:
            for row in [row for row, lapse in self._lapses.items() if lapse <= now]:
                self.outdate(row)
        self._now, self._width = now, len(self._nodes.resources)
        return self

    @contextmanager
    def planning(self, now: int) -> Iterator[None]:
        """A long pass goes on asking about `now` after verbs have moved on. That is no step back of the clock."""
        self.at(now)
        self._planning = now
        try:
            yield
        finally:
            self._planning = None

    def outdate(self, row: int | None) -> None:
        if row is not None:
            self.version += 1
            self._outdated_at[row] = self.version
            self.memo.clear()
            if row in self:
                self._discarded[row] = self.pop(row)
            self._lapses.pop(row, None)

    def outdated_since(self, version: int) -> list[int]:
        return [row for row, at in self._outdated_at.items() if at > version]

    def steps(self, rows: Rows, resource_rows: Ints) -> Ints:
        """As fields by steps, with the amounts of these resources only. It is shared, so never change it."""

        def joined() -> Ints:
            fields = [*range(AMOUNTS), *(AMOUNTS + resource_rows).tolist()]
            packed = list(map(attrgetter("steps"), map(self.__getitem__, rows.tolist())))
            blocks = (b"".join(packed[start : start + _BLOCK]) for start in range(0, len(packed) or 1, _BLOCK))
            tables = (np.frombuffer(block, dtype=np.int64).reshape(-1, AMOUNTS + self._width) for block in blocks)
            return np.concatenate([table.T[fields] for table in tables], axis=1)

        return self.memo.get((rows.tobytes(), resource_rows.tobytes()), joined)

    def run_time(self, pod: Pod) -> int:
        """How long after its start a pod is sure to be gone."""
        job = self._jobs.get(pod.controller.uid) if pod.controller else None
        limit = pod.annotations.duration or min(pod.deadline, job.deadline if job else FOREVER)
        return after(limit, pod.grace)

    def __missing__(self, row: int) -> NodeProfile:
        self._discarded.pop(row, None)
        pods = self._node_pods.on(row)
        ends = {pod.uid: after(pod.started, self.run_time(pod)) for pod in pods}
        assignments = self._reservations.on.get(self._nodes.names[row], {})
        rooms = [
            (reservation := self._reservations.live[key], self._room(reservation, assignments[key], row))
            for key in assignments
        ]
        booked = [(reservation, room) for reservation, room in rooms if reservation.kind is Kind.BOOKING]
        charged_to, spare = self._charge(row, booked, pods, ends) if booked else ({}, {})
        steps = [
            step
            for reservation, room in rooms
            for step in self._reservation_steps(reservation, spare.get(reservation.key, room), row)
        ]
        steps.append(self._step(row, 0, Step.FIXED, 0, {}, 0))
        pod_ends, has_evictable = {}, False
        for pod in pods:
            if pod_end := self._pod_end(pod, ends[pod.uid], charged_to.get(pod.uid)):
                pod_ends[pod.uid] = pod_end
                kind, time = pod_end.step, pod_end.time
                has_evictable |= kind is not Step.ENDS
                steps.append(self._step(row, time, kind, pod.priority, dict(pod.requests), -1))
                is_pending = kind is Step.OVERDUE or (kind is Step.CLEARING and not pod.terminating)
                self._lapse(row, self._now + 1 if is_pending else time)
                if pod.deleted_by is not None:
                    self._lapse(row, pod.deleted_by - _LONGEST_EXIT, pod.deleted_by - _WORTH_WAITING, pod.outstays_at)
        packed = array("q", chain.from_iterable(sorted(steps))).tobytes()
        taken = {reservation.key: room - spare[reservation.key] for reservation, room in booked}
        self[row] = NodeProfile(packed, pod_ends, has_evictable, spare, taken, charged_to)
        return self[row]

    def _charge(
        self, row: int, booked: list[tuple[Reservation, Counter[str]]], pods: list[Pod], ends: dict[str, int]
    ) -> tuple[dict[str, Reservation], dict[str, Counter[str]]]:
        """Each owner's booking, and what each booking has left."""

        def stay(pod: Pod, charged: Reservation | None) -> int:
            """A pod that outstays its end costs no owner its place, even if it cannot be evicted."""
            if pod_end := self._pod_end(pod, ends[pod.uid], charged):
                return pod_end.time if pod_end.step is Step.ENDS else self._now
            return charged.status.end if charged else ends[pod.uid]

        charges = BookingCharges(booked, pods, self._now)
        namespaces = {booking.namespace for booking, _ in booked}
        neighbours = sorted((pod for pod in pods if pod.namespace in namespaces), key=attrgetter("started"))
        for pod in neighbours:
            charges.admit(pod, ends[pod.uid])
        charges.rebalance(dict(zip(self._nodes.resources, self._nodes.allocatable[:, row].tolist(), strict=True)), stay)
        for booking, _ in booked:
            start = booking.status.start or 0
            self._lapse(row, start, booking.status.end, *{start - pod.grace + 1 for pod in neighbours})
        self._lapse(row, *map(ends.__getitem__, charges.charged_to))
        return charges.charged_to, {booking.key: charges.spare(booking.key) for booking, _ in booked}

    def _lapse(self, row: int, *times: int) -> None:
        """The row's load must be worked out again at the first of these times that is still to come."""
        for time in times:
            if self._now < time < self._lapses.get(row, FOREVER):
                self._lapses[row] = time

    def _room(self, reservation: Reservation, assignments: list[Assignment], row: int) -> Counter[str]:
        """What a reservation takes of a node. The pods of Berth's own reservations count by themselves once they are there."""
        if reservation.takes_whole_node(assignments):
            nodes = self._nodes
            amounts = zip(
                nodes.resources, nodes.allocatable[:, row].tolist(), nodes.exempt[:, row].tolist(), strict=True
            )
            # It does not name what the node lacks, so that devices that vanish put no owner out.
            return Counter({name: max(has - exempt, 0) for name, has, exempt in amounts if has})
        room = reservation.room_of(assignments)
        for pod in self._node_pods.on(row) if reservation.kind is not Kind.BOOKING else ():
            if any(pod.uid in assignment.pods for assignment in assignments):
                room -= Counter(dict(pod.requests))
        return room

    def _reservation_steps(self, reservation: Reservation, room: Counter[str], row: int) -> list[list[int]]:
        start, end = reservation.status.start or 0, reservation.status.end
        # Berth's own reservations last until their pods bind, however late that is.
        if reservation.kind is Kind.HOLD:
            end = FOREVER
        elif reservation.kind is Kind.GANG:
            end = 0 if reservation.status.phase is Phase.EXPIRED else after(self._now, max(end - start, 1))
            self._lapse(row, self._now + 1)
        number = self._reservations.numbers[reservation.key]
        if end <= self._now:
            return []
        return [
            self._step(row, time, Step.RESERVATION, number, room, sign)
            for time, sign in ((start, 1), (end, -1))
            if time < FOREVER
        ]

    def _pod_end(self, pod: Pod, end: int, charged: Reservation | None) -> PodEnd | None:
        """An owner ends with its booking, whatever its own `end`."""
        now = self._now
        if pod.deleted_by is not None:
            return PodEnd(self._way_out(pod, pod.deleted_by - now), _gone_by(pod.deleted_by, pod.grace, now))
        if pod.uid in self._evictions.asked:
            return PodEnd(Step.CLEARING, now + max(pod.grace, 1))
        if charged:
            end = charged.status.end
        may_go = (pod.is_interruptible and not charged) or end <= now
        if may_go and not pod.ignores_reservations and pod.uid not in self._evictions.refused:
            if pod.is_interruptible:
                return PodEnd(Step.INTERRUPTIBLE, 0)
            return PodEnd(Step.OVERDUE, now + max(pod.grace, 1))
        return PodEnd(Step.ENDS, end) if now < end < FOREVER else None

    def _way_out(self, pod: Pod, grace_left: int) -> Step:
        if self._now >= pod.outstays_at:
            return Step.LINGERS
        if pod.uid in self._evictions.asked or grace_left <= _WORTH_WAITING:
            return Step.CLEARING
        if grace_left <= _LONGEST_EXIT:
            return Step.CLEARING if pod.evicted else Step.LEAVES
        # So long an exit is waited for only by the hold or the plan that has caused it.
        reservations = (self._reservations.live[key] for key in self._reservations.on.get(pod.node, ()))
        is_ours = pod.evicted and any(
            reservation.kind is not Kind.BOOKING and reservation.has_begun(self._now) for reservation in reservations
        )
        return Step.CLEARING if is_ours else Step.LINGERS

    def _step(self, row: int, time: int, kind: Step, tag: int, amounts: Mapping[str, int], sign: int) -> list[int]:
        step = [row, time, int(kind), tag] + [0] * self._width
        for name, amount in amounts.items():
            if resource_row := self._nodes.resources.get(name):
                step[AMOUNTS + resource_row] = sign * amount
        return step


def _gone_by(deadline: int, grace: int, now: int) -> int:
    """A pod that outstays its deletion gets one more period at a time."""
    if now < deadline:
        return deadline
    period = max(grace, _LINGERING)
    periods_missed = (now - deadline) // period + 1
    return deadline + periods_missed * period
