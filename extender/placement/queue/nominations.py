"""Seeing assumed pods through: nominating the nodes of those that are steered, and giving up on what is stale."""

from collections.abc import Iterator, Mapping

from extender.model.actions import Action, Nominate, RequeueAt, Unnominate
from extender.model.events import Forgotten, NodeBackedOff, PlanFailed, Released, TurnMissed
from extender.model.reasons import STEERED
from extender.placement.queries.gang_waits import unknown_cause
from extender.placement.queries.gangs import planned_node
from extender.state.assumed import AssumedPod
from extender.state.cluster import State

_PATIENCE = 45
"""How long a pod is assumed. Longer than kube-scheduler's longest back-off, and than a bind."""
_LONG_PATIENCE = 660
"""For a pod whose volumes or devices kube-scheduler may take ten minutes to bind, or whose binding we have posted."""
_CLEARINGS = 3
"""The attempt during which a nomination was made may clear it, so one clearing proves nothing."""
TURN = 5
"""The longest that room stays idle for a team that is ahead."""
_FOR_ITS_CACHE = 2
"""kube-scheduler may see a victim go a moment after Berth does."""
_FOR_AN_UNKNOWN_CAUSE = 4
_FOR_THE_LAST = 12
"""Once other members have come to filter. Longer than kube-scheduler's longest back-off."""


def follow_assumed_pods(state: State, now: int) -> Iterator[Action]:
    arrivals: dict[str, int] = {}
    for assumed in state.assumed.values():
        if assumed.pod.gang and not assumed.steered:
            arrivals[assumed.pod.gang.key] = max(assumed.at, arrivals.get(assumed.pod.gang.key, 0))
    for uid, assumed in list(state.assumed.items()):
        if state.assumed.get(uid) is not assumed:
            continue
        if assumed.steered and assumed.pod.gang and planned_node(state, assumed.pod):
            yield from _follow_member(state, assumed, assumed.pod.gang.key, arrivals, now)
            continue
        if assumed.steered and assumed.is_turn:
            yield from _follow_turn(state, assumed, now)
            continue
        waits_in_pre_bind = assumed.pod.volume_claims or state.devices.claims.is_being_attached(assumed.pod)
        slow = assumed.bind_sent or (waits_in_pre_bind and not assumed.steered)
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


def _follow_turn(state: State, assumed: AssumedPod, now: int) -> Iterator[Action]:
    """Other teams wait for that room, so the pod gets one attempt."""
    pod, lapses = state.pods.get(assumed.pod.uid, assumed.pod), assumed.at + TURN
    if now >= lapses or assumed.cleared >= _CLEARINGS - 1:
        yield Released(pod.uid)
        yield TurnMissed(pod, now)
        yield Unnominate(pod)
        return
    if not assumed.nominated:
        yield _nominate(state, assumed, now)
    yield RequeueAt(lapses)


def _follow_member(
    state: State, assumed: AssumedPod, key: str, arrivals: Mapping[str, int], now: int
) -> Iterator[Action]:
    """A member that fits no node never reaches filter. Only its nomination, its message and the time tell."""
    pod, since = state.pods.get(assumed.pod.uid, assumed.pod), max(assumed.at, arrivals.get(key, 0))
    if assumed.cleared >= _CLEARINGS - 1:
        lapses = assumed.at + _FOR_ITS_CACHE
    elif unknown_cause(pod):
        lapses = since + _FOR_AN_UNKNOWN_CAUSE
    else:
        lapses = since + (_FOR_THE_LAST if key in arrivals else _PATIENCE)
    if now >= lapses:
        yield NodeBackedOff(pod.uid, assumed.node, now, by_scheduler=False)
        yield PlanFailed(key, pod, now, was_refused=bool(assumed.cleared or unknown_cause(pod)))
        return
    if not assumed.nominated:
        yield _nominate(state, assumed, now)
    yield RequeueAt(lapses)


def _nominate(state: State, assumed: AssumedPod, now: int) -> Action:
    """The failed attempt would clear the nomination, so wait for it. A repeated failure never shows."""
    pod = state.pods.get(assumed.pod.uid, assumed.pod)
    if STEERED.text in pod.message or assumed.cleared or now > assumed.at + 1:
        return Nominate(pod, assumed.node, now)
    return RequeueAt(assumed.at + 2)
