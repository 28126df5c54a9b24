"""Sorting a workload's members into sets of identical chunks."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from extender.model.gang import MAX_SHAPES
from extender.model.pod import Pod
from extender.model.pod_rules import Term
from extender.placement.filters.node import volume_affinities
from extender.placement.queries.caches import WorkloadCache, on_records
from extender.placement.queries.gangs import gang_status
from extender.placement.queries.pod_rules import as_rules_see, covers
from extender.placement.queries.topology import levels_of, places_of, slice_of
from extender.placement.queries.volumes import volume_problem
from extender.placement.queries.workload import Workload
from extender.state.cluster import State

Chunk = list[Pod]
"""Members that share a node."""

_CHUNK_SETS: WorkloadCache[list[list[Chunk]]] = WorkloadCache()


def chunk_sets_of(state: State, workload: Workload) -> list[list[Chunk]]:
    if len(workload.members) == 1:
        return [[[workload.first]]]
    foreign = tuple(term for term in state.node_pods.anti_affinity if covers(state, term, workload.first.namespace))
    inputs = workload, on_records(state), foreign
    return _CHUNK_SETS.get(state, workload.key, inputs, lambda: _chunk_sets(state, workload, foreign))


def has_too_many_shapes(state: State, workload: Workload) -> bool:
    sets = chunk_sets_of(state, workload)
    return max(len(sets), len({pod.requests for chunks in sets for pod in chunks[0]})) > MAX_SHAPES


def gang_places(state: State, workload: Workload) -> dict[str, tuple[str, int]]:
    gang = gang_status(state, workload.gang)
    return places_of(workload.members + (gang.bound if gang else ()))


def _chunk_sets(state: State, workload: Workload, foreign: Sequence[Term]) -> list[list[Chunk]]:
    members = workload.members
    if len({pod.rules for pod in members}) > MAX_SHAPES:
        return [[[pod]] for pod in members]
    seen, pinned = as_rules_see(state, members, foreign), _pinned_slices(state, workload)

    def shape(pod: Pod) -> Hashable:
        annotations = replace(pod.annotations, same_node="") if pod.annotations.same_node else pod.annotations
        volumes = (volume_affinities(state, pod), bool(volume_problem(state, pod))) if pod.volume_claims else ()
        needs = pod.requests, pod.node_requirements, pod.ports, pod.devices
        return needs, annotations, volumes, seen[pod.uid], pinned.get(pod.uid)

    chunks: defaultdict[tuple[str, str], Chunk] = defaultdict(list)
    for pod in members:
        chunks[pod.annotations.same_node, "" if pod.annotations.same_node else pod.uid].append(pod)
    sets: defaultdict[Hashable, list[Chunk]] = defaultdict(list)
    for chunk in chunks.values():
        sets[tuple(map(shape, chunk))].append(chunk)
    return list(sets.values())


def _pinned_slices(state: State, workload: Workload) -> dict[str, Hashable]:
    """Members that must join running ones differ by their slices."""
    gang, levels = gang_status(state, workload.gang), levels_of(state, workload.members)
    if not gang or not gang.running or not levels:
        return {}
    return {uid: slice_of(place, levels, len(levels) - 1) for uid, place in gang_places(state, workload).items()}
