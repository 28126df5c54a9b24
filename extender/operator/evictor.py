"""Carrying out evictions."""

import asyncio
import time
from collections.abc import Callable
from http import HTTPStatus

from extender.kube.api.client import ApiError, Client
from extender.kube.writes import pods as pod_writes
from extender.model.actions import Change, Evict
from extender.model.events import EvictionForgotten, EvictionRefused
from extender.model.reservation import Kind, Reservation
from extender.operator.workqueue import NotYetError
from extender.placement.queries.ownership import holders
from extender.state.cluster import State

_EVICTION_BACK_OFFS = (0, 0.2, 1, 3)
"""A passing fault must not send the planner to other victims, but a lasting one must."""


class Evictor:
    def __init__(
        self, state: State, client: Client, record: Callable[[Change], None], on_eviction: Callable[[Evict], None]
    ) -> None:
        self._state, self._client, self._record, self._announce = state, client, record, on_eviction
        self.unstorable: set[str] = set()
        """The reservations whose last write the API server refused outright, as a quota or a policy does."""

    async def evict(self, eviction: Evict) -> None:
        pod, may_have_gone = eviction.pod, False
        for back_off in _EVICTION_BACK_OFFS:
            await asyncio.sleep(back_off)
            if not self._is_still_wanted(eviction):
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

    def _is_still_wanted(self, eviction: Evict) -> bool:
        """The reservation that gains is stored first. If it never will be, a hold still works, but a plan does not."""
        reservations, pod, key = self._state.reservations, eviction.pod, eviction.reservation
        node = eviction.room_on or pod.node
        if pod.uid not in self._state.evictions.asked or (key and key not in reservations.on.get(node, ())):
            return False
        if key and self._has_come_in(reservations.live[key]):
            return False
        stored = reservations.stored.get(key)
        # An older version may have less on this node, and a restart would go by that.
        is_stored = not key or set(reservations.on[node][key]) <= set(stored.status.assignments if stored else ())
        if not is_stored and (reservations.live[key].kind is Kind.GANG or key not in self.unstorable):
            raise NotYetError(f"Reservation {key} is not stored")
        return True

    def _has_come_in(self, gainer: Reservation) -> bool:
        """Whether the pods of a hold or a plan have found other room while the eviction waited to be sent."""
        state = self._state
        waiting = (pod.uid for pod in holders(state, gainer))
        are_binding = all(uid in state.assumed and state.assumed[uid].bind_sent for uid in waiting)
        return gainer.kind is not Kind.BOOKING and are_binding
