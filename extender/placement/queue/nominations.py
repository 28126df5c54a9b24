"""Seeing choices in flight through: nominating the nodes of steered pods, and giving up on what is stale."""

from collections.abc import Iterator

from extender.model.actions import Action, Nominate, Revisit
from extender.model.events import Dropped, Forgotten, Released
from extender.model.reasons import STEERED
from extender.state.attempts import Choice
from extender.state.cluster import State

_PATIENCE = 45
"""How long a choice counts. Longer than kube-scheduler's longest back-off, and than a bind."""
_LONG_PATIENCE = 660
"""For a pod with volumes, which kube-scheduler may take ten minutes to bind, or whose binding we have posted."""
_CLEARINGS = 3
"""The attempt during which a nomination was made may clear it, so one clearing proves nothing."""


def follow_choices(state: State, now: int) -> Iterator[Action]:
    for uid, choice in list(state.choices.items()):
        if state.choices.get(uid) is not choice:
            continue
        slow = choice.posted or (choice.pod.volume_claims and not choice.steered)
        lapses = choice.at + (_LONG_PATIENCE if slow else _PATIENCE)
        if now >= lapses or choice.cleared >= _CLEARINGS:
            yield Dropped(uid, choice.node, now) if choice.steered else Released(uid)
            continue
        if choice.steered and not choice.nominated:
            yield _nominate(state, choice, now)
        yield Revisit(lapses)
    for uid in state.setbacks.keys() - state.stuck.keys():
        if uid in state.setbacks and now >= state.setbacks[uid].at + _LONG_PATIENCE:
            yield Forgotten(uid)


def _nominate(state: State, choice: Choice, now: int) -> Action:
    """The failed attempt would clear the nomination, so wait for it. A repeated failure never shows."""
    pod = state.pods.get(choice.pod.uid, choice.pod)
    if STEERED.text in pod.message or choice.cleared or now > choice.at + 1:
        return Nominate(pod, choice.node, now)
    return Revisit(choice.at + 2)
