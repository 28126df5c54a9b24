"""One node's profile: how its load will change, as steps in time."""

from array import array
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

from msgspec import Struct

from extender.model.pod import Pod
from extender.model.records import Job
from extender.model.reservation import Kind, Phase, Reservation
from extender.model.times import FOREVER, after
from extender.state.charging import BookingCharges
from extender.state.evictions import Evictions
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes
from extender.state.pod_ends import PodEnd, Step, end_of, moments_of_change, run_time
from extender.state.reservations import Reservations

ROW, TIME, STEP, TAG, AMOUNTS = range(5)
"""The fields of a table of steps. TAG is a reservation's number or a pod's priority. AMOUNTS has one a resource."""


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
    lapses: int
    """When time alone makes it wrong."""


@dataclass
class Sources:
    """The parts of the state that a profile is made of."""

    nodes: Nodes
    node_pods: NodePods
    reservations: Reservations
    jobs: Mapping[str, Job]
    evictions: Evictions


def profile_of(sources: Sources, row: int, now: int) -> NodeProfile:
    return _Builder(sources, row, now).build()


class _Builder:
    def __init__(self, sources: Sources, row: int, now: int) -> None:
        self._sources, self._nodes, self._row, self._now = sources, sources.nodes, row, now
        self._name = sources.nodes.names[row]
        self._pods = sources.node_pods.on(row)
        self._reservations = sources.reservations.on_node(self._name)
        self._is_cleared = any(each.kind is not Kind.BOOKING and each.has_begun(now) for each in self._reservations)
        self._moments: list[int] = []
        """When it must be worked out again."""
        self._own_ends = {pod.uid: after(self._start_of(pod), run_time(pod, sources.jobs)) for pod in self._pods}

    def build(self) -> NodeProfile:
        rooms = {each.key: self._room(each) for each in self._reservations}
        booked = [(each, rooms[each.key]) for each in self._reservations if each.kind is Kind.BOOKING]
        charged_to, spare = self._charge(booked) if booked else ({}, {})
        steps = [self._step(0, Step.FIXED, 0, {}, 0)]
        for reservation in self._reservations:
            steps += self._steps_of(reservation, spare.get(reservation.key, rooms[reservation.key]))
        pod_ends = {}
        for pod in self._pods:
            if end := self._end_of(pod, charged_to.get(pod.uid)):
                pod_ends[pod.uid] = end
                steps += self._steps_of_end(pod, end, charged_to.get(pod.uid))
                self._moments += moments_of_change(pod, end, self._now)
        return NodeProfile(
            steps=array("q", chain.from_iterable(sorted(steps))).tobytes(),
            pod_ends=pod_ends,
            has_evictable=any(end.step is not Step.ENDS for end in pod_ends.values()),
            spare=spare,
            taken={booking.key: room - spare[booking.key] for booking, room in booked},
            charged_to=charged_to,
            lapses=min((time for time in self._moments if time > self._now), default=FOREVER),
        )

    def _start_of(self, pod: Pod) -> int:
        """A member that waits for the rest of its gang has used none of its time, and so is never overdue."""
        if pod.node or not pod.gang:
            return pod.started
        self._moments.append(self._now + 1)
        return max(pod.started, self._now)

    def _steps_of_end(self, pod: Pod, end: PodEnd, booking: Reservation | None) -> list[list[int]]:
        """What an owner runs on past its booking counts as that booking's, so that it does not block an extension."""
        requests = dict(pod.requests)
        if booking is None or end.step is not Step.ENDS or not self._now < booking.status.end < end.time:
            return [self._step(end.time, end.step, pod.priority, requests, -1)]
        number = self._sources.reservations.numbers[booking.key]
        return [
            self._step(booking.status.end, Step.ENDS, pod.priority, requests, -1),
            self._step(booking.status.end, Step.RESERVATION, number, requests, 1),
            self._step(end.time, Step.RESERVATION, number, requests, -1),
        ]

    def _end_of(self, pod: Pod, booking: Reservation | None) -> PodEnd | None:
        own_end, evictions = self._own_ends[pod.uid], self._sources.evictions
        return end_of(pod, own_end, booking, evictions, self._now, is_cleared=self._is_cleared)

    def _charge(
        self, booked: list[tuple[Reservation, Counter[str]]]
    ) -> tuple[dict[str, Reservation], dict[str, Counter[str]]]:
        """Each owner's booking, and what each booking has left."""

        def stay(pod: Pod, booking: Reservation | None) -> int:
            """A pod that outstays its end costs no owner its place, even if it cannot be evicted."""
            if end := self._end_of(pod, booking):
                return end.time if end.step is Step.ENDS else self._now
            return booking.status.end if booking else self._own_ends[pod.uid]

        charges = BookingCharges(booked, self._pods, self._now)
        namespaces = {booking.namespace for booking, _ in booked}
        neighbours = [pod for pod in self._pods if pod.namespace in namespaces or pod.annotations.booking]
        neighbours.sort(key=attrgetter("started"))
        for pod in neighbours:
            charges.admit(pod, self._own_ends[pod.uid])
        charges.rebalance(self._nodes.by_resource(self._nodes.allocatable[:, self._row]), stay)
        for booking, _ in booked:
            start = booking.status.starts_at
            self._moments += [start, booking.status.end, *{start - pod.grace + 1 for pod in neighbours}]
        self._moments += [self._own_ends[uid] for uid in charges.charged_to]
        return charges.charged_to, {booking.key: charges.spare(booking.key) for booking, _ in booked}

    def _room(self, reservation: Reservation) -> Counter[str]:
        """What it takes of the node. The pods of a hold or a plan count by themselves once they are there."""
        nodes, assignments = self._nodes, self._sources.reservations.on[self._name][reservation.key]
        if reservation.takes_whole_node(assignments):
            has, exempt = (nodes.by_resource(table[:, self._row]) for table in (nodes.allocatable, nodes.exempt))
            # It does not name what the node lacks, so that devices that vanish put no owner out.
            return Counter({name: max(amount - exempt[name], 0) for name, amount in has.items() if amount})
        room = reservation.room_of(assignments)
        for pod in self._pods:
            if reservation.status.node_of.get(pod.uid) == self._name:
                room -= Counter(dict(pod.requests))
        return room

    def _steps_of(self, reservation: Reservation, room: Counter[str]) -> list[list[int]]:
        start, end = reservation.status.starts_at, reservation.status.end
        # Berth's own reservations last until their pods bind, however late that is.
        if reservation.kind is Kind.HOLD:
            end = FOREVER
            self._moments.append(start)
        elif reservation.kind is Kind.GANG:
            end = 0 if reservation.status.phase is Phase.EXPIRED else after(self._now, max(end - start, 1))
            self._moments.append(self._now + 1)
        if end <= self._now:
            return []
        number = self._sources.reservations.numbers[reservation.key]
        changes = [(start, 1), (end, -1)] if end < FOREVER else [(start, 1)]
        return [self._step(time, Step.RESERVATION, number, room, sign) for time, sign in changes]

    def _step(self, time: int, kind: Step, tag: int, amounts: Mapping[str, int], sign: int) -> list[int]:
        resources = self._nodes.resources
        step = [self._row, time, int(kind), tag] + [0] * len(resources)
        for name, amount in amounts.items():
            if resource_row := resources.get(name):
                step[AMOUNTS + resource_row] = sign * amount
        return step
