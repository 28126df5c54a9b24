"""One pod's scheduling cycle: what Berth decides when kube-scheduler calls filter, preempt and bind.

Each function is given `record`, which must apply an event to the state at once.
"""

from collections.abc import Callable, Sequence

from extender.model.events import Approved, Assumed, Event, NodeBackedOff, Refused, Released
from extender.model.pod import Pod
from extender.model.reasons import AHEAD, STEERED, Cause, refused_because
from extender.placement.bookings.running_on import as_placed
from extender.placement.eviction.preempt import Candidate, approve, open_approval
from extender.placement.filters.prefilter import PREPARING, needs_preparing
from extender.placement.queries.gang_waits import takes_turns
from extender.placement.queries.gangs import planned_node, starts_singly
from extender.placement.queries.ownership import own_room
from extender.placement.queue.refusals import place_as_its_like
from extender.placement.queue.rivals import has_unlisted_rivals, is_kept_for_another_team, must_give_way
from extender.placement.stack import (
    SMALLEST_SAMPLE,
    Decision,
    accepts,
    passed_over_with_room,
    refused_everywhere,
)
from extender.state.assumed import AssumedPod
from extender.state.cluster import State

_OUT_OF_TURN = refused_because(Cause.GANG, "other members of its gang must be placed first")
_UNRANKED = refused_because(Cause.PREPARING, "Berth has yet to work out which team is ahead")

Recorder = Callable[[Event], None]


def on_filter(state: State, record: Recorder, pod: Pod, offer: Sequence[str], now: int) -> Decision:
    """If no offered node is chosen, the verdict has the reasons for the pod's message."""
    is_out_of_turn = _is_out_of_turn(state, pod)
    was_called = pod.uid in state.assumed
    _end_the_last_cycle(state, record, pod, offer, now)
    if is_out_of_turn or needs_preparing(state, pod, now):
        decision = refused_everywhere(state, _OUT_OF_TURN if is_out_of_turn else PREPARING)
    else:
        decision = place_as_its_like(state, pod, offer, now)
        if not was_called:
            decision = _with_fair_share(state, pod, decision, offer, now)
    if decision.node or decision.advised:
        record(Assumed(as_placed(state, pod, decision.node, now), decision.node, now))
    elif decision.steer_to:
        decision = Decision(refused_everywhere(state, STEERED).verdict, steer_to=decision.steer_to)
        record(Refused(pod.uid, decision.verdict.own_reasons(), now))
        record(Assumed(pod, decision.steer_to, now, steered=True))
    else:
        record(Refused(pod.uid, decision.verdict.own_reasons(), now))
    return decision


def _with_fair_share(state: State, pod: Pod, decision: Decision, offer: Sequence[str], now: int) -> Decision:
    if node := decision.node or decision.steer_to or next(iter(decision.advised), ""):
        if has_unlisted_rivals(state, pod) and not own_room(state, pod, now):
            return refused_everywhere(state, _UNRANKED)
        return refused_everywhere(state, AHEAD) if must_give_way(state, pod, node, now) else decision
    if not decision.verdict.own_reasons() and is_kept_for_another_team(state, pod, offer):
        return refused_everywhere(state, AHEAD)
    return decision


def _is_out_of_turn(state: State, pod: Pod) -> bool:
    if not pod.gang or pod.uid in state.assumed or not planned_node(state, pod) or starts_singly(state, pod):
        return False
    return takes_turns(state, pod.gang.key)


def _end_the_last_cycle(state: State, record: Recorder, pod: Pod, offer: Sequence[str], now: int) -> None:
    """If this cycle began with Berth's nomination and lacks that node, kube-scheduler has rejected it."""
    assumed = state.assumed.get(pod.uid)
    if assumed is None:
        return
    record(Released(pod.uid))
    is_passed_over = assumed.steered and pod.nominated == assumed.node and assumed.node not in offer
    if is_passed_over and accepts(state, pod, assumed.node, now):
        record(NodeBackedOff(pod.uid, assumed.node, now))
        # An offer that is no sample shows every node that kube-scheduler rejects. A gang would meet them one by one.
        if pod.gang and len(offer) < SMALLEST_SAMPLE:
            for node in passed_over_with_room(state, pod, offer, now):
                record(NodeBackedOff(pod.uid, node, now))


def on_preempt(state: State, record: Recorder, pod: Pod, candidates: Sequence[Candidate], now: int) -> Candidate | None:
    """None is a veto."""
    if not pod.gang:
        record(Released(pod.uid))
    earlier = open_approval(state, pod, now)
    approved = approve(state, pod, candidates, now)
    if approved:
        record(Approved(pod.uid, approved.node, approved.victims, now))
    # A veto clears the pod's nomination, so Berth keeps rivals off the room itself. On a reserved node the pod and
    # its victims together would look like an overfilled promise.
    if (kept := earlier or approved) and kept.node not in state.reservations.on:
        record(Assumed(pod, kept.node, now))
    return approved


def on_bind(state: State, record: Recorder, pod: Pod, node: str, now: int) -> AssumedPod | None:
    """None if the node no longer suits. It is checked again if kube-scheduler chose it, or Berth has restarted."""
    assumed = state.assumed.get(pod.uid)
    if assumed is None or assumed.node != node or assumed.steered or not state.nodes.get(node):
        record(Released(pod.uid))
        if not accepts(state, pod, node, now, offered=True):
            return None
        record(Assumed(as_placed(state, pod, node, now), node, now))
    return state.assumed[pod.uid]


def on_failed_binding(state: State, record: Recorder, assumed: AssumedPod, now: int, *, may_be_written: bool) -> None:
    """With no clear refusal the binding may have been written, so the pod goes on counting for a while."""
    if state.assumed.get(assumed.pod.uid) is not assumed:
        return
    record(Assumed(assumed.pod, assumed.node, now) if may_be_written else Released(assumed.pod.uid))
