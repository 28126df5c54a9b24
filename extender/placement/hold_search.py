"""Finding the nodes for one party's hold."""

from typing import NamedTuple

import numpy as np

from extender.model.claim import Claim, Kind
from extender.model.pod import Pod
from extender.model.times import FOREVER
from extender.placement.fitting import Openings, places_of, room_on
from extender.placement.maintenance import must_end_before_windows
from extender.placement.mapping import Mapping, copies, is_valid
from extender.placement.outlook import outlook
from extender.placement.party import Party
from extender.placement.problem import Problem
from extender.placement.roster import planned_nodes
from extender.placement.timeline import Timeline, View
from extender.state.arrays import Floats, Ints, Mask, Scores
from extender.state.cluster import State


class Pick(NamedTuple):
    assignments: list[tuple[Pod, str]]
    start: int | None
    """None where pods in the way state no end."""
    is_free: bool = False
    """Whether the room is there now, with nobody to evict."""
    shortfall: float = 0


def shortfall(asked: Ints, free: Ints) -> Floats:
    """For each node, the sum over resources of the share of the request that is not free."""
    return (np.maximum(asked - free, 0) / np.maximum(asked, 1)).sum(axis=0)


class HoldSearch:
    """`held` are the nodes of senior holds, and `old` is the party's present one."""

    def __init__(self, state: State, party: Party, now: int, held: Mask, old: Claim | None) -> None:
        self._state, self._nodes, self._party, self._now, self._held = state, state.nodes, party, now, held
        self.problem = Problem(state, party, now)
        self._present = planned_nodes(state, old) if old else {}
        elsewhere = ~state.nodes.mask(state.nodes.find(self._present.values()))
        self._ties: list[Scores] = [state.nodes.name_ranks(), -outlook(state, now).start, elsewhere]

    def pick(self) -> Pick | None:
        state, party, problem, held = self._state, self._party, self.problem, self._held
        if held.any() and not problem.may_fit(self._nodes.allocatable * ~held):
            return None
        closures = outlook(state, self._now).closures if must_end_before_windows(party.lead) else ()
        view = View(state.claims.by_kind[Kind.HOLD], party.priority, evicts_overdue=True, closures=closures)
        timeline = Timeline(state, problem.rows[~held[problem.rows]], self._now, view, places_of(problem.chunks))
        return self._soonest(timeline) or self._nearest(timeline)

    def never_fits(self) -> bool:
        """Whether room is all that it lacks, and no wait would bring that."""
        ever, problem = self._room_ever(), self.problem
        return problem.lacks_only_room and not (
            problem.may_fit(ever) and problem.solve(ever, lambda _: self._ties).nodes
        )

    def _soonest(self, timeline: Timeline) -> Pick | None:
        nodes, problem = self._nodes, self.problem
        openings = Openings(nodes, timeline, problem.chunks, self._now, self._party.run_time(self._state))
        free = nodes.allocatable - nodes.used

        def last_to_free_up(index: int) -> list[Scores]:
            """So that idle nodes stay usable. Of those that are free now, one that needs no eviction is best."""
            return [*self._ties, copies(free, problem.chunks[index].demand) == 0, -openings.first(index)]

        fit = openings.earliest_fit(lambda room, effort: problem.solve(room, last_to_free_up, effort))
        if fit is None or not fit.mapping.nodes:
            return None
        is_free = fit.start == self._now and is_valid(free, problem.chunks, fit.mapping.nodes)
        return Pick(self._assignments(fit.mapping), fit.start, is_free)

    def _nearest(self, timeline: Timeline) -> Pick | None:
        free = room_on(self._nodes, timeline, self._now, self._now + 1)
        gaps = [shortfall(chunks.demand, free) for chunks in self.problem.chunks]
        mapping = self.problem.solve(self._room_ever() * ~self._held, lambda index: [*self._ties, gaps[index]])
        gap = sum(float(gaps[index][rows].sum()) for index, rows in enumerate(mapping.nodes))
        return Pick(self._assignments(mapping), None, shortfall=gap) if mapping.nodes else None

    def _assignments(self, mapping: Mapping) -> list[tuple[Pod, str]]:
        return self.problem.assignments(mapping, lambda pod: self._present.get(pod.uid))

    def _room_ever(self) -> Ints:
        """What each node has beside its endless services, daemons and bookings."""
        nodes = self._nodes
        room = nodes.allocatable - nodes.lasting
        for booking in self._state.claims.by_kind[Kind.BOOKING].values():
            for share in booking.grant.shares if booking.grant.end >= FOREVER else ():
                if (row := nodes.rows.get(share.node)) is not None:
                    slot = booking.slots[share.slot]
                    places, amounts = nodes.vector(slot.room)
                    room[places, row] -= amounts[:, 0] * share.count
                    room[:, row] *= not slot.whole_node
        return room
