"""Finding nodes for a booking's slots."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import repeat

import numpy as np

from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.model.reservation import Assignment, Kind, Reservation, Slot, by_node
from extender.model.resources import PODS
from extender.model.times import after
from extender.placement.bookings.limits import SlotLimits
from extender.placement.filters.static import static_filters
from extender.placement.fit.earliest import Fit, Openings, resource_rows_of, rows_of
from extender.placement.fit.pools import Budget, solve_within_limits
from extender.placement.fit.solver import (
    SETS_AT_ONCE,
    PodSet,
    SearchBudget,
    Solution,
    find_solution,
    how_many_fit,
    is_valid,
)
from extender.placement.framework import Refusal, Verdict, pod_context
from extender.placement.queries.capacity import demand_of
from extender.placement.queries.limits import Breach, limited_tenant
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.queries.visibility import for_booking
from extender.placement.steps import Steps, map_in_steps
from extender.placement.timeline.reader import TimelineReader
from extender.state.arrays import Ints, Mask
from extender.state.cluster import State
from extender.state.nodes import Nodes

_NOT_READY = Reason(Cause.TAINT, "node(s) were not Ready")
_NO_DEVICES = Reason(Cause.TOO_SMALL, "node(s) had lost their devices")


def suitable_for(state: State, slot: Slot, now: int) -> Verdict:
    """A slot goes where a pod with its requests could, under the default policy, if the node is sound."""
    nodes = state.nodes
    verdict = static_filters(
        pod_context(state, Pod(uid="", name="", requests=slot.room, node_requirements=slot.node_requirements), now)
    )
    refusals = [Refusal(_NOT_READY, nodes.column("down", lambda node: node.down_since).codes != 0)]
    if slot.whole_node:
        refusals.append(Refusal(_NO_DEVICES, nodes.column("lost", lambda node: node.lost or None).codes != 0))
    return verdict.after(refusals)


def demand_of_slot(nodes: Nodes, slot: Slot) -> Ints:
    one = demand_of(nodes, slot.room)
    return np.maximum(nodes.allocatable - nodes.exempt, one) if slot.whole_node else one


class SlotSearch:
    """A search for some of a booking's slots, beside the assignments that it keeps. Holds give way to bookings."""

    def __init__(
        self,
        state: State,
        booking: Reservation,
        now: int,
        kept: tuple[Assignment, ...] = (),
        slots: tuple[Slot, ...] = (),
    ) -> None:
        """With `slots`, it looks for those in place of the ones that the booking has."""
        self._slots = slots or booking.slots
        self._state, self._nodes, self._booking, self._now, self._kept = state, state.nodes, booking, now, kept
        wanted = Counter({index: slot.count for index, slot in enumerate(self._slots)})
        for assignment in kept:
            wanted[assignment.slot] -= assignment.count
        self._wanted: Mapping[int, int] = +wanted
        self._pod_sets = [self._pod_set(self._slots[index], count) for index, count in self._wanted.items()]
        self._limits = SlotLimits(state, booking, self._slots, self._pod_sets, kept, now)
        self.breach = ""
        """Of a team's limit, by the first start that one has ruled out."""
        self._schedule = maintenance_schedule(state, now)
        assumptions = for_booking(state, booking, now)
        self._reader = TimelineReader(
            state, rows_of(state.nodes, self._pod_sets), now, assumptions, resource_rows_of(self._pod_sets)
        )

    def at(self, start: int, end: int) -> Steps[Solution]:
        return self._map(start, end, lambda: self._room(start, end), SearchBudget())

    def in_place(self, start: int, end: int) -> Steps[Solution]:
        """With each slot on the node that it has."""
        yield from self._reader.read()
        nodes, assignments = self._nodes, self._booking.status.assignments
        rows = [
            nodes.find(s.node for s in assignments if s.slot == slot for _ in range(s.count)) for slot in self._wanted
        ]
        if breach := self._limits.check(assignments, start, end)[0]:
            return self._over(str(breach))
        return Solution(rows if is_valid(self._room(start, end), self._pod_sets, rows) else [])

    def earliest(self, earliest: int, duration: int) -> Steps[Fit | None]:
        def attempt(start: int, budget: SearchBudget) -> Steps[Solution]:
            end = after(start, duration)
            return self._map(start, end, lambda: self._room(start, end), budget)

        if not (starts := self._limits.open_starts(earliest, duration)):
            self._over(str(self._limits.sure_breach(earliest, after(earliest, duration)) or ""))
            return None
        openings = Openings(self._nodes, self._reader, self._pod_sets, starts[0], duration)
        return (yield from openings.earliest_fit(attempt, starts[1:]))

    def assignments(self, solution: Solution) -> tuple[Assignment, ...]:
        counts = Counter({(assignment.slot, assignment.node): assignment.count for assignment in self._kept})
        for slot, rows in zip(self._wanted, solution.nodes, strict=True):
            counts.update(zip(repeat(slot), self._nodes.named(rows)))
        return tuple(Assignment(*place, counts[place]) for place in sorted(counts))

    def _pod_set(self, slot: Slot, count: int) -> PodSet:
        rows = np.flatnonzero(suitable_for(self._state, slot, self._now).feasible)
        return PodSet(count, demand_of_slot(self._nodes, slot), rows)

    def _room(self, start: int, end: int) -> Ints:
        booked_end = self._booking.status.end
        room = self._reader.room(max(start, self._now), min(end, booked_end))
        self._count_own_room(room)
        # Its owners leave the timeline at its present end, so from then on none of the load is its own.
        later = self._reader.room(max(start, booked_end), end) if booked_end < end else room
        return later if booked_end <= start else np.minimum(room, later)

    def _map(self, start: int, end: int, read_room: Callable[[], Ints], budget: SearchBudget) -> Steps[Solution]:
        """A booking is a promise. So if a pod takes the room during a pause, the search starts over."""

        def check(solution: Solution) -> tuple[Breach | None, list[Budget]]:
            return self._limits.check(self.assignments(solution), start, end)

        if breach := self._limits.sure_breach(start, end):
            return self._over(str(breach))
        while True:
            yield from self._reader.read()
            room, version = read_room(), self._state.profiles.version
            ranked = partial(self._ranked, room, start > self._now, self._held_during(start, end))
            pod_sets = yield from map_in_steps(ranked, self._pod_sets, SETS_AT_ONCE)
            solve = partial(find_solution, room, domains=self._topology(), budget=budget)
            if limited_tenant(self._state, self._booking.namespace):
                solution = yield from solve_within_limits(self._nodes, room, pod_sets, solve, check)
            else:
                solution = yield from solve(pod_sets)
            if solution.breach:
                return self._over(solution.breach)
            is_fresh = version == self._state.profiles.version
            if is_fresh or not solution.nodes or is_valid(read_room(), pod_sets, solution.nodes):
                return solution
            if not budget.spend(len(pod_sets) * len(self._nodes)):
                return Solution(gave_up=True)

    def _over(self, breach: str) -> Solution:
        self.breach = self.breach or breach
        return Solution(breach=breach)

    def _count_own_room(self, room: Ints) -> None:
        """The timeline counts the booking's running owners but not its assignments. Swap the one for the other."""
        nodes, booking, kept = self._nodes, self._booking, by_node(self._kept)
        for name in booking.status.nodes & nodes.rows.keys():
            row = nodes.rows[name]
            if not room[nodes.resources[PODS], row]:
                continue  # closed for maintenance
            profile = self._state.profiles.at(self._now)[row]
            for resource, amount in profile.taken[booking.key].items():
                room[nodes.resources[resource], row] += amount
            for assignment in kept.get(name, ()):
                demand = demand_of_slot(self._nodes, booking.slots[assignment.slot])
                room[:, row] -= demand[:, min(row, demand.shape[1] - 1)] * assignment.count

    def _held_during(self, start: int, end: int) -> Mask:
        holds = (hold.status for hold in self._state.reservations.by_kind[Kind.HOLD].values())
        meeting = (hold for hold in holds if (hold.start or 0) < end and start < hold.end)
        return self._nodes.mask(self._nodes.find(node for hold in meeting for node in hold.nodes))

    def _ranked(self, room: Ints, is_future: bool, held: Mask, pod_set: PodSet) -> PodSet:
        """Its present nodes, then those with no sign of going away, no hold, the tightest fit, and no eviction needed.

        Before the fit, a future booking prefers the nodes that others have booked most of, at any time. The rest of the
        cluster then stays open to pods with no end.
        """
        nodes, rows = self._nodes, pod_set.nodes
        present = nodes.mask(nodes.find(self._booking.status.nodes))
        occupied = how_many_fit(nodes.all_free(), pod_set.demand) == 0
        doomed = self._schedule.start < self._schedule.window_start
        shared = np.minimum(
            how_many_fit(self._state.bounds.current().booked, pod_set.demand), how_many_fit(room, pod_set.demand)
        )
        seats = how_many_fit(room, pod_set.demand)
        keys = [nodes.name_ranks(), occupied, seats, -shared * is_future, held, doomed, ~present]
        return replace(pod_set, nodes=rows[np.lexsort([key[rows] for key in keys])], wanted=self._for_owners(pod_set))

    def _for_owners(self, pod_set: PodSet) -> Ints | None:
        """When the slots are edited: how many each node needs, for the owners that run there."""
        if self._slots == self._booking.slots:
            return None
        taken = np.zeros_like(self._nodes.used)
        for row in self._nodes.find(self._booking.status.nodes).tolist():
            used = self._state.profiles.at(self._now)[row].taken[self._booking.key]
            taken[:, row] = [used[name] * (name != PODS) for name in self._nodes.resources]
        return np.where(pod_set.demand > 0, -(-taken // pod_set.demand.clip(1)), 0).max(axis=0)

    def _topology(self) -> Ints | None:
        if not self._booking.topology:
            return None
        domains = self._nodes.domains(self._booking.topology).codes
        if self._kept:
            domains = domains * (domains == domains[self._nodes.rows[self._kept[0].node]])
        return domains
