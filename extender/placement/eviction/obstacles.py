"""The pods that bar others by anti-affinity or spread, wherever in the domain they run."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import chain

import numpy as np

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.placement.eviction.budgets import budgets_allow
from extender.placement.eviction.victims import Site
from extender.placement.fit.rule_search import Move, RuleBoard, RuleSearch
from extender.placement.fit.solver import PodSet, SearchBudget
from extender.placement.queries.pod_rules import RuleCounts, as_rules_see
from extender.placement.queries.visibility import Rights
from extender.placement.steps import AT_ONCE, Steps, map_in_steps, sort_in_steps
from extender.state.arrays import Rows
from extender.state.cluster import State

_NODES_AT_ONCE = 5

OnNode = tuple[Pod, int]


class Obstacles:
    """For some chunks: their rules' counts, and who is in them. Made by `build`."""

    def __init__(self, state: State, counts: list[list[RuleCounts]]) -> None:
        self._state, self._counts = state, counts
        self._everyone = list(chain.from_iterable(counts))

    @classmethod
    def build(cls, state: State, chunks: Sequence[Sequence[Pod]]) -> Steps["Obstacles"]:
        def counted(chunk: Sequence[Pod]) -> list[RuleCounts]:
            return [RuleCounts.now(state, pod) for pod in chunk]

        return cls(state, (yield from map_in_steps(counted, chunks, 1)))

    def board(self, gone: Iterable[OnNode] = ()) -> Steps[RuleBoard]:
        counts, gone = [[each.copy() for each in chunk] for chunk in self._counts], list(gone)
        for each in chain.from_iterable(counts):
            for start in range(0, len(gone), AT_ONCE):
                each.remove(gone[start : start + AT_ONCE])
                yield Pause()
        return RuleBoard(counts)

    def find(
        self, site: Callable[[int], Site], among: Callable[[Site], Iterable[Pod]], near: Rows | None = None
    ) -> Steps[list[OnNode]]:
        """Those that `among` gives for a node and that count against a chunk, in the domains of the `near` rows."""
        crowded = self._state.nodes.mask([])
        for each in self._everyone:
            for count in (*each.barring.values(), *each.spreads):
                wanted = each.counted_on & (count.codes != 0)
                crowded |= wanted if near is None else wanted & np.isin(count.codes, count.codes[near])

        def on(row: int) -> list[OnNode]:
            barring = {pod.uid for pod in self._state.node_pods.on(row) if self._is_against(pod)}
            return [(pod, row) for pod in among(site(row)) if pod.uid in barring] if barring else []

        rows = np.flatnonzero(crowded).tolist()
        return list(chain.from_iterable((yield from map_in_steps(on, rows, _NODES_AT_ONCE))))

    def bars(self, other: OnNode, rows: list[Rows]) -> bool:
        """Whether anti-affinity keeps a chunk off one of its `rows` for as long as this pod stays."""
        pod, row = other
        return any(
            count.codes[row] and count in each.barring.values() and (count.codes[own] == count.codes[row]).any()
            for chunk, own in zip(self._counts, rows, strict=True)
            for each in chunk
            for count in each.counting(pod)
        )

    def _is_against(self, pod: Pod) -> bool:
        return any(count not in each.anchors for each in self._everyone for count in each.counting(pod))


class Arrivals:
    """Pods that have their nodes. Made by `build`."""

    def __init__(self, state: State, groups: list[list[OnNode]], obstacles: Obstacles) -> None:
        self._state, self._groups, self._obstacles = state, groups, obstacles

    @classmethod
    def build(cls, state: State, arriving: Sequence[OnNode]) -> Steps["Arrivals"]:
        seen = as_rules_see(state, [pod for pod, _ in arriving], list(state.node_pods.anti_affinity))
        alike: defaultdict[Hashable, list[OnNode]] = defaultdict(list)
        for pod, row in arriving:
            alike[seen[pod.uid], pod.node_requirements].append((pod, row))
        groups = list(alike.values())
        return cls(state, groups, (yield from Obstacles.build(state, [[group[0][0]] for group in groups])))

    def order(self, gone: Iterable[OnNode] = ()) -> Steps[list[OnNode] | None]:
        """One in which kube-scheduler would accept each, once these have gone."""
        size, board = len(self._state.nodes), (yield from self._obstacles.board(gone))
        pod_sets, pods = [], defaultdict[Move, list[Pod]](list)
        for index, group in enumerate(self._groups):
            planned = np.bincount([row for _, row in group], minlength=size)
            pod_sets.append(PodSet(len(group), np.zeros((1, 1), dtype=np.int64), np.flatnonzero(planned), planned))
            for pod, row in reversed(group):
                pods[Move(index, row)].append(pod)
        moves = yield from RuleSearch(board, np.zeros((1, size), dtype=np.int64), pod_sets, SearchBudget()).run()
        return [(pods[move].pop(), move.row) for move in moves] or None

    def victims(self, rights: Rights, now: int, anyway: Collection[str]) -> Steps[list[Pod] | None]:
        """Who must go beside those that are leaving, with none to spare. None if nobody who may go would do.

        `anyway` are the UIDs of those whose room is needed.
        """
        state, leaving = self._state, (yield from self._find(Site.going, rights, now))
        if (yield from self.order(leaving)):
            return []
        evictable = yield from self._find(Site.evictable, rights, now)
        candidates = evictable + (yield from self._find(Site.preemptible, rights, now))
        if not candidates or not (yield from self.order(leaving + candidates)):
            return None
        cheap = {pod.uid for pod, _ in evictable}

        def cost(candidate: OnNode) -> tuple[object, ...]:
            pod = candidate[0]
            is_kept = not budgets_allow(state, [pod])
            return (
                is_kept,
                pod.uid not in anyway,
                pod.uid not in cheap,
                pod.gang is not None,
                pod.priority,
                -pod.started,
            )

        rows = [np.array([row for _, row in group]) for group in self._groups]
        for candidate in reversed((yield from sort_in_steps(candidates, cost, AT_ONCE))):
            if self._obstacles.bars(candidate, rows):
                yield Pause()
                continue
            others = [each for each in candidates if each is not candidate]
            if (yield from self.order(leaving + others)):
                candidates = others
        return [pod for pod, _ in candidates]

    def hold_without(self, victims: Sequence[Pod], rights: Rights, now: int) -> Steps[bool]:
        """Whether the rules hold once these and the leaving have gone. One pod fewer elsewhere can break a spread."""
        leaving = yield from self._find(Site.going, rights, now)
        gone = {each[0].uid: each for each in leaving + self._state.node_pods.find(pod.uid for pod in victims)}
        return (yield from self.order(gone.values())) is not None

    def _find(self, among: Callable[[Site], list[Pod]], rights: Rights, now: int) -> Steps[list[OnNode]]:
        near = np.array([row for group in self._groups for _, row in group])
        return self._obstacles.find(lambda row: Site(self._state, row, rights, now), among, near)
