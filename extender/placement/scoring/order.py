"""A policy's `order` keys. Each gives a number for each node, and the lowest is best."""

import zlib
from collections.abc import Callable

import numpy as np

from extender.model.policy import OrderKey
from extender.model.resources import CPU, DISK, MEMORY
from extender.placement.framework import Ask
from extender.placement.scoring.fragmentation import stranding
from extender.state.arrays import Floats, Ints, Rows

Key = Callable[[Ask, Rows], Floats | Ints]


def bin_pack_score(ask: Ask, rows: Rows) -> Floats:
    """Nomad's score for a node once the pod is on it: 18 when full, 0 when empty."""
    score = np.full(len(rows), 20.0)
    requests = dict(ask.pod.requests)
    for name in (CPU, MEMORY):
        total = ask.nodes.allocatable[ask.nodes.resources[name]][rows]
        score -= 10 ** ((_free(ask, rows, name) - requests.get(name, 0)) / np.maximum(total, 1))
    return np.minimum(np.maximum(score, 0), 18)


def generator(ask: Ask, purpose: str) -> np.random.Generator:
    """Randomness seeded by the pod, so that asking twice gives one answer."""
    return np.random.default_rng(zlib.crc32(f"{purpose}/{ask.pod.uid}".encode()))


def _free(ask: Ask, rows: Rows, resource: str) -> Ints:
    place = ask.nodes.resources.get(resource, 0)
    free: Ints = ask.nodes.allocatable[place][rows] - ask.nodes.used[place][rows]
    return free


def _revocable(ask: Ask, rows: Rows) -> Floats:
    resource = ask.rules.revocable_resource
    has_some = ask.nodes.allocatable[ask.nodes.resources.get(resource, 0)][rows] > 0
    return np.where(has_some, _free(ask, rows, resource), np.inf)


KEYS: dict[OrderKey, Key] = {
    OrderKey.CPU: lambda ask, rows: _free(ask, rows, CPU),
    OrderKey.MEMORY: lambda ask, rows: _free(ask, rows, MEMORY),
    OrderKey.DISK: lambda ask, rows: _free(ask, rows, DISK),
    OrderKey.REVOCABLE_CPU: _revocable,
    OrderKey.BIN_PACK: lambda ask, rows: -bin_pack_score(ask, rows),
    OrderKey.SPREAD: bin_pack_score,
    OrderKey.FRAGMENTATION: stranding,
    OrderKey.RANDOM: lambda ask, rows: generator(ask, "order").random(len(ask.nodes))[rows],
}
