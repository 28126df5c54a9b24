"""Holds: a party that has waited too long for room claims the nodes on which it can start soonest."""

from collections.abc import Generator, Iterator

import numpy as np

from extender.model.actions import Action, Granted, Pause, Progressed, Revisit, Withdrawn
from extender.model.claim import Claim, Grant, Kind, Phase
from extender.model.pod import Pod
from extender.model.times import FOREVER, after
from extender.placement.ask import rules_of
from extender.placement.fitting import Openings, places_of, room_on, warm_up
from extender.placement.maintenance import must_end_before_windows
from extender.placement.mapping import Mapping, copies, is_valid
from extender.placement.outlook import outlook
from extender.placement.party import Party
from extender.placement.problem import Problem, has_too_many_shapes, own_claim
from extender.placement.roster import planned_nodes
from extender.placement.timeline import Timeline, View
from extender.state.arrays import Floats, Ints, Scores
from extender.state.cluster import State

NEVER_FITS = (
    "It holds no node, since it would fit on none even once every pod but the services' and daemons' had ended."
)


def shortfall(asked: Ints, free: Ints) -> Floats:
    """For each node, the sum over resources of the share of the request that is not free."""
    return (np.maximum(asked - free, 0) / np.maximum(asked, 1)).sum(axis=0)


class Holds:
    """Serves one pass, which offers it the parties by seniority. A hold stays in force until it is picked again."""

    def __init__(self, state: State, now: int) -> None:
        self._state, self._now = state, now
        self._rules = rules_of(state).holds
        self._picked: dict[str, Claim] = {}
        self._hopeless: dict[object, str] = {}
        self._rivals: list[tuple[int, set[int]]] = []
        """For each hold with a known start still to come: its priority, and the nodes that its party could use."""
        self.deferred: set[str] = set()
        """The leads of parties that were owed a hold, but have room now and take their turn as backfill."""
        self.notes: dict[str, str] = {}
        """What to tell a party's lead."""

    def consider(self, party: Party) -> Generator[Action, None, bool]:
        """Give the party a hold, if it is owed one."""
        state, now = self._state, self._now
        self._picked = {key: hold for key, hold in self._picked.items() if key in state.claims.live}
        since = party.unschedulable_since
        if len(self._picked) >= self._rules.limit or since is None or party.lead.wishes.interruptible:
            return False
        is_replacement = party.lead.gang is not None and not party.gang
        if now < since + self._rules.after and not is_replacement:
            yield Revisit(since + self._rules.after)
            return False
        if party.likeness in self._hopeless:
            self.notes[party.lead.uid] = self._hopeless[party.likeness]
            return False
        yield from warm_up(state, now)
        old = state.claims.live.get(party.hold_key)
        hold = old if party.lead.uid in state.choices else (yield from self._pick(party, old))
        if hold is None:
            yield Pause()
            return False
        yield from self._install(hold, old)
        self.notes[party.lead.uid] = f"Reservation {hold.name} holds room for it."
        return True

    def withdraw_the_rest(self) -> Iterator[Action]:
        for key in self._state.claims.by_kind[Kind.HOLD].keys() - self._picked.keys():
            yield Withdrawn(key)

    def _install(self, hold: Claim, old: Claim | None) -> Iterator[Action]:
        claims = self._state.claims
        self._picked[hold.key] = hold
        if old is None or old.grant != hold.grant:
            yield Granted(hold)
            rivals = {key for share in hold.grant.shares for key in claims.on.get(share.node, ())}
            for key in (rivals & claims.by_kind[Kind.HOLD].keys()) - {hold.key}:
                yield Withdrawn(key)
        if hold.grant.start is not None and hold.grant.start > self._now:
            yield Revisit(hold.grant.start)

    def _pick(self, party: Party, old: Claim | None) -> Generator[Action, None, Claim | None]:
        state, nodes, now = self._state, self._state.nodes, self._now
        if has_too_many_shapes(state, party):
            return None
        problem = Problem(state, party, now)
        held = nodes.mask(nodes.find(share.node for hold in self._picked.values() for share in hold.grant.shares))
        if held.any() and problem.may_fit(nodes.allocatable) and not problem.may_fit(nodes.allocatable * ~held):
            return None
        closures = outlook(state, now).closures if must_end_before_windows(party.lead) else ()
        view = View(state.claims.by_kind[Kind.HOLD], party.priority, evicts_overdue=True, closures=closures)
        timeline = Timeline(state, problem.rows[~held[problem.rows]], now, view, places_of(problem.chunks))
        present = planned_nodes(state, old) if old else {}

        def last(pod: Pod) -> str | None:
            return present.get(pod.uid)

        elsewhere = ~nodes.mask(nodes.find(present.values()))
        ties: list[Scores] = [nodes.name_ranks(), -outlook(state, now).start, elsewhere]

        run_time = party.run_time(state)
        openings = Openings(nodes, timeline, problem.chunks, now, run_time)
        free_now = nodes.allocatable - nodes.used

        def last_to_free_up(index: int) -> list[Scores]:
            """So that idle nodes stay usable. Of those that are free now, one that needs no eviction is best."""
            return [*ties, copies(free_now, problem.chunks[index].demand) == 0, -openings.first(index)]

        fit = openings.earliest_fit(lambda room, effort: problem.solve(room, last_to_free_up, effort))
        if fit and fit.mapping.nodes:
            if fit.start > now:
                self._rivals.append((party.priority, set(problem.rows.tolist())))
            elif self._defers(party, problem, fit.mapping, free_now):
                self.deferred.add(party.lead.uid)
                return None
            was_due = old is not None and old.is_due(now) and fit.start == now
            start = (old.grant.start or now) if old and was_due else fit.start
            return self._hold(party, problem.assignments(fit.mapping, last), start, after(start, run_time))

        free, ever = room_on(nodes, timeline, now, now + 1), self._room_ever()
        gaps = [shortfall(chunks.demand, free) for chunks in problem.chunks]
        mapping = problem.solve(ever * ~held, lambda index: [*ties, gaps[index]])
        if not mapping.nodes:
            never = problem.lacks_only_room and not problem.solve(ever, lambda _: ties).nodes
            self._hopeless[party.likeness] = self.notes[party.lead.uid] = NEVER_FITS if never else ""
            return None
        hold = self._hold(party, problem.assignments(mapping, last), None, FOREVER)
        gap = sum(float(gaps[index][rows].sum()) for index, rows in enumerate(mapping.nodes))
        return hold if (yield from self._is_patient(party, gap)) else None

    def _defers(self, party: Party, problem: Problem, mapping: Mapping, free: Ints) -> bool:
        """Behind a senior that waits for the same nodes, a party that has room goes in backfill order.

        Otherwise every old party would pass every short one. It cannot starve, since the senior's start is known.
        """
        rows = set(np.concatenate(mapping.nodes).tolist())
        is_behind = any(priority == party.priority and rows <= usable for priority, usable in self._rivals)
        return is_behind and party.run_time(self._state) < FOREVER and is_valid(free, problem.chunks, mapping.nodes)

    def _hold(self, party: Party, assignments: list[tuple[Pod, str]], start: int | None, end: int) -> Claim:
        phase = Phase.ACTIVE if start is not None and start <= self._now else Phase.BOOKED
        message = "Its start is unknown, since pods in its way state no end." if start is None else "Room is held."
        grant = Grant(phase=phase, start=start, end=end, reason="Held", message=message)
        return own_claim(party.hold_key, Kind.HOLD, assignments, grant)

    def _is_patient(self, party: Party, gap: float) -> Generator[Action, None, bool]:
        """A hold whose shortfall has not shrunk for `patience` lapses for as long again."""
        now, patience = self._now, self._rules.patience
        setbacks = self._state.setbacks.get(party.lead.uid)
        least, since = setbacks.progress if setbacks and setbacks.progress else (np.inf, now)
        if now >= since + 2 * patience or (gap < least and now < since + patience):
            since = now
            yield Progressed(party.lead, gap, now)
        holding = now < since + patience
        yield Revisit(since + (patience if holding else 2 * patience))
        return holding

    def _room_ever(self) -> Ints:
        """What each node has beside its endless services, daemons and bookings."""
        state, nodes = self._state, self._state.nodes
        room = nodes.allocatable - nodes.lasting
        for booking in state.claims.by_kind[Kind.BOOKING].values():
            for share in booking.grant.shares if booking.grant.end >= FOREVER else ():
                if (row := nodes.rows.get(share.node)) is not None:
                    slot = booking.slots[share.slot]
                    places, amounts = nodes.vector(slot.room)
                    room[places, row] -= amounts[:, 0] * share.count
                    room[:, row] *= not slot.whole_node
        return room
