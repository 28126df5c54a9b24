"""Seeing assumed pods through: nominating the nodes of those that are steered, and giving up on what is stale."""

from collections.abc import Iterator

from extender.model.actions import Action, Nominate, RequeueAt
from extender.model.events import Forgotten, NodeBackedOff, Released
from extender.model.reasons import STEERED
from extender.state.assumed import AssumedPod
from extender.state.cluster import State

_PATIENCE = 45
"""How long a pod is assumed. Longer than kube-scheduler's longest back-off, and than a bind."""
_LONG_PATIENCE = 660
"""For a pod with volumes, which kube-scheduler may take ten minutes to bind, or whose binding we have posted."""
_CLEARINGS = 3
"""The attempt during which a nomination was made may clear it, so one clearing proves nothing."""


def follow_assumed_pods(state: State, now: int) -> Iterator[Action]:
    for uid, assumed in list(state.assumed.items()):
        if state.assumed.get(uid) is not assumed:
            continue
        slow = assumed.bind_sent or (assumed.pod.volume_claims and not assumed.steered)
        lapses = assumed.at + (_LONG_PATIENCE if slow else _PATIENCE)
        if now >= lapses or assumed.cleared >= _CLEARINGS:
            if assumed.steered:
                yield NodeBackedOff(uid, assumed.node, now)
            else:
                yield Released(uid)
            continue
        if assumed.steered and not assumed.nominated:
            yield _nominate(state, assumed, now)
        yield RequeueAt(lapses)
    for uid in state.attempts.keys() - state.unschedulable.keys():
        if uid in state.attempts and now >= state.attempts[uid].at + _LONG_PATIENCE:
            yield Forgotten(uid)


def _nominate(state: State, assumed: AssumedPod, now: int) -> Action:
    """The failed attempt would clear the nomination, so wait for it. A repeated failure never shows."""
    pod = state.pods.get(assumed.pod.uid, assumed.pod)
    if STEERED.text in pod.message or assumed.cleared or now > assumed.at + 1:
        return Nominate(pod, assumed.node, now)
    return RequeueAt(assumed.at + 2)
