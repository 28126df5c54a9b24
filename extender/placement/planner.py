"""The planning pass: everything that Berth does without being asked by kube-scheduler."""

from collections.abc import Callable, Iterable, Iterator

from extender.model.actions import Action, Change, Pause, RequeueAt
from extender.model.times import FOREVER
from extender.placement.autoscaling.scale_down import guard_promised_nodes
from extender.placement.bookings.crons import repeat_bookings
from extender.placement.bookings.lifecycle import grant_bookings, reconcile_bookings
from extender.placement.devices import tend_claims
from extender.placement.eviction.budgets import retry_refused_evictions
from extender.placement.eviction.reclaim import clear_due_reservations
from extender.placement.gangs.lifecycle import reconcile_plans
from extender.placement.gangs.marks import announce_unhonoured_marks
from extender.placement.maintenance.cordons import reconcile_cordons
from extender.placement.maintenance.lifecycle import advance_windows
from extender.placement.queue.metering import meter_usage
from extender.placement.queue.nominations import follow_assumed_pods
from extender.placement.queue.serve import serve_the_queue
from extender.placement.steps import Steps
from extender.state.cluster import State


def plan(state: State, now: int) -> Iterator[Action]:
    """The actions of one pass, one at a time.

    It changes nothing but caches. The caller applies each action to the state before taking the next, so that what is
    planned counts at once, and may apply other events in between, so that no verb waits for a whole pass.
    """
    yield from meter_usage(state, now)
    yield from follow_assumed_pods(state, now)
    yield from retry_refused_evictions(state, now)
    yield from advance_windows(state, now)
    yield from reconcile_cordons(state)
    yield from repeat_bookings(state, now)
    yield from reconcile_bookings(state, now)
    yield from reconcile_plans(state, now)
    yield from grant_bookings(state, now)
    held_room = yield from serve_the_queue(state, now)
    yield from clear_due_reservations(state, held_room, now)
    yield from guard_promised_nodes(state, now)
    yield from tend_claims(state)
    yield from announce_unhonoured_marks(state)


def run_pass(actions: Iterable[Action], execute: Callable[[Change], object]) -> Steps[int]:
    """Carry out a pass, and give the time of the next. `execute` must apply each change to the state."""
    again = FOREVER
    for action in actions:
        if isinstance(action, RequeueAt):
            again = min(again, action.at)
        elif not isinstance(action, Pause):
            execute(action)
        yield Pause()
    return again
