"""Finding the nodes for one workload's hold."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.model.resources import PODS
from extender.model.times import FOREVER, after
from extender.placement.eviction.obstacles import Obstacles, OnNode
from extender.placement.eviction.victims import Site
from extender.placement.filters.maintenance import must_end_before_windows
from extender.placement.fit.earliest import Openings, resource_rows_of
from extender.placement.fit.pod_sets import FitProblem, Wishes
from extender.placement.fit.rule_search import RuleBoard
from extender.placement.fit.solver import SETS_AT_ONCE, SearchBudget, Solution, how_many_fit, is_valid
from extender.placement.queries.capacity import room_ever
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.queries.visibility import for_hold, rights_of
from extender.placement.queries.workload import Workload
from extender.placement.steps import Steps, map_in_steps
from extender.placement.timeline.reader import TimelineReader
from extender.state.arrays import Floats, Ints, Mask, Rows, Scores
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, Step

_NODES_AT_ONCE = 10


class Pick(NamedTuple):
    pod_nodes: list[tuple[Pod, str]]
    """Empty if it can hold nothing."""
    start: int | None = None
    """None where pods in the way state no end."""
    is_free: bool = False
    """Whether the room is there now, with nobody to evict."""
    shortfall: float = 0
    never_fits: bool = False
    """Whether room is all that it lacks, and no wait would bring that."""


def shortfall(asked: Ints, free: Ints) -> Floats:
    """For each node, the sum over resources of the share of the request that is not free."""
    return (np.maximum(asked - free, 0) / np.maximum(asked, 1)).sum(axis=0)


def pick_hold(state: State, workload: Workload, now: int, earliest: int, held: Mask) -> Steps[tuple[Pick, Rows]]:
    """With the nodes that the workload could use. `held` are those of senior holds."""
    problem = yield from FitProblem.build(state, workload, now, limits_from=earliest)
    return (yield from _Search(state, workload, problem, now, held).pick()), problem.rows


class _Search:
    def __init__(self, state: State, workload: Workload, problem: FitProblem, now: int, held: Mask) -> None:
        self._state, self._nodes, self._workload, self._now, self._held = state, state.nodes, workload, now, held
        self._problem = problem
        old = state.reservations.live.get(workload.hold_key)
        self._present = old.status.node_of if old else {}
        elsewhere = ~state.nodes.mask(state.nodes.find(self._present.values()))
        self._ties: list[Scores] = [state.nodes.name_ranks(), -maintenance_schedule(state, now).start, elsewhere]
        self._rejecting = state.nodes.mask(state.nodes.find(state.history.rejecting_nodes(workload.first, now)))
        self._rights = rights_of(state, workload.members, now)
        self._obstacles: Obstacles | None = None
        self._ending: list[tuple[int, OnNode]] = []
        self._evictable: list[OnNode] = []

    def pick(self) -> Steps[Pick]:
        state, workload, problem, held = self._state, self._workload, self._problem, self._held
        if not held.any() or problem.may_fit(self._nodes.allocatable * ~held):
            if problem.is_ruled:
                yield from self._read_obstacles()
            blackouts = maintenance_schedule(state, self._now).blackouts
            assumptions = for_hold(
                state, self._rights, blackouts if must_end_before_windows(state, workload.first) else ()
            )
            reader = TimelineReader(
                state, problem.rows[~held[problem.rows]], self._now, assumptions, resource_rows_of(problem.pod_sets)
            )
            if found := (yield from self._soonest(reader)) or (yield from self._nearest(reader)):
                return found
        return Pick([], never_fits=problem.lacks_only_room and not (yield from self._ever_fits()))

    def _read_obstacles(self) -> Steps[None]:
        state, now = self._state, self._now
        self._obstacles = yield from Obstacles.build(state, self._problem.samples)
        site = partial(Site, state, rights=self._rights, now=now)
        self._evictable = yield from self._obstacles.find(site, Site.evictable)
        for pod, row in (yield from self._obstacles.find(site, Site.ending)):
            end = state.profiles.at(now)[row].pod_ends.get(pod.uid, STAYS)
            # During a pause it may have gone, or lost its end.
            has_gone = state.node_pods.row_of(pod.uid) != row
            if has_gone or end.step is Step.CLEARING or (pod.evicted and now < pod.outstays_at):
                self._ending.append((now, (pod, row)))
            elif end.time < FOREVER:
                self._ending.append((end.time, (pod, row)))

    def _boards(self, start: int) -> Steps[list[RuleBoard | None]]:
        """The rules' counts at that time: with nobody evicted for them, and then with all who may be."""
        if self._obstacles is None:
            return [None]
        ended = [each for end, each in self._ending if end <= start]
        boards: list[RuleBoard | None] = [(yield from self._obstacles.board(ended))]
        if self._evictable:
            boards.append((yield from self._obstacles.board(ended + self._evictable)))
        return boards

    def _ever_fits(self) -> Steps[bool]:
        yield Pause()
        ever, problem = self._room_ever(), self._problem
        return problem.may_fit(ever) and bool((yield from problem.solve(ever, lambda _: self._ties, None)).nodes)

    def _soonest(self, reader: TimelineReader) -> Steps[Pick | None]:
        nodes, problem, run_time = self._nodes, self._problem, self._workload.run_time(self._state)
        openings = Openings(nodes, reader, problem.pod_sets, problem.earliest, run_time)

        def last_to_free_up(index: int) -> list[Scores]:
            """So that idle nodes stay usable. Of those that are free now, one that needs no eviction is best."""
            occupied = how_many_fit(self._nodes.all_free(), problem.pod_sets[index].demand) == 0
            return [*self._ties, self._rejecting, occupied, -openings.first(index)]

        def attempt(start: int, budget: SearchBudget) -> Steps[Solution]:
            for board in (yield from self._boards(start)):
                yield from reader.read()
                room = reader.room(start, after(start, run_time))
                if start == self._now and not self._workload.gang:
                    room = room * board.likely(0, np.arange(len(nodes))) if board else room
                    if not problem.may_fit(np.minimum(room, nodes.all_free())):
                        if (solution := (yield from self._with_fewest_victims(room, last_to_free_up(0)))).nodes:
                            break
                        continue
                if (solution := (yield from problem.solve(room, last_to_free_up, board, budget=budget))).nodes:
                    break
            return solution

        fit = yield from openings.earliest_fit(attempt, [end for end, _ in self._ending])
        if fit is None or not fit.solution.nodes:
            return None
        yield Pause()
        is_free = fit.start == self._now and is_valid(self._nodes.all_free(), problem.pod_sets, fit.solution.nodes)
        is_free = is_free and not self._evictable and all(end > self._now for end, _ in self._ending)
        return Pick(self._pod_nodes(fit.solution), fit.start, is_free)

    def _room_ever(self) -> Ints:
        return room_ever(self._state, self._now, self._workload.members)

    def _with_fewest_victims(self, room: Ints, keys: list[Scores]) -> Steps[Solution]:
        """For a single pod. Only a node that is being cleared can beat one victim, so those are looked at first."""
        state, pod_set, asked = self._state, self._problem.pod_sets[0], dict(self._workload.requests)
        is_clearing = self._nodes.leaving[self._nodes.resources[PODS]] > 0
        is_clearing[[row for _, row in state.node_pods.find(state.evictions.asked)]] = True
        rows = pod_set.nodes[pod_set.capacity(room) > 0]
        best, fewest = None, math.inf
        for number, row in enumerate(rows[np.lexsort([key[rows] for key in (*keys, ~is_clearing)])].tolist()):
            if fewest <= (0 if is_clearing[row] else 1):
                break
            if number % _NODES_AT_ONCE == 0:
                yield Pause()
            site = Site(state, row, self._rights, self._now)
            if (victims := site.victims(asked)) is not None and site.harm(victims) < fewest:
                best, fewest = row, site.harm(victims)
        return Solution() if best is None else Solution([np.array([best])])

    def _nearest(self, reader: TimelineReader) -> Steps[Pick | None]:
        yield from reader.read()
        free, problem = reader.room(self._now, self._now + 1), self._problem
        gaps = yield from map_in_steps(lambda pod_set: shortfall(pod_set.demand, free), problem.pod_sets, SETS_AT_ONCE)
        ever, board = self._room_ever() * ~self._held, (yield from self._boards(self._now))[-1]
        solution = yield from problem.solve(ever, lambda index: [*self._ties, gaps[index]], board, Wishes(bends=True))
        gap = sum(float(gaps[index][rows].sum()) for index, rows in enumerate(solution.nodes))
        return Pick(self._pod_nodes(solution), shortfall=gap) if solution.nodes else None

    def _pod_nodes(self, solution: Solution) -> list[tuple[Pod, str]]:
        return self._problem.pod_nodes(solution, lambda pod: self._present.get(pod.uid))
