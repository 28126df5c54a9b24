"""The room that each node has for a gang that starts now."""

from collections.abc import Iterator

import numpy as np

from extender.model.actions import Action
from extender.model.reservation import Reservation
from extender.model.resources import PODS
from extender.model.times import after
from extender.placement.eviction.victims import Site
from extender.placement.fit.earliest import resource_rows_of
from extender.placement.fit.pod_sets import FitProblem
from extender.placement.fit.solver import how_many_fit
from extender.placement.queries.ownership import own_bookings, spare_in
from extender.placement.queries.visibility import Rights, for_gang, rights_of
from extender.placement.queries.workload import Workload
from extender.placement.timeline.reader import TimelineReader
from extender.placement.timeline.timeline import ANY_PRIORITY, Assumptions
from extender.state.arrays import Ints, Rows
from extender.state.cluster import State


class GangRoom:
    """`freed` is what preemption would free, if the gang is to preempt."""

    def __init__(
        self, state: State, workload: Workload, problem: FitProblem, now: int, freed: Ints | None = None
    ) -> None:
        self._state, self._workload, self._problem, self._now, self._freed = state, workload, problem, now, freed
        self._rights = rights_of(state, workload.members, now, is_gang=True)
        self._end = now + 1 if workload.is_interruptible else after(now, workload.run_time(state))
        self._everywhere = self._reader_of(problem.rows, for_gang(state, workload, self._rights, freed))
        self.confined_to = ""
        """The key of the one booking whose room counts, if the gang fits in that."""
        self._booked: dict[int, Rights] = {}
        """The rows of the gang's due bookings, each with its rights there."""

    def site(self, row: int) -> Site:
        """After `present`. Only a gang that is to preempt sees lower priorities as candidates."""
        return self._site(row, self._booked.get(row, self._rights))

    def unbooked_site(self, row: int) -> Site:
        """A booking is a right to room, and none to evict a pod that bars the gang by a rule."""
        return self._site(row, self._rights)

    def _site(self, row: int, rights: Rights) -> Site:
        if self._freed is None:
            rights = rights._replace(preempts_below=-ANY_PRIORITY)
        return Site(self._state, row, rights, self._now)

    def read(self) -> Iterator[Action]:
        """Do the slow part of `present` ahead."""
        return self._everywhere.read()

    def present(self) -> Ints:
        """Over the gang's run. On the nodes of its booking, what is left of that booking until its end."""
        if self.confined_to:
            live = self._state.reservations.live.get(self.confined_to)
            return self._inside(live) if live else np.zeros_like(self._state.nodes.used)
        found, demand = self._everywhere.room(self._now, self._end), self._problem.pod_sets[-1].demand
        for booking in own_bookings(self._state, self._workload.first, self._now):
            if all(map(booking.selects, self._workload.members)):
                inside = self._inside(booking)
                found = np.where(how_many_fit(inside, demand) > how_many_fit(found, demand), inside, found)
        return found

    def due_bookings(self) -> list[Reservation]:
        bookings = own_bookings(self._state, self._workload.first, self._now)
        due = (each for each in bookings if each.is_due(self._now) and not each.status.risk)
        return [each for each in due if all(map(each.selects, self._workload.members))]

    def spare_of(self, booking: Reservation) -> Ints:
        """What the booking's nodes would have for the gang once they were cleared."""
        room = self._state.nodes.allocatable * self._state.nodes.mask(self._state.nodes.find(booking.status.nodes))
        return self._within_spare(room, booking)

    def _inside(self, booking: Reservation) -> Ints:
        state, nodes, now = self._state, self._state.nodes, self._now
        rows = np.sort(nodes.find(booking.status.nodes))
        # A due booking is cleared of interruptible and overdue pods whatever their priority.
        rights = self._rights
        if booking.is_due(now) and self._freed is None:
            rights = rights_of(state, self._workload.members, now, is_gang=True, is_booked=True)
            self._booked |= dict.fromkeys(rows.tolist(), rights)
        assumptions = for_gang(state, self._workload, rights, self._freed, inside=booking)
        return self._within_spare(self._reader_of(rows, assumptions).room(now, booking.status.end), booking)

    def _within_spare(self, room: Ints, booking: Reservation) -> Ints:
        state, nodes = self._state, self._state.nodes
        for row in nodes.find(booking.status.nodes).tolist():
            for name, amount in spare_in(state, booking, row, self._now, self._workload.gang).items():
                if name in nodes.resources and name != PODS:
                    room[nodes.resources[name], row] = min(room[nodes.resources[name], row], amount)
        return room

    def _reader_of(self, rows: Rows, assumptions: Assumptions) -> TimelineReader:
        return TimelineReader(self._state, rows, self._now, assumptions, resource_rows_of(self._problem.pod_sets))
