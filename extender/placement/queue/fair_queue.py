"""The waiting workloads in the order of service, which changes as each is served."""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial

from extender.placement.queries.order import SortKey, holds_owed, seniority
from extender.placement.queries.standings import Standings, Urgency
from extender.placement.queries.workload import Workload
from extender.placement.steps import AT_ONCE, Steps, sort_in_steps
from extender.state.cluster import State


class _Line:
    """One team's workloads, in the order for plain work and by age."""

    def __init__(self, plain: list[Workload], by_age: list[Workload]) -> None:
        self._orders = deque(plain), deque(by_age)
        self._taken: set[str] = set()

    def heads(self) -> list[Workload]:
        for order in self._orders:
            while order and order[0].key in self._taken:
                order.popleft()
        return [order[0] for order in self._orders if order]

    def take(self, workload: Workload) -> None:
        self._taken.add(workload.key)


def in_fair_order(
    state: State,
    workloads: list[Workload],
    ranks: Standings,
    within_a_team: Callable[[Workload], SortKey],
    is_served: Callable[[str], bool] = lambda _: False,
) -> Steps[Iterator[Workload]]:
    """Within a priority, the work of a team that `is_served` comes after every other team's."""
    by_age = yield from sort_in_steps(workloads, partial(seniority, holds_owed(state)), AT_ONCE)
    plain = yield from sort_in_steps(by_age, lambda each: (-each.priority, *within_a_team(each)), AT_ONCE)
    teams: defaultdict[str, tuple[list[Workload], list[Workload]]] = defaultdict(lambda: ([], []))
    for index, order in enumerate((plain, by_age)):
        for workload in order:
            teams[ranks.usage_of(workload.first.namespace)[0].name][index].append(workload)
    return _merged({name: _Line(*orders) for name, orders in teams.items()}, ranks, is_served)


def _merged(lines: dict[str, _Line], ranks: Standings, is_served: Callable[[str], bool]) -> Iterator[Workload]:
    heap: list[tuple[SortKey, str, Workload]] = []

    def key_of(workload: Workload) -> SortKey:
        return ranks.key(workload.first.namespace, workload.priority, workload.members[-1].created)

    def line_up(name: str) -> None:
        if heads := lines[name].heads():
            plain, oldest = heads
            head = plain if key_of(oldest)[1] is Urgency.PLAIN else oldest
            priority, *rest = key_of(head)
            heapq.heappush(heap, ((priority, is_served(name), *rest), name, head))

    for name in lines:
        line_up(name)
    while heap:
        _, name, workload = heapq.heappop(heap)
        lines[name].take(workload)
        yield workload
        line_up(name)
