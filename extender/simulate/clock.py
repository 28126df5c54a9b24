"""The virtual clock. It plays the parts of kube-scheduler, the kubelets and the API server."""

import heapq
from collections.abc import Callable, Hashable

from msgspec.structs import replace

from extender.model.actions import Action, DeleteReservation, Evict, Nominate, Pause, RequeueAt, WriteReservation
from extender.model.events import Deleted, Upserted
from extender.model.gang import Membership
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
from extender.model.times import FOREVER, after
from extender.placement.planner import plan
from extender.placement.queries.gangs import planned_nodes, waiting_singly
from extender.placement.stack import place
from extender.state.cluster import State


class Clock:
    def __init__(self, state: State, now: int, run_time: Callable[[Pod], int]) -> None:
        self.state, self.now = state, now
        self.on_start: Callable[[Pod], object] = lambda _: None
        self.on_eviction: Callable[[Pod], object] = lambda _: None
        self._run_time = run_time
        self._ends: list[tuple[int, str]] = []
        self._revisit = FOREVER
        # Whatever else gives a waiting pod room, it is Berth's to wake.
        state.started = FOREVER
        for pod in state.pods.values():
            if pod.node:
                self._end_at(pod, pod.deleted_by or after(pod.started, run_time(pod)))

    def next_time(self) -> int:
        """FOREVER once nothing more can happen: holds alone would go on lapsing and returning."""
        state = self.state
        ends = [reservation.status.end for reservation in state.reservations.by_kind[Kind.BOOKING].values()]
        ends += [window.end for window in state.windows.live.values()]
        end = self._ends[0][0] if self._ends else FOREVER
        is_live = end < FOREVER or any(self.now < each < FOREVER for each in ends)
        return min(end, self._revisit) if is_live else FOREVER

    def advance(self, now: int) -> bool:
        """Whether any pod has ended."""
        self.now, last = now, None
        if self._revisit <= now:
            self._revisit = FOREVER
        while self._ends and self._ends[0][0] <= now:
            if pod := self.state.pods.get(heapq.heappop(self._ends)[1]):
                if last is None or last.controller != pod.controller:  # one pod shows how long a whole job took
                    self.state.apply(Upserted(replace(pod, finished=True, succeeded=True, ended=now)))
                self.state.apply(Deleted(Pod, pod.uid))
                last = pod
        if last:
            self._retry()
        return last is not None

    def submit(self, pod: Pod) -> None:
        self.state.apply(Upserted(pod))
        if pod.gang:
            return
        if node := place(self.state, pod, None, self.now).node:
            self._bind(pod, node)
        else:
            self.state.apply(Upserted(replace(pod, unschedulable_since=self.now)))

    def run_pass(self) -> None:
        """One planning pass. Every write and bind takes no time."""
        self._revisit = FOREVER
        for action in plan(self.state, self.now):
            if isinstance(action, RequeueAt):
                self._revisit = min(self._revisit, max(action.at, self.now + 1))
            elif not isinstance(action, Pause):
                self._carry_out(action)

    def _retry(self) -> None:
        """As a pod ends, kube-scheduler retries the waiting ones by priority and age, ahead of any pass."""
        state, refused = self.state, set[Hashable]()
        for pod in sorted(waiting_singly(state), key=lambda pod: (-pod.priority, pod.created)):
            if pod.uid in state.assumed or pod.equivalence_key in refused:
                continue
            if node := place(state, pod, None, self.now).node:
                self._bind(pod, node)
                self._withdraw_holds_of(pod)
            else:
                refused.add(pod.equivalence_key)

    def _carry_out(self, action: Action) -> None:
        state = self.state
        state.apply(action)
        match action:
            case Nominate(Pod(gang=Membership(key=key))) if key in state.reservations.live:
                planned = planned_nodes(state, state.reservations.live[key])
                if all(state.node_pods.row_of(uid) is not None for uid in planned):
                    self._start_gang(key, planned)
            case Nominate(pod, node):
                self._bind(pod, node)
                self._withdraw_holds_of(pod)
            case WriteReservation(reservation) if reservation.kind is Kind.GANG and self._has_room_now(reservation):
                self._start_gang(reservation.key, planned_nodes(state, reservation))
            case DeleteReservation(key):
                state.apply(Deleted(Reservation, key))
            case Evict(pod, grace=grace):
                gone = self.now + (grace or pod.grace)
                state.apply(Upserted(replace(pod, deleted_by=gone, evicted=True)))
                self._end_at(pod, gone)
                self.on_eviction(pod)

    def _has_room_now(self, reservation: Reservation) -> bool:
        """If it does, steering each member would only take time."""
        nodes = self.state.nodes
        free = (nodes.allocatable - nodes.used)[
            :, nodes.find(assignment.node for assignment in reservation.status.assignments)
        ].T.tolist()
        return len({assignment.node for assignment in reservation.status.assignments}) == len(free) and all(
            amount * assignment.count <= room[nodes.resources.get(name, 0)]
            for assignment, room in zip(reservation.status.assignments, free, strict=True)
            for name, amount in reservation.slots[assignment.slot].requests
        )

    def _start_gang(self, key: str, planned: dict[str, str]) -> None:
        self.state.apply(Deleted(Reservation, key))
        for uid, node in planned.items():
            if uid in self.state.pods and not self.state.is_bound(uid):
                self._bind(self.state.pods[uid], node)

    def _withdraw_holds_of(self, pod: Pod) -> None:
        for hold in list(self.state.reservations.by_kind[Kind.HOLD].values()):
            if pod.uid in hold.pods:
                self.state.apply(Deleted(Reservation, hold.key))

    def _bind(self, pod: Pod, node: str) -> None:
        bound = replace(pod, node=node, started=self.now, unschedulable_since=None)
        self.state.apply(Upserted(bound))
        self._end_at(bound, after(self.now, self._run_time(bound)))
        self.on_start(bound)

    def _end_at(self, pod: Pod, time: int) -> None:
        if time < FOREVER:
            heapq.heappush(self._ends, (max(time, self.now), pod.uid))
