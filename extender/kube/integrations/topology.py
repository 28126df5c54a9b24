"""Kueue's and KAI's annotations for the levels of a gang's topology."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from extender.model.constraints import parse_label_key
from extender.model.errors import InputError, within
from extender.model.gang import Level, checked_levels, parse_size
from extender.model.selectors import HOSTNAME

_KUEUE = "kueue.x-k8s.io/podset-"
_KAI = "kai.scheduler/"
_SLICE = _KUEUE + "slice-required-topology"
_SLICE_SIZE = _KUEUE + "slice-size"
_KUEUE_LEVELS = {_KUEUE + "required-topology": True, _KUEUE + "preferred-topology": False, _SLICE: True}
_KAI_LEVELS = {_KAI + "topology-required-placement": True, _KAI + "topology-preferred-placement": False}
"""Outermost first, each with whether it is hard."""
_UNREAD = (
    _SLICE + "-constraints",
    _KAI + "segment-topology-required-placement",
    _KAI + "segment-topology-preferred-placement",
)
_KEYS = frozenset([*_KUEUE_LEVELS, *_KAI_LEVELS, *_UNREAD])


class Topology(NamedTuple):
    levels: tuple[Level, ...] = ()
    unhonoured: tuple[str, ...] = ()


NO_TOPOLOGY = Topology()


def states_topology(annotations: Mapping[str, str]) -> bool:
    return not _KEYS.isdisjoint(annotations)


def read_topology(annotations: Mapping[str, str], selected: Collection[str] = ()) -> Topology:
    """`selected` are the labels in the pod's node selector."""
    unread = tuple(
        f"Berth does not read the annotation {key!r}; write the level in berth.dev/gang-topology."
        for key in _UNREAD
        if key in annotations
    )
    try:
        levels = _levels(annotations, _KUEUE_LEVELS)
        # Kueue places each pod set by itself and pins its pods. One domain for the whole gang could contradict that.
        if levels and (HOSTNAME in selected or all(level.label in selected for level in levels)):
            return NO_TOPOLOGY
        return Topology(levels or _levels(annotations, _KAI_LEVELS), unread)
    except InputError as error:
        return Topology((), (f"Berth ignores the topology that is asked for: {error}.", *unread))


def _levels(annotations: Mapping[str, str], keys: Mapping[str, bool]) -> tuple[Level, ...]:
    levels: dict[str, Level] = {}
    for key in filter(annotations.__contains__, keys):
        with within(f"annotation {key!r}"):
            label = parse_label_key(annotations[key].strip())
        level = Level(label, keys[key], _slice_size(annotations) if key == _SLICE else 0)
        if label not in levels or not levels[label].hard:
            levels[label] = level
    return checked_levels(list(levels.values()))


def _slice_size(annotations: Mapping[str, str]) -> int:
    if _SLICE_SIZE not in annotations:
        raise InputError(f"annotation {_SLICE!r} needs {_SLICE_SIZE!r}")
    with within(f"annotation {_SLICE_SIZE!r}"):
        return parse_size(annotations[_SLICE_SIZE])
