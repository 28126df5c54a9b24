"""Finding nodes for a whole gang now: in free room, then in room that evictions would free."""

import math
from collections import Counter
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from extender.model.actions import Action, Pause
from extender.model.claim import Kind
from extender.model.gang import MAX_SHAPES
from extender.model.pod import Pod
from extender.model.records import Budget
from extender.model.resources import PODS
from extender.model.times import after
from extender.placement.fitting import demand_of, places_of, room_on
from extender.placement.mapping import Mapping, copies
from extender.placement.ownership import claims_that_yield, own_bookings, spare_in
from extender.placement.party import Party
from extender.placement.problem import Problem, has_too_many_shapes
from extender.placement.ranking import ranked
from extender.placement.timeline import ANY_PRIORITY, Timeline, View
from extender.placement.victims import budgets_over, may_preempt, preemptible
from extender.state.arrays import Ints, Scores
from extender.state.cluster import State
from extender.state.loads import STEP, Step


class Outcome(NamedTuple):
    assignments: list[tuple[Pod, str]]
    note: str = ""
    """If there are none: what there is to say beyond the want of room."""


def map_gang(
    state: State, party: Party, now: int, last: Callable[[Pod], str | None]
) -> Generator[Action, None, Outcome]:
    """`last` gives the node that a member would like."""
    if _is_plainly_short(state, party, now):
        return Outcome([])
    if has_too_many_shapes(state, party):
        return Outcome([], f"Its members have more shapes than the limit of {MAX_SHAPES}.")
    outcome = _Search(state, party, now, last).without_preemption()
    if outcome.assignments or outcome.note or not may_preempt(party.members):
        return outcome
    victims = yield from _possible_victims(state, party, now)
    return _Search(state, party, now, last).with_preemption(victims) if victims else outcome


def _is_plainly_short(state: State, party: Party, now: int) -> bool:
    """In a full cluster most waiting gangs ask for more than is free in all, with nobody whom they could evict."""
    nodes, loads = state.nodes, state.loads.at(now)

    def survey() -> tuple[dict[str, int], float]:
        """What is free in all, and the priority above which a gang has someone to evict."""
        free = np.maximum(nodes.allocatable - nodes.used, 0).sum(axis=1).tolist()
        has_evictable = (loads.steps(np.flatnonzero(nodes.present), nodes.vector(())[0])[STEP] >= Step.LEAVES).any()
        lowest = -math.inf if has_evictable else min(state.residents.priorities, default=math.inf)
        return dict(zip(nodes.resources, free, strict=True)), lowest

    free, lowest = loads.memo.get(("survey", nodes.version), survey)
    return party.priority <= lowest and any(amount > free.get(name, 0) for name, amount in party.requests)


def map_in_free_room(state: State, party: Party, now: int) -> list[tuple[Pod, str]]:
    return _Search(state, party, now, lambda _: None).without_preemption().assignments


def _possible_victims(state: State, party: Party, now: int) -> Generator[Action, None, list[Pod]]:
    """The pods of a lower priority, but no more under any disruption budget than it allows."""
    priorities, victims = state.residents.priorities, []
    spent: Counter[Budget] = Counter()
    rows = {row for priority in priorities if priority < party.priority for row in priorities.rows(priority).tolist()}
    for row in sorted(rows):
        for pod in preemptible(state, row, party.priority, now):
            budgets = budgets_over(state, pod)
            if all(spent[budget] < budget.allowed for budget in budgets):
                spent.update(budgets)
                victims.append(pod)
        yield Pause()
    return victims


class _Search:
    def __init__(self, state: State, party: Party, now: int, last: Callable[[Pod], str | None]) -> None:
        self._state, self._nodes, self._party, self._now, self._last = state, state.nodes, party, now, last
        self._problem = Problem(state, party, now)
        self._free = self._nodes.allocatable - self._nodes.used

    def without_preemption(self) -> Outcome:
        problem, nodes = self._problem, self._nodes
        if barred := next((verdict for verdict in problem.verdicts if not verdict.feasible.any()), None):
            causes = ", ".join(sorted(reason.text for reason, _ in barred.refusals))
            return Outcome([], f"No node suits one of its members: {causes or 'there are no nodes'}.")
        interruptible = self._party.lead.wishes.interruptible
        room = self._room(-ANY_PRIORITY if interruptible else self._party.priority)
        if not problem.may_fit(room):
            return Outcome([])
        homes = [nodes.find(filter(None, (self._last(chunk[0]) for chunk in kind))) for kind in problem.kinds]
        wanted = [np.bincount(rows, minlength=len(nodes)) for rows in homes]
        mapping = problem.solve(np.minimum(room, self._free), self._stack_order, wanted=wanted)
        if not mapping.nodes and (room > self._free).any():
            mapping = problem.solve(room, self._stack_order, wanted=self._fitting(np.minimum(room, self._free)))
        return self._outcome(mapping)

    def with_preemption(self, victims: list[Pod]) -> Outcome:
        nodes, priority = self._nodes, self._party.priority
        freed = np.zeros_like(nodes.used)
        harm = np.zeros((3, len(nodes)), dtype=np.int64)
        for pod in victims:
            if (row := self._state.residents.row_of(pod.uid)) is not None:
                freed[:, row] += demand_of(nodes, pod.requests)[:, 0]
                harm[:, row] = harm[0, row] + 1, max(harm[1, row], pod.priority), harm[2, row] or bool(pod.gang)

        def least_harm(index: int) -> list[Scores]:
            return [*self._stack_order(index), *harm]

        # What is free already, or on its way to being so, is used first.
        wanted = self._fitting(self._room(priority, np.zeros_like(freed)))
        return self._outcome(self._problem.solve(self._room(priority, freed), least_harm, wanted=wanted))

    def _room(self, may_evict: int, freed: Ints | None = None) -> Ints:
        """Over the gang's run. On the nodes of its booking, what is left of that booking until its end."""
        state, nodes, party, now = self._state, self._nodes, self._party, self._now

        places = places_of(self._problem.chunks)

        def room(ignored: set[str], rows: np.ndarray, end: int, ceiling: int) -> Ints:
            departed = None if freed is None else nodes.present
            view = View(ignored, ceiling, evicts_overdue=True, departed=departed, freed=freed)
            if freed is not None:
                return room_on(nodes, Timeline(state, rows, now, view, places), now, end)
            # Gangs that wait side by side mostly see one timeline.
            key = (frozenset(ignored), ceiling, rows.tobytes(), places.tobytes(), now, nodes.version)
            return room_on(
                nodes, state.loads.at(now).memo.get(key, lambda: Timeline(state, rows, now, view, places)), now, end
            )

        own = {party.gang} & state.claims.live.keys()
        ignored, end = own | claims_that_yield(state, party.lead), after(now, party.run_time(state))
        if party.lead.wishes.interruptible:
            ignored, end = ignored | (state.claims.live.keys() - state.claims.awaited), now + 1
        found = room(ignored, self._problem.rows, end, may_evict)
        for booking in own_bookings(state, party.lead, now):
            rows = np.sort(nodes.find({share.node for share in booking.grant.shares}))
            if all(map(booking.selects, party.members)):
                # A due booking is cleared of interruptible and overdue pods whatever their priority.
                clears = booking.is_due(now) and freed is None and not party.lead.wishes.interruptible
                yielding = {booking.key, *own, *state.claims.by_kind[Kind.HOLD]}
                inside = room(yielding, rows, booking.grant.end, ANY_PRIORITY if clears else may_evict)
                for row in rows.tolist():
                    for name, amount in spare_in(state, booking, row, now, party.gang).items():
                        if name in nodes.resources and name != PODS:
                            inside[nodes.resources[name], row] = min(inside[nodes.resources[name], row], amount)
                demand = self._problem.chunks[-1].demand
                found = np.where(copies(inside, demand) > copies(found, demand), inside, found)
        return found

    def _stack_order(self, index: int) -> list[Scores]:
        order = ranked(self._problem.asks[index], self._problem.chunks[index].nodes)
        places = np.zeros(len(self._nodes), dtype=np.int64)
        places[order] = np.arange(len(order))
        return [places]

    def _fitting(self, room: Ints) -> list[Ints]:
        return [copies(room, chunks.demand) for chunks in self._problem.chunks]

    def _outcome(self, mapping: Mapping) -> Outcome:
        if mapping.nodes:
            return Outcome(self._problem.assignments(mapping, self._last))
        return Outcome([], "The search for a mapping gave up at its bound." if mapping.gave_up else "")
