"""The one place where planned actions are carried out."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import assert_never

from extender.kube.api.client import ApiError, Client
from extender.kube.writes import pods as pod_writes
from extender.kube.writes import reservations as reservation_writes
from extender.kube.writes.claims import deallocate
from extender.kube.writes.nodes import change_node, fetch_node
from extender.kube.writes.windows import write_window_status
from extender.model.actions import (
    Change,
    Cordon,
    Deallocate,
    DeleteReservation,
    Evict,
    Nominate,
    PostEvent,
    PostEventOnce,
    ShowEnd,
    SyncCron,
    SyncScaleDownGuards,
    Ungate,
    Unnominate,
    Wake,
    WriteReservation,
    WriteWindowStatus,
)
from extender.model.events import Deleted, Event
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
from extender.operator.crons import CronKeeper
from extender.operator.evictor import Evictor
from extender.operator.workqueue import NotYetError, WorkQueue
from extender.operator.write_order import WriteOrder
from extender.placement.autoscaling.scale_down import guard_change
from extender.placement.maintenance.cordons import cordon_change
from extender.state.cluster import State

log = logging.getLogger(__name__)

_REFUSALS = HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY
_BETWEEN_EVENTS = 0.05
_BETWEEN_EVENTS_WHILE_BINDING = 0.5
"""Thousands of pods may have news at once, and binds need the API server more."""


class Executor:
    """An action counts in the state at once. Its write follows, and checks first that it is still wanted."""

    def __init__(
        self, state: State, client: Client, record: Callable[[Change], None], on_eviction: Callable[[str], None]
    ) -> None:
        self._on_eviction = on_eviction
        self._state = state
        self._client = client
        self._record = record
        self._pods = WorkQueue(width=16)
        self._evictions = WorkQueue(width=16)
        self._evictor = Evictor(state, client, record, self._announce)
        self._order = WriteOrder()
        self._reservations = WorkQueue(width=1)
        self._crons = CronKeeper(state, client)
        self._cordons = WorkQueue(width=4)
        self._guards = WorkQueue(width=1)
        self._events = WorkQueue(width=1)
        # A deep queue's Events take minutes to post, and a running pod's news cannot wait for them.
        self._notices = WorkQueue(width=2)

    async def run(self) -> None:
        queues = self._pods, self._evictions, self._reservations, self._cordons, self._guards, self._events
        await asyncio.gather(self._crons.run(), *(queue.run() for queue in (*queues, self._notices)))

    def execute(self, change: Change) -> None:
        if isinstance(change, WriteReservation | DeleteReservation):
            self._change_reservation(change)
            return
        self._state.apply(change)
        if isinstance(change, SyncCron):
            self._crons.sync(change.key)
        elif not isinstance(change, Event):
            self._write(change)

    def is_still_booked(self, node: str) -> bool:
        return self._order.is_still_booked(node, time.monotonic())

    def _change_reservation(self, change: WriteReservation | DeleteReservation) -> None:
        key = change.key if isinstance(change, DeleteReservation) else change.reservation.key
        live = self._state.reservations.live
        old = live.get(key)
        self._state.apply(change)
        self._order.change(key, old, live.get(key), time.monotonic())
        self._reservations.put(f"write Reservation {key}", partial(self._store_in_order, key))

    def _write(
        self,
        write: Nominate
        | Unnominate
        | Wake
        | Ungate
        | Evict
        | PostEvent
        | PostEventOnce
        | ShowEnd
        | WriteWindowStatus
        | Cordon
        | Deallocate
        | SyncScaleDownGuards,
    ) -> None:
        match write:
            case Nominate(pod, node):
                self._pods.put(f"wake {pod.path}", partial(self._wake, pod, node))
            case Unnominate(pod):
                self._pods.put(f"clear the nomination of {pod.path}", partial(self._unnominate, pod))
            case Wake(pod):
                self._pods.put(f"wake {pod.path}", partial(self._wake, pod, ""))
            case Ungate(pod):
                self._pods.put(f"lift the gate of {pod.path}", partial(self._ungate, pod))
            case Evict(pod):
                self._evictions.put(f"evict {pod.path}", partial(self._evictor.evict, write))
            case PostEventOnce() | ShowEnd():
                self._notify(write)
            case PostEvent(pod, message):
                self._events.put(f"post an Event on {pod.path}", partial(self._tell, pod, message))
            case WriteWindowStatus(key):
                self._reservations.put(f"write MaintenanceWindow {key}", partial(self._report, key))
            case Cordon(node):
                self._cordons.put(f"cordon or uncordon node {node}", partial(self._cordon, node))
            case SyncScaleDownGuards(node):
                self._guards.put(f"annotate node {node}", partial(self._annotate, node))
            case Deallocate(claim):
                self._pods.put(f"deallocate ResourceClaim {claim.key}", partial(deallocate, self._client, claim))
            case _:
                assert_never(write)

    async def _wake(self, pod: Pod, node: str) -> None:
        assumed = self._state.assumed.get(pod.uid)
        steered_to = assumed.node if assumed and assumed.steered else ""
        if steered_to == node and (node or (pod.uid in self._state.unschedulable and not assumed)):
            await pod_writes.wake(self._client, pod, node)
            if node:
                await self._ungate(pod)

    async def _ungate(self, pod: Pod) -> None:
        if pod.uid in self._state.pods and self._state.pods[pod.uid].parked:
            await pod_writes.ungate(self._client, pod)

    async def _unnominate(self, pod: Pod) -> None:
        if pod.uid in self._state.unschedulable and pod.uid not in self._state.assumed:
            await pod_writes.unnominate(self._client, pod)

    def _notify(self, write: PostEventOnce | ShowEnd) -> None:
        pod = write.pod
        if isinstance(write, ShowEnd):
            self._notices.put(f"annotate {pod.path} with its end", partial(self._show_end, pod, write.end))
        else:
            self._post(pod, write.reason, write.message, write.occasion)

    async def _show_end(self, pod: Pod, end: int) -> None:
        if pod.uid in self._state.pods:
            await pod_writes.show_end(self._client, pod, end)

    def _announce(self, eviction: Evict) -> None:
        log.info("evicted %s for %s", eviction.pod.path, eviction.reservation or eviction.cause)
        self._on_eviction(eviction.cause.value)
        self._post(eviction.pod, "Evicted", eviction.message)

    def _post(self, pod: Pod, reason: str, message: str, occasion: str = "") -> None:
        event = partial(pod_writes.post_event, self._client, pod, reason, message, once=True, occasion=occasion)
        queue = self._notices if occasion else self._events
        queue.put(f"post the Event {reason} on {pod.path}", event)

    async def _tell(self, pod: Pod, message: str) -> None:
        if pod.uid in self._state.unschedulable:
            await pod_writes.post_event(self._client, pod, "Waiting", message)
            await asyncio.sleep(_BETWEEN_EVENTS_WHILE_BINDING if len(self._state.assumed) > 1 else _BETWEEN_EVENTS)

    async def _store_in_order(self, key: str) -> None:
        if blocker := self._order.blocker_of(key):
            raise NotYetError(f"Reservation {blocker} must give its room up first")
        version = self._state.reservations.planned.get(key)
        try:
            await self._store(key)
        except ApiError as error:
            if error.status in _REFUSALS:
                self._evictor.unstorable.add(key)
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        self._evictor.unstorable.discard(key)
        if self._state.reservations.planned.get(key, version) is version:
            self._order.written(key)

    async def _store(self, key: str) -> None:
        reservations = self._state.reservations
        if key not in reservations.planned:
            return
        reservation, stored = reservations.live.get(key), reservations.stored.get(key)
        try:
            if reservation is None:
                await self._client.send("DELETE", reservation_writes.reservation_path(key))
                return
            if reservation.kind is not Kind.BOOKING and (
                stored is None or (stored.slots, set(stored.pods)) != (reservation.slots, set(reservation.pods))
            ):
                owners = [self._state.pods[uid] for uid in reservation.pods if uid in self._state.pods]
                await reservation_writes.write_own(self._client, reservation, owners, exists=stored is not None)
            await reservation_writes.write_status(self._client, reservation, stored)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND and reservations.live.get(key) is reservation:
                self._record(Deleted(Reservation, key))
            raise

    async def _annotate(self, name: str) -> None:
        node = self._state.nodes.get(name)
        if node and (change := guard_change(self._state, node)):
            await change_node(self._client, name, change)

    async def _report(self, key: str) -> None:
        if window := self._state.windows.live.get(key):
            await write_window_status(self._client, window)

    async def _cordon(self, name: str) -> None:
        """Decided on the node as it is now, and written only if it is still so: a cordon may be someone else's."""
        node, version = await fetch_node(self._client, name)
        if change := cordon_change(self._state, node):
            await change_node(self._client, name, change, version)
