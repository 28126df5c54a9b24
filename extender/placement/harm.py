"""Spreading identical chunks over nodes so that the fewest pods are evicted."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.placement.mapping import Chunks
from extender.placement.slices import Sliced, map_in_slices
from extender.placement.victims import Site
from extender.state.arrays import Ints
from extender.state.cluster import State
from extender.state.loads import Step

_NODES_AT_ONCE = 10
_IMPOSSIBLE = 1 << 60
_PER_PRIORITY = 1 << 16
_FOR_A_GANG = 1 << 32


def harms_on(state: State, site: Site, chunks: Chunks, seats: int) -> tuple[int, ...]:
    """The harm of putting 1, 2, ... `seats` chunks on a node. It stops short where no victims would do."""
    demand = zip(state.nodes.resources, chunks.demand[:, 0].tolist(), strict=True)
    asked = {name: amount for name, amount in demand if amount}
    harms = []
    for count in range(1, seats + 1):
        victims = site.victims({name: amount * count for name, amount in asked.items()})
        if victims is None:
            break
        harms.append(len(victims) + _preemption_harm(state, [pod for pod in victims if site.step_of(pod) is Step.ENDS]))
    return tuple(harms)


def _preemption_harm(state: State, preempted: list[Pod]) -> int:
    """Breaking a gang outweighs any priority, and a higher priority any number of victims."""
    if not preempted:
        return 0
    highest = max(pod.priority for pod in preempted)
    rank = sum(priority <= highest for priority in state.residents.priorities)
    return rank * _PER_PRIORITY + any(pod.gang for pod in preempted) * _FOR_A_GANG


class Harms:
    """For one set of chunks: what each of its nodes would cost."""

    def __init__(self, size: int, by_row: dict[int, tuple[int, ...]]) -> None:
        self._by_row = by_row
        self.seats: Ints = np.zeros(size, dtype=np.int64)
        """How many each node takes, once its victims have gone."""
        self.per_seat = np.full(size, np.inf)
        """At its best."""
        for row, harms in by_row.items():
            self.seats[row] = len(harms)
            self.per_seat[row] = min((harm / count for count, harm in enumerate(harms, start=1)), default=np.inf)

    @classmethod
    def read(cls, state: State, chunks: Chunks, room: Ints, site: Callable[[int], Site]) -> Sliced["Harms"]:
        """`chunks.nodes` must be best first, since that breaks ties."""
        seats = {
            row: count
            for row, count in zip(chunks.nodes.tolist(), chunks.capacity(room).tolist(), strict=True)
            if count
        }
        rows = list(seats)
        harms = yield from map_in_slices(
            lambda row: harms_on(state, site(row), chunks, seats[row]), rows, _NODES_AT_ONCE
        )
        return cls(len(state.nodes), dict(zip(rows, harms, strict=True)))

    def least(self, count: int) -> Sliced[Ints]:
        """How many to put on each node, for the least harm in all. It is a knapsack, solved node by node."""
        least = np.full(count + 1, _IMPOSSIBLE)
        least[0] = 0
        picks = []
        alike: Counter[tuple[int, ...]] = Counter()
        for row, harms in self._by_row.items():
            alike[harms] += 1
            if not harms or alike[harms] > count:
                continue
            options = np.full((len(harms) + 1, count + 1), _IMPOSSIBLE)
            for taken, harm in enumerate((0, *harms)):
                options[taken, taken:] = least[: count + 1 - taken] + harm
            least = options.min(axis=0).clip(max=_IMPOSSIBLE)
            picks.append((row, options.argmin(axis=0).astype(np.int16)))
            if len(picks) % _NODES_AT_ONCE == 0:
                yield Pause()
        spread = np.zeros_like(self.seats)
        for row, pick in reversed(picks):
            spread[row] = pick[count]
            count -= int(spread[row])
        return spread
