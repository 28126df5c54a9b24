"""A workload as a fit problem: its members as pod sets, and a solution as a node for each."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.resources import PODS
from extender.model.times import after
from extender.placement.filters.pod_conflicts import cannot_share_a_node
from extender.placement.fit.chunks import Chunk, chunk_sets_of, gang_places
from extender.placement.fit.domain_limits import limit_per_domain
from extender.placement.fit.earliest import rows_of
from extender.placement.fit.pools import Budget, solve_within_limits
from extender.placement.fit.rule_search import RuleBoard, search_by_rules
from extender.placement.fit.solver import SETS_AT_ONCE, PodSet, SearchBudget, Solution, search_plainly
from extender.placement.fit.topology import Search, Tier, TieredFit
from extender.placement.framework import PodContext, Verdict, pod_context
from extender.placement.queries.capacity import demand_of
from extender.placement.queries.limits import Breach, allowances_for, booked_places, breach_on, limited_tenant
from extender.placement.queries.pod_rules import is_ruled
from extender.placement.queries.topology import domains_at, levels_of, slice_of
from extender.placement.queries.workload import Workload
from extender.placement.stack import filter_ignoring_capacity
from extender.placement.steps import Steps, map_in_steps
from extender.state.arrays import Ints, Rows, Scores
from extender.state.cluster import State

Keys = Callable[[int], list[Scores]]
"""For a pod set, by its index: sort keys over all nodes, the weightiest last."""

Judge = Callable[[PodContext], Verdict]

_TOKENS = 1 << 20


class Wishes(NamedTuple):
    """For each pod set: how many would like each node, and how many each may take."""

    wanted: list[Ints] | None = None
    capacity: list[Ints] | None = None
    packs: bool = False
    """Whether the fullest domain is best. If not, the one that is cheapest by the weightiest key is."""
    bends: bool = False
    """Whether soft levels are left out, as when keeping to them would take more victims."""


class FitProblem:
    """Made by `build`."""

    def __init__(self, state: State, workload: Workload, now: int, judge: Judge, limits_from: int) -> None:
        self._state, self._nodes, self._workload, self._now, self._judge = state, state.nodes, workload, now, judge
        self._is_of_now = judge is filter_ignoring_capacity
        """If not, back-offs and running siblings do not count."""
        self.earliest = max(now, limits_from)
        """The start for which the team's limits are judged."""
        self.chunk_sets = chunk_sets_of(state, workload)
        self.levels = levels_of(state, workload.members) if workload.gang else ()
        self._states_levels = any(pod.annotations.gang_topology for pod in workload.members)
        self.contexts: list[PodContext] = []
        self.verdicts: list[Verdict] = []
        self.pod_sets: list[PodSet] = []
        self._tiers: list[Tier] = []
        self._met_a_limit = False
        self.is_ruled = any(is_ruled(state, pod) for chunks in self.chunk_sets for pod in chunks[0])

    @classmethod
    def build(
        cls, state: State, workload: Workload, now: int, judge: Judge = filter_ignoring_capacity, limits_from: int = 0
    ) -> Steps["FitProblem"]:
        problem = cls(state, workload, now, judge, limits_from)
        problem.pod_sets = yield from map_in_steps(problem._pod_set, problem.chunk_sets, 1)
        yield from problem._read_tiers()
        return problem

    @cached_property
    def rows(self) -> Rows:
        return rows_of(self._nodes, self.pod_sets)

    @property
    def lacks_only_room(self) -> bool:
        causes = {reason.cause for verdict in self.verdicts for reason, _ in verdict.refusals}
        return not (self._met_a_limit or Cause.LIMIT in causes) and all(
            verdict.feasible.any() or any(reason.cause is Cause.TOO_SMALL for reason, _ in verdict.refusals)
            for verdict in self.verdicts
        )

    @property
    def samples(self) -> list[Chunk]:
        """One chunk of each pod set."""
        return [chunks[0] for chunks in self.chunk_sets]

    def may_fit(self, free: Ints) -> bool:
        return all(pod_set.capacity(free).sum() >= pod_set.count for pod_set in self.pod_sets)

    def solve(
        self,
        free: Ints,
        keys: Keys,
        board: RuleBoard | None,
        wishes: Wishes | None = None,
        budget: SearchBudget | None = None,
    ) -> Steps[Solution]:
        """With no `board`, rules between pods do not count."""
        tokens, wishes, budget = self._tokens, wishes or Wishes(), budget or SearchBudget()
        free = np.concatenate([free, np.full((len(tokens), free.shape[1]), _TOKENS)]) if len(tokens) else free
        costs: list[Scores] = []

        def ordered(index: int) -> PodSet:
            pod_set, sort_keys = self.pod_sets[index], keys(index)
            costs.append(sort_keys[-1])
            nodes = pod_set.nodes[np.lexsort([key[pod_set.nodes] for key in sort_keys])]
            for counts in board.counts[index] if board and board.is_plain else ():
                nodes = nodes[counts.allows(nodes)]
            demand = np.concatenate([pod_set.demand, tokens[:, [index]]]) if len(tokens) else pod_set.demand
            limit = pod_set.limit
            if wishes.capacity:
                limit = wishes.capacity[index] if limit is None else np.minimum(limit, wishes.capacity[index])
            best_first = PodSet(pod_set.count, demand, nodes, limit, wishes.wanted[index] if wishes.wanted else None)
            return limit_per_domain(self.contexts[index], best_first, free) if self._is_of_now else best_first

        pod_sets = yield from map_in_steps(ordered, range(len(self.pod_sets)), SETS_AT_ONCE)
        search: Search = partial(search_by_rules, board) if board and not board.is_plain else search_plainly
        # The policy's levels count only in free room. A hold that kept to them would idle nodes that others could use.
        bends = wishes.bends or not (wishes.packs or self._states_levels)
        tiers = [tier for tier in self._tiers if tier.hard or not bends]

        def solve(sets: Sequence[PodSet]) -> Steps[Solution]:
            if tiers:
                return (
                    yield from TieredFit(free, sets, tiers, search, None if wishes.packs else costs, budget).solve()
                )
            nodes = yield from search(free, sets, budget, ())
            return Solution(nodes, gave_up=not nodes and budget.left <= 0)

        if not (
            self._is_of_now and self._workload.gang and limited_tenant(self._state, self._workload.first.namespace)
        ):
            return (yield from solve(pod_sets))
        return (yield from solve_within_limits(self._nodes, free, pod_sets, solve, self._check_limits, self._booked))

    def _check_limits(self, solution: Solution) -> tuple[Breach | None, list[Budget]]:
        state, now, start = self._state, self._now, self.earliest
        limits, end = allowances_for(state, self._workload, now), after(start, self._workload.run_time(state))
        breach = breach_on(state, limits, self.pod_nodes(solution, lambda _: None), start, end, now) if limits else None
        self._met_a_limit |= breach is not None
        return breach, [Budget(each, each.left(start, end)) for each in limits]

    def _booked(self, pod_set: PodSet) -> Ints:
        requests = +self._nodes.by_resource(pod_set.demand[: len(self._nodes.resources), 0])
        return booked_places(self._state, self._workload.first, requests, self._now)

    def pod_nodes(self, solution: Solution, last: Callable[[Pod], str | None]) -> list[tuple[Pod, str]]:
        """A node for each member. Where the solution allows, it is the one that `last` gives."""
        found, is_sliced = [], any(level.size for level in self.levels)
        for chunks, rows in zip(self.chunk_sets, solution.nodes, strict=True):
            names = self._nodes.named(rows)
            capacity, others = Counter(names), []
            for chunk in chunks:
                if not is_sliced and (node := last(chunk[0])) and capacity[node]:
                    capacity[node] -= 1
                    found += [(pod, node) for pod in chunk]
                else:
                    others.append(chunk)
            rest = names if is_sliced else capacity.elements()
            found += [(pod, node) for chunk, node in zip(others, rest, strict=True) for pod in chunk]
        return found

    def _pod_set(self, chunks: list[Chunk]) -> PodSet:
        state, nodes = self._state, self._nodes
        # One pod more than any node takes is enough to show that a chunk fits on none.
        most = int(nodes.allocatable[nodes.resources[PODS]].max(initial=0)) + 1
        sample = chunks[0][:most]
        contexts = [pod_context(state, pod, self._now)._replace(limits_from=self.earliest) for pod in sample]
        verdicts = list(map(self._judge, contexts))
        self.contexts.append(contexts[0])
        self.verdicts += verdicts
        applicable = reduce(np.logical_and, (verdict.feasible for verdict in verdicts), nodes.present)
        # What kube-scheduler rejected for one of them, it would reject for the others.
        if self._is_of_now and not state.attempts.keys().isdisjoint(self._workload.uids):
            attempts = filter(None, (state.attempts.get(pod.uid) for chunk in chunks for pod in chunk))
            applicable[nodes.find({node for each in attempts for node in each.backed_off(self._now)})] = False
        if any(cannot_share_a_node(state, *pair) for pair in combinations(sample, 2)):
            applicable[:] = False
        is_alone = len(chunks) > 1 and self._clash(sample, chunks[1][:most])
        demand = reduce(np.add, (demand_of(nodes, pod.requests) for pod in sample))
        return PodSet(len(chunks), demand, applicable.nonzero()[0], np.ones(len(nodes), np.int64) if is_alone else None)

    @cached_property
    def _tokens(self) -> Ints:
        """A made-up resource for each two pod sets that cannot share a node. The smaller set takes all of it."""
        tokens, sets = [], self.chunk_sets
        for pair in combinations(range(len(sets)), 2):
            if self._clash(*(sets[index][0] for index in pair)):
                rare, common = sorted(pair, key=lambda index: len(sets[index]))
                tokens.append([{rare: _TOKENS, common: 1}.get(index, 0) for index in range(len(sets))])
        return np.array(tokens, dtype=np.int64).reshape(-1, len(sets))

    def _read_tiers(self) -> Steps[None]:
        levels, places = self.levels, {}
        if is_sliced := any(level.size for level in levels):
            yield Pause()
            places = gang_places(self._state, self._workload)
        for depth, level in enumerate(levels):
            if is_sliced:
                yield Pause()
            slices = [
                [slice_of(places.get(chunk[0].uid, ("", 0)), levels, depth) for chunk in each]
                for each in self.chunk_sets
            ]
            self._tiers.append(Tier(domains_at(self._state, levels, depth), level.hard, slices, bool(level.size)))
        if is_sliced:
            yield Pause()

    def _clash(self, one: Chunk, other: Chunk) -> bool:
        return any(cannot_share_a_node(self._state, left, right) for left in one for right in other)
