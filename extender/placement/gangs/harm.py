"""Spreading identical chunks over nodes so that the fewest pods are evicted."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.model.records import DisruptionBudget
from extender.model.selectors import HOSTNAME
from extender.placement.eviction.budgets import within_budgets
from extender.placement.eviction.victims import Site
from extender.placement.fit.solver import PodSet
from extender.placement.queries.pod_rules import RuleCounts
from extender.placement.steps import Steps
from extender.state.arrays import Ints, Scores
from extender.state.cluster import State
from extender.state.pod_ends import Step

_NODES_AT_ONCE = 10
_IMPOSSIBLE = 1 << 60
_PER_PRIORITY = 1 << 22
_FOR_A_GANG = 1 << 40


def _preemption_harm(state: State, preempted: list[Pod]) -> int:
    """Breaking a gang outweighs any priority, and a higher priority any number of victims."""
    if not preempted:
        return 0
    highest = max(pod.priority for pod in preempted)
    rank = sum(priority <= highest for priority in state.node_pods.priorities)
    return rank * _PER_PRIORITY + any(pod.gang for pod in preempted) * _FOR_A_GANG


class Harms:
    """For one pod set: what each of its nodes would cost."""

    def __init__(self, state: State, pod_set: PodSet) -> None:
        """`pod_set.nodes` must be best first, since that breaks ties and rations the disruption budgets."""
        self._state, self._pod_set = state, pod_set
        demand = zip(state.nodes.resources, pod_set.demand[:, 0].tolist(), strict=True)
        self._asked = {name: amount for name, amount in demand if amount}
        self._by_row: dict[int, tuple[int, ...]] = {}
        """The harm of putting 1, 2, ... chunks on a node."""
        self._spent: Counter[DisruptionBudget] = Counter()
        self.capacity: Ints = np.zeros(len(state.nodes), dtype=np.int64)
        """How many each node takes, once its victims have gone."""
        self.per_chunk = np.full(len(state.nodes), np.inf)
        """At its best."""
        self.wished_gone: list[Pod] = []
        """All who would go if every node were filled, and there were no budgets."""

    def read(self, free: Ints, site: Callable[[int], Site]) -> Steps[None]:
        capacity = zip(self._pod_set.nodes.tolist(), self._pod_set.capacity(free).tolist(), strict=True)
        for number, (row, most) in enumerate(each for each in capacity if each[1]):
            if number % _NODES_AT_ONCE == 0:
                yield Pause()
            harms = self._by_row[row] = self._on(site(row), most)
            self.capacity[row] = len(harms)
            self.per_chunk[row] = min((harm / count for count, harm in enumerate(harms, start=1)), default=np.inf)

    def _on(self, site: Site, most: int) -> tuple[int, ...]:
        harms, last = [], list[Pod]()
        for count in range(1, most + 1):
            asked = {name: amount * count for name, amount in self._asked.items()}
            victims = site.victims(asked, self._spent)
            if victims is None:
                self.wished_gone += [pod for pod in site.victims(asked, despite_budgets=True) or () if pod not in last]
                break
            preempted = [pod for pod in victims if site.step_of(pod) is Step.ENDS]
            harms.append(site.harm(victims) + _preemption_harm(self._state, preempted))
            last = victims
        self.wished_gone += within_budgets(self._state, last, self._spent)
        return tuple(harms)

    def least(self, count: int) -> Steps[Ints]:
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
        spread = np.zeros_like(self.capacity)
        for row, pick in reversed(picks):
            spread[row] = pick[count]
            count -= int(spread[row])
        return spread

    def keys_under(self, counts: RuleCounts) -> list[Scores]:
        """With the victims of a rule. A domain is cleared once for all of its nodes, so they lie together."""
        rows = np.arange(len(self.capacity))
        domains = [each.codes * (each.at(rows) > 0) for key, each in counts.barring.items() if key != HOSTNAME]
        return [*domains, self.per_chunk + counts.in_the_way(rows)]

    def differ_under(self, counts: RuleCounts) -> bool:
        """Whether a rule's victims depend on the nodes that are chosen, so that `least` no longer holds."""
        return bool(counts.barring) or len(np.unique(counts.in_the_way(np.flatnonzero(self.capacity)))) > 1
