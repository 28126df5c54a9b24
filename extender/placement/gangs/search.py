"""Finding nodes for a whole gang now: in free room, then in room that evictions would free."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.model.records import DisruptionBudget
from extender.placement.eviction.budgets import refuse_beyond_budgets, within_budgets
from extender.placement.eviction.obstacles import Obstacles, OnNode
from extender.placement.eviction.victims import Site
from extender.placement.fit.chunks import has_too_many_shapes
from extender.placement.fit.pod_sets import FitProblem, Wishes
from extender.placement.fit.rule_search import RuleBoard
from extender.placement.fit.solver import Solution
from extender.placement.gangs.capacity import GangRoom
from extender.placement.gangs.harm import Harms
from extender.placement.queries.capacity import demand_of
from extender.placement.queries.visibility import rights_of
from extender.placement.queries.workload import Workload
from extender.placement.scoring.rank import preferred, ranked
from extender.placement.steps import AT_ONCE, Steps, map_in_steps, run_to_end, unless_outdated
from extender.state.arrays import Ints, Scores
from extender.state.cluster import State


class Outcome(NamedTuple):
    pod_nodes: list[tuple[Pod, str]]
    note: str = ""
    """If there are none: what there is to say beyond the want of room."""


def fit_gang(state: State, workload: Workload, now: int, last: Callable[[Pod], str | None]) -> Steps[Outcome | None]:
    """`last` gives the node that a member would like. None if events have cut the search short."""
    return unless_outdated(state, _fit(state, workload, now, last), lambda: workload.is_waiting(state))


def _fit(state: State, workload: Workload, now: int, last: Callable[[Pod], str | None]) -> Steps[Outcome]:
    if has_too_many_shapes(state, workload):
        return Outcome([])
    yield Pause()
    search = _Search(state, workload, (yield from FitProblem.build(state, workload, now)), now, last)
    outcome = yield from search.without_preemption()
    # Its hold or its booking counts on evictions, and must learn which of them will not happen.
    yield from refuse_beyond_budgets(state, search.wished_gone, now)
    if outcome.pod_nodes or search.is_barred:
        return outcome
    victims = yield from _possible_victims(state, workload, now)
    forced = (yield from search.with_preemption(victims)) if victims else outcome
    return forced if forced.pod_nodes or forced.note else outcome


def fit_in_free_room(state: State, workload: Workload, now: int) -> list[tuple[Pod, str]]:
    search = _Search(state, workload, run_to_end(FitProblem.build(state, workload, now)), now, lambda _: None)
    return run_to_end(search.without_preemption()).pod_nodes


def _possible_victims(state: State, workload: Workload, now: int) -> Steps[list[Pod]]:
    """The pods of a lower priority, but no more under any disruption budget than it allows."""
    priorities, rights, victims = state.node_pods.priorities, rights_of(state, workload.members, now, is_gang=True), []
    spent: Counter[DisruptionBudget] = Counter()
    rows = {
        row for priority in priorities if priority < rights.preempts_below for row in priorities.rows(priority).tolist()
    }
    for row in sorted(rows):
        victims += within_budgets(state, Site(state, row, rights, now).preemptible(), spent)
        yield Pause()
    return victims


class _Search:
    def __init__(
        self, state: State, workload: Workload, problem: FitProblem, now: int, last: Callable[[Pod], str | None]
    ) -> None:
        self._state, self._nodes, self._workload, self._now, self._last = state, state.nodes, workload, now, last
        self._problem = problem
        self._orders: dict[int, Ints] = {}
        self.wished_gone: list[Pod] = []
        self.is_barred = False
        self._booking = ""
        self._obstacles: Obstacles | None = None

    def without_preemption(self) -> Steps[Outcome]:
        problem, nodes = self._problem, self._nodes
        if barred := next((verdict for verdict in problem.verdicts if not verdict.feasible.any()), None):
            self.is_barred = True
            causes = ", ".join(sorted(reason.summary for reason, _ in barred.refusals))
            return Outcome([], f"No node suits one of its members: {causes or 'there are no nodes'}.")
        # Ranking is slow, and a pause between reading the room and taking it could let a verb take it first.
        for index in range(1, len(problem.pod_sets)):
            self._stack_order(index)
            yield Pause()
        if problem.is_ruled:
            self._obstacles = yield from Obstacles.build(self._state, problem.samples)
        board = yield from self._board()
        unforced = GangRoom(self._state, self._workload, problem, self._now)
        unforced.confined_to = self._booking = yield from self._booking_that_holds_it(unforced, board)
        yield from unforced.read()
        room = unforced.present()
        if not problem.may_fit(room):
            return Outcome([])
        homes = [nodes.find(filter(None, (self._last(chunk[0]) for chunk in each))) for each in problem.chunk_sets]
        wanted = [np.bincount(rows, minlength=len(nodes)) for rows in homes]
        free = np.minimum(room, nodes.all_free())
        solution = yield from self._in_free_room(free, board, Wishes(wanted, packs=True))
        if not solution.nodes and (board or (room > free).any()):
            solution = yield from self._with_least_harm(unforced, unforced.present)
        return (yield from self._outcome(solution, room))

    def _booking_that_holds_it(self, gang_room: GangRoom, board: RuleBoard | None) -> Steps[str]:
        """A member outside would have another end than the rest, so the gang waits for that room to be cleared."""
        for booking in gang_room.due_bookings():
            if self._state.reservations.live.get(booking.key) is not booking:
                continue
            spare = gang_room.spare_of(booking)
            if self._problem.may_fit(spare) and (yield from self._problem.solve(spare, self._stack_order, board)).nodes:
                return booking.key
        return ""

    def _in_free_room(self, free: Ints, board: RuleBoard | None, wishes: Wishes) -> Steps[Solution]:
        """A domain is not worth leaving the gang's booking for, nor a node that is soon to be drained."""
        problem = self._problem
        if problem.levels:
            rows = [preferred(problem.contexts[index], each.nodes) for index, each in enumerate(problem.pod_sets)]
            best = self._nodes.mask(np.concatenate(rows))
            if not best[problem.rows].all() and problem.may_fit(free * best):
                solution = yield from problem.solve(free * best, self._stack_order, board, wishes)
                if solution.nodes:
                    return solution
        return (yield from problem.solve(free, self._stack_order, board, wishes))

    def _board(self, gone: Sequence[OnNode] = ()) -> Steps[RuleBoard | None]:
        return (yield from self._obstacles.board(gone)) if self._obstacles else None

    def _ever_more_gone(self, gang_room: GangRoom) -> Steps[list[list[OnNode]]]:
        """Of the pods that bar it: those that are leaving, then also the evictable, then also lower priorities."""
        if self._obstacles is None:
            return [[]]
        found = [(yield from self._obstacles.find(gang_room.unbooked_site, Site.going))]
        spent: Counter[DisruptionBudget] = Counter()
        for among in (Site.evictable, Site.preemptible):
            more = yield from self._obstacles.find(gang_room.unbooked_site, among)
            if allowed := [each for each in more if within_budgets(self._state, [each[0]], spent)]:
                found.append(found[-1] + allowed)
        return found

    def with_preemption(self, victims: list[Pod]) -> Steps[Outcome]:
        state, nodes = self._state, self._nodes
        freed = np.zeros_like(nodes.used)
        counted: defaultdict[int, list[Pod]] = defaultdict(list)
        version = state.profiles.version

        def is_running(pod: Pod) -> bool:
            is_leaving = (
                pod.uid in state.evictions.asked or pod.uid not in state.pods or state.pods[pod.uid].terminating
            )
            return not is_leaving

        def count(pod: Pod) -> None:
            if (row := state.node_pods.row_of(pod.uid)) is not None and is_running(pod):
                counted[row].append(pod)
                freed[:, row] += demand_of(nodes, pod.requests)[:, 0]

        def present() -> Ints:
            room = forced.present()
            for row in state.profiles.outdated_since(version):
                # The room of a victim that has left during a pause is both free and freed.
                for pod in filterfalse(is_running, counted[row]):
                    room[:, row] = np.maximum(room[:, row] - demand_of(nodes, pod.requests)[:, 0], 0)
            return room

        yield from map_in_steps(count, victims, AT_ONCE)
        forced = GangRoom(state, self._workload, self._problem, self._now, freed)
        forced.confined_to = self._booking
        yield from forced.read()
        if not self._problem.may_fit(present()):
            return Outcome([])
        return (yield from self._outcome((yield from self._with_least_harm(forced, present)), present()))

    def _with_least_harm(self, gang_room: GangRoom, present: Callable[[], Ints]) -> Steps[Solution]:
        """Each pod set would like the spread that evicts the fewest. The solver keeps to that where it can."""
        state, problem = self._state, self._problem
        harms, wanted = [], []
        for index, pod_set in enumerate(problem.pod_sets):
            best_first = pod_set.on(pod_set.nodes[self._stack_order(index)[0][pod_set.nodes].argsort()])
            harms.append(Harms(state, best_first))
            yield from harms[-1].read(present(), gang_room.site)
            wanted.append((yield from harms[-1].least(pod_set.count)))
        yield from gang_room.read()
        keys = [[*self._stack_order(index), each.per_chunk] for index, each in enumerate(harms)]
        wishes = Wishes(wanted, [each.capacity for each in harms], bends=True)
        for resort, gone in enumerate((yield from self._ever_more_gone(gang_room))):
            board = yield from self._board(gone)
            solution = yield from problem.solve(present(), keys.__getitem__, board, wishes)
            if solution.nodes:
                return solution
            if board and not resort:
                counts = [chunk[0] for chunk in board.counts]
                keys = [[keys[index][0], *each.keys_under(counts[index])] for index, each in enumerate(harms)]
                if any(map(Harms.differ_under, harms, counts)):
                    wishes = wishes._replace(wanted=None)
        self.wished_gone = list({pod.uid: pod for each in harms for pod in each.wished_gone}.values())
        return solution

    def _stack_order(self, index: int) -> list[Scores]:
        if index not in self._orders:
            order = ranked(self._problem.contexts[index], self._problem.pod_sets[index].nodes)
            self._orders[index] = np.zeros(len(self._nodes), dtype=np.int64)
            self._orders[index][order] = np.arange(len(order))
        return [self._orders[index]]

    def _outcome(self, solution: Solution, room: Ints) -> Steps[Outcome]:
        if solution.nodes:
            return Outcome(self._problem.pod_nodes(solution, self._last))
        if solution.breach:
            return Outcome([], f"There are nodes for it, but on those it {solution.breach}.")
        if solution.gave_up:
            return Outcome([], "The search for nodes gave up at its bound.")
        if self._obstacles and (yield from self._problem.solve(room, self._stack_order, None)).nodes:
            return Outcome([], "It could have room, but required pod affinity, anti-affinity or spread keeps it out.")
        return Outcome([])
