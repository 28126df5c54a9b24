"""The filters for gang members."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from extender.model.gang import Level
from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.caches import WorkloadCache
from extender.placement.queries.gang_waits import why_it_waits
from extender.placement.queries.gangs import (
    gang_status,
    is_complete,
    planned_node,
    starts_singly,
)
from extender.placement.queries.topology import Place, domains_at, levels_of, places_of, slice_of
from extender.state.arrays import Ints, Mask, Rows

_PLACES: WorkloadCache[dict[str, Place]] = WorkloadCache()
_NOT_PLANNED = Reason(Cause.GANG, "node(s) were not the one planned for this member of its gang")


class OwnSlice(NamedTuple):
    """A late member's slice at one level."""

    level: Level
    domains: Ints
    rows: Rows
    """Where its other members are."""
    unplaced: int
    """How many have no node yet, the pod included."""


def refuse_outside_the_plan(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """A member goes only where its gang's plan puts it, and only while the gang is complete."""
    state, pod = context.state, context.pod
    if not pod.gang or starts_singly(state, pod):
        return
    gang, node = gang_status(state, pod.gang.key), planned_node(state, pod)
    if gang and node and is_complete(state, gang):
        yield Refusal(_NOT_PLANNED, ~context.nodes.mask(context.nodes.find([node])))
    else:
        yield Refusal(why_it_waits(state, gang, pod, context.now), context.nodes.present)


def refuse_apart_from_the_gang(context: PodContext, _: Mask) -> Iterator[Refusal]:
    """A late member or a replacement keeps the topology of those that are running."""
    pod, gang = context.pod, gang_status(context.state, context.pod.gang.key) if context.pod.gang else None
    if gang is None or not gang.running:
        return
    for level, outside in outside_the_gangs_domains(context):
        if level.hard:
            yield Refusal(Reason(Cause.GANG, f"node(s) were outside the {level.label} of the pod's gang"), outside)
    if pod.annotations.same_node and (
        peers := [each.node for each in gang.running if each.annotations.same_node == pod.annotations.same_node]
    ):
        text = "node(s) didn't run the members with the same berth.dev/same-node"
        yield Refusal(Reason(Cause.GANG, text), ~context.nodes.mask(context.nodes.find(peers)))


def outside_the_gangs_domains(context: PodContext) -> Iterator[tuple[Level, Mask]]:
    """For each level, the nodes that are apart from the placed members of the pod's slice."""
    for part in own_slices(context):
        outside = part.domains == 0
        if len(part.rows):
            outside |= ~np.isin(part.domains, part.domains[part.rows])
        yield part.level, outside


def own_slices(context: PodContext) -> Iterator[OwnSlice]:
    """One for each level, if some of the pod's gang run."""
    state, pod = context.state, context.pod
    gang = gang_status(state, pod.gang.key) if pod.gang else None
    if gang is None or not gang.running or not (levels := levels_of(state, [pod])):
        return
    places = _PLACES.get(state, gang.key, gang, lambda: places_of(gang.bound + gang.waiting))
    own = places.get(pod.uid) or places_of((*gang.bound, *gang.waiting, pod))[pod.uid]
    # Replacements come in a burst, so one must follow another that is only assumed. A plan sees to that by itself.
    peers = [each for each in gang.running + (gang.waiting if starts_singly(state, pod) else ()) if each.uid != pod.uid]
    for depth, level in enumerate(levels):
        if level.size:
            part = slice_of(own, levels, depth)
            peers = [each for each in peers if slice_of(places[each.uid], levels, depth) == part]
        rows = [row for each in peers if (row := state.node_pods.row_of(each.uid)) is not None]
        unplaced = 1 + sum(not each.node and state.node_pods.row_of(each.uid) is None for each in peers)
        yield OwnSlice(level, domains_at(state, levels, depth), np.array(rows, dtype=np.int64), unplaced)
