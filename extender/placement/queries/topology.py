"""Levels of topology: which nodes share a domain, and which members must."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from extender.model.gang import Level
from extender.model.pod import Pod
from extender.placement.queries.caches import StateCache, on_nodes
from extender.placement.queries.policy import rules_of
from extender.state.arrays import Ints
from extender.state.cluster import State

Place = tuple[str, int]
"""A member's series, and its index there."""

Slice = tuple[str, int]
"""The members that share a value at one level."""

_CODES: StateCache[tuple[str, ...], Ints] = StateCache(64, on_nodes)
_UNINDEXED = "by name"
_NUMBER = re.compile(r"-([0-9]{1,9})$")


def cluster_levels(state: State) -> tuple[Level, ...]:
    """The default policy's `topology`, which holds under every policy."""
    return rules_of(state).topology


def levels_of(state: State, members: Sequence[Pod]) -> tuple[Level, ...]:
    """What a gang states, or else the cluster's default."""
    stated = next(filter(None, (pod.annotations.gang_topology for pod in members)), None)
    return stated or (cluster_levels(state) if members[0].gang else ())


def domains_at(state: State, levels: Sequence[Level], depth: int) -> Ints:
    """A code for each node, or 0 if it lacks the label. Rack names repeat, so the levels above are a part of it."""

    def codes() -> Ints:
        column = state.nodes.domains(levels[depth].label)
        if not depth:
            return column.codes.copy()
        paths = (domains_at(state, levels, depth - 1) * len(column.values) + column.codes) * (column.codes != 0)
        return np.unique(np.append(paths, 0), return_inverse=True)[1][:-1]

    return _CODES.get(state, tuple(level.label for level in levels[: depth + 1]), codes)


def places_of(members: Sequence[Pod]) -> dict[str, Place]:
    """By UID. A pod shares its place only with those that it replaces."""
    distinct = {pod.lineage: pod for pod in members}.values()
    indexed = [pod for pod in distinct if pod.index.isdecimal()]
    stated = _by_index(indexed) | _by_name([pod for pod in distinct if not pod.index.isdecimal()])
    places: dict[str, Place] = {}
    last, shift = None, 0
    # A master and its first worker both have index 0. The later name moves up, and so does the rest of the series.
    for (series, index), lineage in sorted((place, lineage) for lineage, place in stated.items()):
        shift = shift + (last[1] == index) if last and last[0] == series else 0
        last = series, index
        places[lineage] = series, index + shift
    return {pod.uid: places[pod.lineage] for pod in members}


def slice_of(place: Place, levels: Sequence[Level], depth: int) -> Slice:
    """A level with no size has the slices of the level above."""
    size = next((level.size for level in reversed(levels[: depth + 1]) if level.size), 0)
    return (place[0], place[1] // size) if size else ("", 0)


def _by_index(pods: Sequence[Pod]) -> dict[str, Place]:
    """By lineage. Where controllers repeat indexes, as in a JobSet, those that differ in a final number run on."""
    owners = [pod.name if _is_leader(pod) else pod.controller_name for pod in pods]
    indexes = [int(pod.index) for pod in pods]
    if len(set(zip(owners, indexes, strict=True))) == len(set(indexes)):
        return {pod.lineage: ("", index) for pod, index in zip(pods, indexes, strict=True)}
    families = {owner: _NUMBER.sub("", owner) for owner in set(owners)}
    widths: defaultdict[str, int] = defaultdict(int)
    for owner, index in zip(owners, indexes, strict=True):
        widths[families[owner]] = max(widths[families[owner]], index + 1)
    firsts = {owner: _number(owner) * widths[family] for owner, family in families.items()}
    return {
        pod.lineage: (families[owner], firsts[owner] + index)
        for pod, owner, index in zip(pods, owners, indexes, strict=True)
    }


def _is_leader(pod: Pod) -> bool:
    """Of a LeaderWorkerSet's later group: its name has the group's number, and is that of its workers' StatefulSet."""
    return pod.controller_kind == "StatefulSet" and pod.index == "0" and _number(pod.name) > 0


def _by_name(pods: Sequence[Pod]) -> dict[str, Place]:
    """By lineage. Final numbers serve as indexes, since they stay the same while a member is missing."""
    if not all(_NUMBER.search(pod.name) for pod in pods):
        return {lineage: (_UNINDEXED, index) for index, lineage in enumerate(sorted(pod.lineage for pod in pods))}
    numbers = {pod.lineage: _number(pod.name) for pod in pods}
    size = max((pod.gang.size for pod in pods if pod.gang), default=0)
    # Numbers that stay below the gang's size count from 0, even while the first is missing.
    first = 0 if max(numbers.values(), default=0) < size else min(numbers.values(), default=0)
    return {lineage: (_UNINDEXED, number - first) for lineage, number in numbers.items()}


def _number(name: str) -> int:
    return int(found[1]) if (found := _NUMBER.search(name)) else 0
