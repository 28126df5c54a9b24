"""A single pod's hold while its victims exit: it stays where it is, and what it will not need goes to others."""

from dataclasses import dataclass

import numpy as np

from extender.model.pod import Pod
from extender.model.reservation import Reservation
from extender.model.times import after
from extender.placement.eviction.reclaim import HeldRoom
from extender.placement.eviction.victims import Site, requests_of
from extender.placement.filters.pod_conflicts import cannot_share_a_node
from extender.placement.filters.pod_rules import refuse_by_pod_rules
from extender.placement.framework import pod_context
from extender.placement.queries.visibility import Rights, for_hold, rights_of
from extender.placement.stack import filter_ignoring_capacity
from extender.placement.timeline.timeline import Timeline
from extender.state.cluster import State


def is_being_cleared(state: State, hold: Reservation, now: int) -> bool:
    """Whether the hold has only to wait for pods that are on their way out."""
    holder = _single_holder(state, hold, now)
    if holder is None:
        return False
    row = state.nodes.rows[hold.status.assignments[0].node]
    site = Site(state, row, rights_of(state, [holder], now), now)
    return bool(site.leaving) and site.victims(dict(holder.requests)) == [] and _fit(state, [holder], row, now)


@dataclass
class _Clearing:
    hold: str
    coming: list[Pod]
    """The holder first."""
    victims: list[Pod]


class Surplus:
    """What the victims of this pass's holds will free beyond their holders' needs."""

    def __init__(self, state: State, now: int) -> None:
        self._state, self._now = state, now
        self._clearings: dict[str, _Clearing] = {}
        self.held_room = HeldRoom({}, set())
        self.takers: set[str] = set()

    def add(self, hold: Reservation) -> None:
        if len(hold.pods) == 1:
            self.held_room.counted.update(hold.pods)
        if holder := _single_holder(self._state, hold, self._now):
            node = hold.status.assignments[0].node
            site = self._site(node, [holder])
            victims = site.victims(dict(holder.requests))
            if victims or (victims is not None and site.leaving):
                self._clearings[node] = _Clearing(hold.key, [holder], victims)

    def take(self, pod: Pod) -> bool:
        """Count on some of it for this pod, if it fits."""
        state = self._state
        for node, clearing in self._clearings.items():
            coming = [*clearing.coming, pod]
            victims = self._victims(node, clearing, coming) if state.nodes.get(node) else None
            if victims is not None and _fit(state, coming, state.nodes.rows[node], self._now):
                if victims != clearing.victims:
                    self.held_room.sharers[clearing.hold] = coming[1:]
                clearing.coming, clearing.victims = coming, victims
                self.held_room.counted.add(pod.uid)
                self.takers.add(pod.uid)
                return True
        return False

    def _victims(self, node: str, clearing: _Clearing, coming: list[Pod]) -> list[Pod] | None:
        """The present victims if they free enough for all of these pods, or else as few others."""
        site, asked, freed = self._site(node, coming), requests_of(coming), requests_of(clearing.victims)
        if all(amount <= site.free[name] + freed[name] for name, amount in asked.items()):
            return clearing.victims
        others = site.victims(asked) if clearing.victims else None
        return others if others and site.harm(others) <= site.harm(clearing.victims) else None

    def _site(self, node: str, pods: list[Pod]) -> Site:
        return Site(self._state, self._state.nodes.rows[node], rights_of(self._state, pods, self._now), self._now)


def _single_holder(state: State, hold: Reservation, now: int) -> Pod | None:
    """Of a hold that is due, while it waits for room."""
    if len(hold.pods) != 1 or not hold.has_begun(now) or not state.nodes.get(hold.status.assignments[0].node):
        return None
    return None if hold.pods[0] in state.assumed else state.unschedulable.get(hold.pods[0])


def _fit(state: State, pods: list[Pod], row: int, now: int) -> bool:
    """Whether the last of the pods may use the node, and all fit there beside its bookings for as long as it runs."""
    pod, only = pods[-1], state.nodes.mask([row])
    context = pod_context(state, pod, now)
    verdict = filter_ignoring_capacity(context, only)
    if len(pods) > 1:
        verdict = verdict.after_filters(context, [refuse_by_pod_rules])
    if not verdict.feasible[row] or any(cannot_share_a_node(state, pod, other) for other in pods[:-1]):
        return False
    assumptions = for_hold(state, Rights(max(each.priority for each in pods)))
    room = Timeline(state, np.array([row]), now, assumptions).room(now, after(now, state.run_time(pod)))[:, 0]
    return all(amount <= room[state.nodes.resources.get(name, 0)] for name, amount in requests_of(pods).items())
