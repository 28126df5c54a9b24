"""The planning pass: everything that Berth does without being asked by kube-scheduler."""

from collections.abc import Iterator

from extender.model.actions import Action
from extender.model.policy import Backfill
from extender.placement.ask import rules_of
from extender.placement.bookings import grant_bookings, keep_bookings
from extender.placement.cordons import settle_cordons
from extender.placement.drains import advance_windows
from extender.placement.evictions import clear_due_claims
from extender.placement.holds import Holds
from extender.placement.party import Party
from extender.placement.scale_down import guard_promised_nodes
from extender.placement.steering import follow_choices
from extender.placement.waking import Waker
from extender.state.cluster import State


def plan(state: State, now: int) -> Iterator[Action]:
    """The actions of one pass, one at a time.

    It changes nothing itself. The caller applies each action to the state before taking the next, so that what is
    planned counts at once, and may apply other events in between, so that no verb waits for a whole pass.
    """
    yield from follow_choices(state, now)
    yield from advance_windows(state, now)
    yield from settle_cordons(state)
    yield from keep_bookings(state, now)
    yield from grant_bookings(state, now)
    yield from _serve_the_queue(state, now)
    yield from clear_due_claims(state, now)
    yield from guard_promised_nodes(state)


def _serve_the_queue(state: State, now: int) -> Iterator[Action]:
    """Holds first, by seniority. Then the rest backfill, by priority and in the policy's order."""
    holds, waker = Holds(state, now), Waker(state, now)
    parties = [Party((pod,)) for pod in state.stuck.values() if not pod.gated]
    others = []
    for party in sorted(parties, key=lambda party: party.seniority):
        if party.is_waiting(state) and (yield from holds.consider(party)):
            yield from waker.attend(party.lead, holds.notes[party.lead.uid], holding=True)
        else:
            others.append(party)
    yield from holds.withdraw_the_rest()
    if rules_of(state).holds.backfill is Backfill.SHORTEST:
        others.sort(key=lambda party: (-party.lead.priority, party.run_time(state)))
    waker = Waker(state, now)
    for party in others:
        if party.is_waiting(state):
            yield from waker.attend(party.lead, holds.notes.get(party.lead.uid, ""), holding=False)
