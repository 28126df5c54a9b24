"""Other tools' marks in a pass: the room that a PodGroup asks for, and telling pods what is not honoured."""

from collections.abc import Iterator

import numpy as np

from extender.model.actions import Action, Pause, PostEventOnce
from extender.model.events import MarksTold
from extender.model.gang import MAX_SHAPES
from extender.model.resources import format_resources
from extender.placement.filters.static import static_filters
from extender.placement.framework import pod_context
from extender.placement.queries.workload import Workload
from extender.placement.steps import Steps
from extender.state.cluster import State


def announce_unhonoured_marks(state: State) -> Iterator[Action]:
    for uid in list(state.inheritance.untold):
        yield MarksTold(uid)
        if (pod := state.pods.get(uid)) and (notes := state.inheritance.unhonoured(pod)):
            yield PostEventOnce(pod, "MarkNotHonoured", " ".join(notes))


def with_their_least_room(
    state: State, workloads: list[Workload], notes: dict[str, str], now: int
) -> Steps[list[Workload]]:
    """The rest get a note and stay out of the queue, where they would hold and evict for too little."""
    served = []
    for workload in workloads:
        if workload.gang and (note := (yield from lack_of_least_room(state, workload, now))):
            notes[workload.first.uid] = note
        else:
            served.append(workload)
    return served


def lack_of_least_room(state: State, workload: Workload, now: int) -> Steps[str]:
    """Why a gang waits for its PodGroup's `minResources`, if it does. That also counts pods that are yet to be made."""
    group, own = state.records.pod_group_of(workload.first), dict(workload.requests)
    if group is None or all(amount <= own.get(name, 0) for name, amount in group.least_room):
        return ""
    shapes = list({(pod.node_requirements, pod.annotations): pod for pod in workload.members}.values())[:MAX_SHAPES]
    for pod in shapes:
        static_filters(pod_context(state, pod, now))  # fills its cache, so that the nodes cannot change below
        yield Pause()
    nodes = state.nodes
    suited = np.logical_or.reduce([static_filters(pod_context(state, pod, now)).feasible for pod in shapes])
    free = np.maximum(nodes.all_free(), 0)
    offered = nodes.totals((free + nodes.used) * suited)
    if any(not offered.get(name) for name, _ in group.least_room):
        suited = nodes.present  # the pods to come are meant for other nodes, as GPU executors are
    room = nodes.totals(free * suited)
    if all(amount <= room.get(name, 0) for name, amount in group.least_room):
        return ""
    asked = ", ".join(f"{name}={amount}" for name, amount in format_resources(group.least_room).items())
    return f"Its PodGroup's minResources ({asked}) are more than is free on the nodes that suit it."
