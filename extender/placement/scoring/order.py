"""A policy's `order` keys. Each gives a number for each node, and the lowest is best."""

import zlib
from collections.abc import Callable

import numpy as np

from extender.model.policy import OrderKey
from extender.model.resources import CPU, DISK, MEMORY
from extender.placement.framework import PodContext
from extender.placement.scoring.fragmentation import stranding
from extender.state.arrays import Floats, Ints, Rows

Key = Callable[[PodContext, Rows], Floats | Ints]


def bin_pack_score(context: PodContext, rows: Rows) -> Floats:
    """Nomad's score for a node once the pod is on it: 18 when full, 0 when empty."""
    score = np.full(len(rows), 20.0)
    requests = dict(context.pod.requests)
    for name in (CPU, MEMORY):
        total = context.nodes.allocatable[context.nodes.resources[name]][rows]
        score -= 10 ** ((_free(context, rows, name) - requests.get(name, 0)) / np.maximum(total, 1))
    return np.minimum(np.maximum(score, 0), 18)


def generator(context: PodContext, purpose: str) -> np.random.Generator:
    """Randomness seeded by the pod, so that asking twice gives one answer."""
    return np.random.default_rng(zlib.crc32(f"{purpose}/{context.pod.uid}".encode()))


def _free(context: PodContext, rows: Rows, resource: str) -> Ints:
    resource_row = context.nodes.resources.get(resource, 0)
    free: Ints = context.nodes.allocatable[resource_row][rows] - context.nodes.used[resource_row][rows]
    return free


def _revocable(context: PodContext, rows: Rows) -> Floats:
    resource = context.rules.revocable_resource
    has_some = context.nodes.allocatable[context.nodes.resources.get(resource, 0)][rows] > 0
    return np.where(has_some, _free(context, rows, resource), np.inf)


KEYS: dict[OrderKey, Key] = {
    OrderKey.CPU: lambda context, rows: _free(context, rows, CPU),
    OrderKey.MEMORY: lambda context, rows: _free(context, rows, MEMORY),
    OrderKey.DISK: lambda context, rows: _free(context, rows, DISK),
    OrderKey.REVOCABLE_CPU: _revocable,
    OrderKey.BIN_PACK: lambda context, rows: -bin_pack_score(context, rows),
    OrderKey.SPREAD: bin_pack_score,
    OrderKey.FRAGMENTATION: stranding,
    OrderKey.RANDOM: lambda context, rows: generator(context, "order").random(len(context.nodes))[rows],
}
