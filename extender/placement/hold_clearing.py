"""A single pod's hold while its victims exit: it stays where it is, and what it will not need goes to others."""

from collections import Counter

import numpy as np

from extender.model.claim import Claim, Kind
from extender.model.pod import Pod
from extender.model.times import after
from extender.placement.ask import ask_for
from extender.placement.rights import rights_of
from extender.placement.stack import judge_apart_from_room
from extender.placement.timeline import Timeline, View
from extender.placement.victims import Site, requests_of
from extender.state.cluster import State


def is_being_cleared(state: State, hold: Claim, now: int) -> bool:
    """Whether the hold has only to wait for pods that are on their way out."""
    holder = _single_holder(state, hold, now)
    if holder is None:
        return False
    row = state.nodes.rows[hold.grant.shares[0].node]
    site = Site(state, row, rights_of(state, [holder], now), now)
    return bool(site.leaving) and site.victims(dict(holder.requests)) == [] and _fit(state, [holder], row, now)


class Surplus:
    """What the victims of this pass's holds will free beyond their holders' needs."""

    def __init__(self, state: State, now: int) -> None:
        self._state, self._now = state, now
        self._left: dict[str, Counter[str]] = {}
        self._coming: dict[str, list[Pod]] = {}

    def add(self, hold: Claim) -> None:
        state, now = self._state, self._now
        holder = _single_holder(state, hold, now)
        if holder is None:
            return
        node = hold.grant.shares[0].node
        site = Site(state, state.nodes.rows[node], rights_of(state, [holder], now), now)
        victims = site.victims(dict(holder.requests))
        if victims or (victims is not None and site.leaving):
            site.free.update(requests_of(victims))
            self._left[node], self._coming[node] = site.free, [holder]

    def take(self, pod: Pod) -> bool:
        """Count on some of it for this pod, if it fits."""
        state = self._state
        for node, left in self._left.items():
            coming = [*self._coming[node], pod]
            if state.nodes.get(node) is None or any(
                amount > left[name] for name, amount in requests_of(coming).items()
            ):
                continue
            if _fit(state, coming, state.nodes.rows[node], self._now):
                self._coming[node] = coming
                return True
        return False


def _single_holder(state: State, hold: Claim, now: int) -> Pod | None:
    """Of a hold that is due, while it waits for room."""
    if len(hold.pods) != 1 or not hold.is_due(now) or not state.nodes.get(hold.grant.shares[0].node):
        return None
    return None if hold.pods[0] in state.choices else state.stuck.get(hold.pods[0])


def _fit(state: State, pods: list[Pod], row: int, now: int) -> bool:
    """Whether the last of the pods may use the node, and all fit there beside its bookings for as long as it runs."""
    pod, only = pods[-1], state.nodes.mask([row])
    if not judge_apart_from_room(ask_for(state, pod, now), only).feasible[row]:
        return False
    view = View(state.claims.by_kind[Kind.HOLD], max(each.priority for each in pods), evicts_overdue=True)
    room = Timeline(state, np.array([row]), now, view).room(now, after(now, state.loads.run_time(pod)))[:, 0]
    return all(amount <= room[state.nodes.resources.get(name, 0)] for name, amount in requests_of(pods).items())
