"""A workload as a fit problem: its members as pod sets, and a solution as a node for each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, reduce
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from extender.model.gang import MAX_SHAPES
from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.resources import PODS
from extender.placement.filters.node import volume_affinities
from extender.placement.filters.pod_conflicts import cannot_share_a_node
from extender.placement.fit.domain_limits import limit_per_domain
from extender.placement.fit.earliest import rows_of
from extender.placement.fit.solver import SETS_AT_ONCE, PodSet, SearchBudget, Solution, Topology, find_solution
from extender.placement.framework import PodContext, Verdict, pod_context
from extender.placement.queries.caches import WorkloadCache, on_records
from extender.placement.queries.capacity import demand_of
from extender.placement.queries.workload import Workload
from extender.placement.stack import filter_ignoring_capacity
from extender.placement.steps import Steps, map_in_steps
from extender.state.arrays import Ints, Rows, Scores
from extender.state.cluster import State

Keys = Callable[[int], list[Scores]]
"""For a set of chunks, by its index: sort keys over all nodes, the weightiest last."""

Chunk = list[Pod]
"""Members that share a node."""

_TOKENS = 1 << 20
_KINDS: WorkloadCache[list[list[Chunk]]] = WorkloadCache()


class FitProblem:
    """Made by `build`."""

    def __init__(self, state: State, workload: Workload, now: int) -> None:
        self._state, self._nodes, self._workload, self._now = state, state.nodes, workload, now
        self.kinds = kinds_of(state, workload)
        """The sets of identical chunks."""
        self.contexts: list[PodContext] = []
        self.verdicts: list[Verdict] = []
        self.pod_sets: list[PodSet] = []

    @classmethod
    def build(cls, state: State, workload: Workload, now: int) -> Steps["FitProblem"]:
        problem = cls(state, workload, now)
        problem.pod_sets = yield from map_in_steps(problem._pod_set, problem.kinds, 1)
        return problem

    @cached_property
    def rows(self) -> Rows:
        return rows_of(self._nodes, self.pod_sets)

    @property
    def lacks_only_room(self) -> bool:
        return all(
            verdict.feasible.any() or any(reason.cause is Cause.TOO_SMALL for reason, _ in verdict.refusals)
            for verdict in self.verdicts
        )

    def may_fit(self, free: Ints) -> bool:
        return all(pod_set.capacity(free).sum() >= pod_set.count for pod_set in self.pod_sets)

    def solve(
        self,
        free: Ints,
        keys: Keys,
        budget: SearchBudget | None = None,
        wanted: list[Ints] | None = None,
        capacity: list[Ints] | None = None,
    ) -> Steps[Solution]:
        """`wanted` and `capacity` tell for each pod set how many would like each node, and how many it may take."""
        tokens = self._tokens
        free = np.concatenate([free, np.full((len(tokens), free.shape[1]), _TOKENS)]) if len(tokens) else free

        def ordered(index: int) -> PodSet:
            pod_set = self.pod_sets[index]
            nodes = pod_set.nodes[np.lexsort([key[pod_set.nodes] for key in keys(index)])]
            demand = np.concatenate([pod_set.demand, tokens[:, [index]]]) if len(tokens) else pod_set.demand
            limit = pod_set.limit
            if capacity:
                limit = capacity[index] if limit is None else np.minimum(limit, capacity[index])
            best_first = PodSet(pod_set.count, demand, nodes, limit, wanted[index] if wanted else None)
            return limit_per_domain(self.contexts[index], best_first, free)

        problem = yield from map_in_steps(ordered, range(len(self.pod_sets)), SETS_AT_ONCE)
        return (yield from find_solution(free, problem, self._topology(), budget))

    def pod_nodes(self, solution: Solution, last: Callable[[Pod], str | None]) -> list[tuple[Pod, str]]:
        """A node for each member. Where the solution allows, it is the one that `last` gives."""
        found = []
        for kind, rows in zip(self.kinds, solution.nodes, strict=True):
            capacity, others = Counter(self._nodes.named(rows)), []
            for chunk in kind:
                if (node := last(chunk[0])) and capacity[node]:
                    capacity[node] -= 1
                    found += [(pod, node) for pod in chunk]
                else:
                    others.append(chunk)
            found += [(pod, node) for chunk, node in zip(others, capacity.elements(), strict=True) for pod in chunk]
        return found

    def _pod_set(self, kind: list[Chunk]) -> PodSet:
        state, nodes = self._state, self._nodes
        # One pod more than any node takes is enough to show that a chunk fits on none.
        most = int(nodes.allocatable[nodes.resources[PODS]].max(initial=0)) + 1
        sample = kind[0][:most]
        contexts = [pod_context(state, pod, self._now) for pod in sample]
        verdicts = [filter_ignoring_capacity(context) for context in contexts]
        self.contexts.append(contexts[0])
        self.verdicts += verdicts
        applicable = reduce(np.logical_and, (verdict.feasible for verdict in verdicts), nodes.present)
        # What kube-scheduler rejected for one of them, it would reject for the others.
        if not state.attempts.keys().isdisjoint(self._workload.uids):
            attempts = filter(None, (state.attempts.get(pod.uid) for chunk in kind for pod in chunk))
            applicable[nodes.find({node for each in attempts for node in each.backed_off(self._now)})] = False
        if any(cannot_share_a_node(*pair) for pair in combinations(sample, 2)):
            applicable[:] = False
        limit = np.ones(len(nodes), dtype=np.int64) if len(kind) > 1 and _clash(sample, kind[1][:most]) else None
        demand = reduce(np.add, (demand_of(nodes, pod.requests) for pod in sample))
        return PodSet(len(kind), demand, applicable.nonzero()[0], limit)

    @cached_property
    def _tokens(self) -> Ints:
        """A made-up resource for each two kinds that cannot share a node. The rarer kind takes all of it."""
        tokens = []
        for pair in combinations(range(len(self.kinds)), 2):
            if _clash(*(self.kinds[index][0] for index in pair)):
                rare, common = sorted(pair, key=lambda index: len(self.kinds[index]))
                tokens.append([{rare: _TOKENS, common: 1}.get(index, 0) for index in range(len(self.kinds))])
        return np.array(tokens, dtype=np.int64).reshape(-1, len(self.kinds))

    def _topology(self) -> Topology | None:
        stated = next(filter(None, (pod.annotations.gang_topology for pod in self._workload.members)), None)
        return Topology(self._nodes.domains(stated[0].label).codes, stated[0].hard) if stated else None


def kinds_of(state: State, workload: Workload) -> list[list[Chunk]]:
    return _KINDS.get(state, workload.key, (workload, on_records(state)), lambda: _kinds(state, workload.members))


def has_too_many_shapes(state: State, workload: Workload) -> bool:
    kinds = kinds_of(state, workload)
    return max(len(kinds), len({pod.requests for kind in kinds for pod in kind[0]})) > MAX_SHAPES


def _kinds(state: State, members: Iterable[Pod]) -> list[list[Chunk]]:
    chunks: defaultdict[tuple[str, str], Chunk] = defaultdict(list)
    for pod in members:
        chunks[pod.annotations.same_node, "" if pod.annotations.same_node else pod.uid].append(pod)
    kinds: defaultdict[Hashable, list[Chunk]] = defaultdict(list)
    for chunk in chunks.values():
        kinds[tuple(_shape(state, pod) for pod in chunk)].append(chunk)
    return list(kinds.values())


def _shape(state: State, pod: Pod) -> Hashable:
    annotations = replace(pod.annotations, same_node="") if pod.annotations.same_node else pod.annotations
    volumes = volume_affinities(state, pod) if pod.volume_claims else ()
    return pod.requests, pod.node_requirements, annotations, pod.ports, pod.rules, volumes


def _clash(one: Chunk, other: Chunk) -> bool:
    return any(cannot_share_a_node(left, right) for left in one for right in other)
