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

Slice = tuple[str, int]
"""The members that share a value at one level."""

_CODES: StateCache[tuple[str, ...], Ints] = StateCache(64, on_nodes)
_NUMBER = re.compile(r"-([0-9]{1,9})$")


def levels_of(state: State, members: Sequence[Pod]) -> tuple[Level, ...]:
    """What a gang states, or else its policy's default."""
    stated = next(filter(None, (pod.annotations.gang_topology for pod in members)), None)
    return stated or (rules_of(state, members[0].annotations.policy).topology if members[0].gang else ())


def domains_at(state: State, levels: Sequence[Level], depth: int) -> Ints:
    """A code for each node, or 0 if it lacks the label. Rack names repeat, so the levels above are a part of it."""

    def codes() -> Ints:
        column = state.nodes.domains(levels[depth].label)
        if not depth:
            return column.codes.copy()
        paths = (domains_at(state, levels, depth - 1) * len(column.values) + column.codes) * (column.codes != 0)
        return np.unique(np.append(paths, 0), return_inverse=True)[1][:-1]

    return _CODES.get(state, tuple(level.label for level in levels[: depth + 1]), codes)


def places_of(members: Sequence[Pod]) -> dict[str, tuple[str, int]]:
    """By UID: each member's series and its index there.

    Where indexes repeat, as between a JobSet's Jobs, those of controllers that differ only in a final number run on.
    """
    indexed = [pod for pod in members if pod.index.isdecimal() and len(pod.index) < 10]
    places = {pod.uid: ("", int(pod.index)) for pod in indexed}
    if len({(pod.controller_name, pod.index) for pod in indexed}) > len({pod.index for pod in indexed}):
        widths: defaultdict[str, int] = defaultdict(int)
        for pod in indexed:
            widths[pod.job_family] = max(widths[pod.job_family], int(pod.index) + 1)
        for pod in indexed:
            places[pod.uid] = pod.job_family, _number(pod.controller_name) * widths[pod.job_family] + int(pod.index)
    others = sorted((pod for pod in members if pod.uid not in places), key=lambda pod: (_number(pod.name), pod.name))
    return places | {pod.uid: ("by name", number) for number, pod in enumerate(others)}


def slice_of(place: tuple[str, int], levels: Sequence[Level], depth: int) -> Slice:
    """A level with no size has the slices of the level above."""
    size = next((level.size for level in reversed(levels[: depth + 1]) if level.size), 0)
    return (place[0], place[1] // size) if size else ("", 0)


def _number(name: str) -> int:
    return int(found[1]) if (found := _NUMBER.search(name)) else 0
