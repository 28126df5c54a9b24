"""The planning pass: everything that Berth does without being asked by kube-scheduler."""

from collections.abc import Iterator

from extender.model.actions import Action
from extender.placement.steering import follow_choices
from extender.placement.waking import Waker
from extender.state.cluster import State


def plan(state: State, now: int) -> Iterator[Action]:
    """The actions of one pass, one at a time.

    It changes nothing itself. The caller applies each action to the state before taking the next, so that what is
    planned counts at once, and may apply other events in between, so that no verb waits for a whole pass.
    """
    yield from follow_choices(state, now)
    waker = Waker(state, now)
    for pod in sorted(state.stuck.values(), key=lambda pod: (-pod.priority, pod.created, pod.path)):
        if pod.uid in state.stuck and pod.uid not in state.choices and not pod.gated:
            yield from waker.attend(state.stuck[pod.uid])
