"""The one place where planned actions are carried out."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

import msgspec

from extender.kube.api.client import ApiError, Client
from extender.kube.kinds import NODES, WINDOWS
from extender.kube.writes import pods as pod_writes
from extender.kube.writes import reservations as reservation_writes
from extender.kube.writes.windows import status_of
from extender.model.actions import (
    Action,
    Cordon,
    DeleteReservation,
    Evict,
    Nominate,
    PostEvent,
    PostEventOnce,
    SyncScaleDownGuards,
    Wake,
    WriteReservation,
    WriteWindowStatus,
)
from extender.model.events import Deleted, EvictionForgotten, EvictionRefused
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
from extender.operator.workqueue import NotYetError, WorkQueue
from extender.placement.autoscaling.scale_down import guard_changes
from extender.placement.maintenance.cordons import cordon_change
from extender.state.cluster import State

log = logging.getLogger(__name__)

_STORING = 5
"""Seconds for which an eviction waits until its hold or booking is stored."""
_EVICTION_BACK_OFFS = (0, 0.2, 1, 3)
"""A passing fault must not send the planner to other victims, but a lasting one must."""
_BETWEEN_EVENTS = 0.05
_BETWEEN_EVENTS_WHILE_BINDING = 0.5
"""Thousands of pods may have news at once, and binds need the API server more."""


class Executor:
    """An action counts in the state at once. Its write follows, and checks first that it is still wanted."""

    def __init__(
        self, state: State, client: Client, record: Callable[[Action], None], on_eviction: Callable[[str], None]
    ) -> None:
        self._on_eviction = on_eviction
        self._state = state
        self._client = client
        self._record = record
        self._pods = WorkQueue(width=16)
        self._evictions = WorkQueue(width=16)
        # One at a time and in order, so that room is not stored as given before it is stored as taken back.
        self._reservations = WorkQueue(width=1)
        self._cordons = WorkQueue(width=4)
        self._guards = WorkQueue(width=1)
        self._events = WorkQueue(width=1)

    async def run(self) -> None:
        await asyncio.gather(
            *(
                queue.run()
                for queue in (
                    self._pods,
                    self._evictions,
                    self._reservations,
                    self._cordons,
                    self._guards,
                    self._events,
                )
            )
        )

    def execute(self, action: Action) -> None:
        self._state.apply(action)
        match action:
            case Nominate(pod, node):
                self._pods.put(f"wake {pod.path}", partial(self._wake, pod, node))
            case Wake(pod):
                self._pods.put(f"wake {pod.path}", partial(self._wake, pod, ""))
            case Evict(pod):
                self._evictions.put(f"evict {pod.path}", partial(self._evict, action, time.monotonic()))
            case PostEventOnce(pod, reason, message):
                self._post(pod, reason, message)
            case PostEvent(pod, message):
                self._events.put(f"post an Event on {pod.path}", partial(self._tell, pod, message))
            case WriteReservation(Reservation(key=key)) | DeleteReservation(key):
                self._reservations.put(f"write Reservation {key}", partial(self._store, key))
            case WriteWindowStatus(key):
                self._reservations.put(f"write MaintenanceWindow {key}", partial(self._report, key))
            case Cordon(node):
                self._cordons.put(f"cordon or uncordon node {node}", partial(self._cordon, node))
            case SyncScaleDownGuards(node):
                self._guards.put(f"annotate node {node}", partial(self._annotate, node))

    async def _wake(self, pod: Pod, node: str) -> None:
        choice = self._state.assumed.get(pod.uid)
        steered_to = choice.node if choice and choice.steered else ""
        if steered_to == node and (node or (pod.uid in self._state.unschedulable and not choice)):
            await pod_writes.wake(self._client, pod, node)

    async def _evict(self, eviction: Evict, asked_at: float) -> None:
        pod, may_have_gone = eviction.pod, False
        for back_off in _EVICTION_BACK_OFFS:
            await asyncio.sleep(back_off)
            if not self._is_still_wanted(eviction, asked_at):
                self._record(EvictionForgotten(pod.uid))
                break
            try:
                await pod_writes.evict(self._client, pod, eviction.grace)
            except ApiError as error:
                may_have_gone |= error.status == 0
                if error.status == HTTPStatus.NOT_FOUND:
                    break
                if back_off == _EVICTION_BACK_OFFS[-1] or not pod_writes.is_worth_another_try(error):
                    self._record(EvictionRefused(pod.uid, int(time.time())))
                    break
            else:
                self._announce(eviction)
                return
        if may_have_gone and (pod.uid not in self._state.pods or self._state.pods[pod.uid].evicted):
            self._announce(eviction)

    def _is_still_wanted(self, eviction: Evict, asked_at: float) -> bool:
        """The reservation that gains is stored first. A hold works even if it cannot be, but a gang's plan does not."""
        reservations, pod, key = self._state.reservations, eviction.pod, eviction.reservation
        if pod.uid not in self._state.evictions.asked or (key and key not in reservations.on.get(pod.node, ())):
            return False
        stored = reservations.stored.get(key)
        is_stored = not key or (
            stored is not None and any(assignment.node == pod.node for assignment in stored.status.assignments)
        )
        if not is_stored and (reservations.live[key].kind is Kind.GANG or time.monotonic() < asked_at + _STORING):
            raise NotYetError(f"Reservation {key} is not stored")
        return True

    def _announce(self, eviction: Evict) -> None:
        log.info("evicted %s for %s", eviction.pod.path, eviction.reservation or eviction.cause)
        self._on_eviction(eviction.cause.value)
        self._post(eviction.pod, "Evicted", eviction.message)

    def _post(self, pod: Pod, reason: str, message: str) -> None:
        event = partial(pod_writes.post_event, self._client, pod, reason, message, once=True)
        self._events.put(f"post the Event {reason} on {pod.path}", event)

    async def _tell(self, pod: Pod, message: str) -> None:
        if pod.uid in self._state.unschedulable:
            await pod_writes.post_event(self._client, pod, "Waiting", message)
            await asyncio.sleep(_BETWEEN_EVENTS_WHILE_BINDING if len(self._state.assumed) > 1 else _BETWEEN_EVENTS)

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
        if node and (changes := guard_changes(self._state, node)):
            await self._client.patch(f"{NODES.path}/{name}", {"metadata": {"annotations": changes}})

    async def _report(self, key: str) -> None:
        if window := self._state.windows.live.get(key):
            patch = {"metadata": {"uid": window.uid}, "status": status_of(window.progress)}
            await self._client.patch(f"{WINDOWS.path}/{key}/status", patch)

    async def _cordon(self, name: str) -> None:
        """Decided on the node as it is now, and written only if it is still so: a cordon may be someone else's."""
        body = await self._client.send("GET", f"{NODES.path}/{name}")
        if change := cordon_change(self._state, NODES.decode(body)):
            version = msgspec.json.decode(body)["metadata"]["resourceVersion"]
            metadata = {"resourceVersion": version, "annotations": change.annotations, "labels": change.labels}
            spec = {} if change.cordoned is None else {"unschedulable": change.cordoned}
            await self._client.patch(f"{NODES.path}/{name}", {"metadata": metadata, "spec": spec})
