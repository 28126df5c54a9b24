"""The filter verb."""

from extender.kube.pods import read_pod
from extender.model.events import Chosen, Dropped, Refused, Released
from extender.model.pod import Pod
from extender.model.reasons import STEERED, Cause, Reason
from extender.placement.preparation import PREPARING, needs_preparing
from extender.placement.stack import (
    SMALLEST_SAMPLE,
    Placement,
    accepts,
    passed_over_with_room,
    place,
    refused_everywhere,
)
from extender.webhook.context import Context, VerbError
from extender.webhook.offers import Offer

_UNKNOWN_NODE = Reason(Cause.UNKNOWN_NODE, "node(s) were not yet known to Berth")


async def filter_nodes(context: Context, offer: Offer) -> dict[str, object]:
    state, now, pod, names = context.state, context.now(), read_pod(offer.pod), offer.names()
    if state.is_bound(pod.uid):
        raise VerbError(f"pod {pod.path} is already bound")
    _release(context, pod, names, now)
    with context.metrics.placements.time():
        placement = (
            refused_everywhere(state, PREPARING) if needs_preparing(state, pod) else place(state, pod, names, now)
        )
    if placement.node or placement.advised:
        context.record(Chosen(pod, placement.node, now))
        return offer.reply([placement.node] if placement.node else list(placement.advised))
    context.record(Refused(pod.uid, placement.verdict.own_reasons(), now))
    if placement.steer_to:
        context.record(Chosen(pod, placement.steer_to, now, steered=True))
    return offer.reply([]) | _failures(context, placement, names)


def _release(context: Context, pod: Pod, names: list[str], now: int) -> None:
    """End the pod's last choice. If this cycle began with our nomination and lacks the node, drop that node."""
    choice = context.state.choices.get(pod.uid)
    if choice is None:
        return
    context.record(Released(pod.uid))
    passed_over = choice.steered and pod.nominated == choice.node and choice.node not in names
    if passed_over and accepts(context.state, pod, choice.node, now):
        context.record(Dropped(pod.uid, choice.node, now))
        # An offer that is no sample shows every node that kube-scheduler rejects. A gang would meet them one by one.
        if pod.gang and len(names) < SMALLEST_SAMPLE:
            for node in passed_over_with_room(context.state, pod, names, now):
                context.record(Dropped(pod.uid, node, now))


def _failures(context: Context, placement: Placement, names: list[str]) -> dict[str, object]:
    """A reason for each offered node or, when the offer is a sample, for each node in the cluster.

    kube-scheduler counts the reasons into the pod's message and requeues the pod whenever that changes, as it would
    with each new sample.
    """
    nodes, verdict = context.state.nodes, placement.verdict
    offered = nodes.mask(nodes.find(names))
    scope = nodes.present if len(names) >= SMALLEST_SAMPLE else offered
    refusals = [(STEERED, nodes.present)] if placement.steer_to else verdict.refusals
    full: dict[str, str] = {}
    unresolvable = dict.fromkeys(names, _UNKNOWN_NODE.text)
    causes = {Cause.UNKNOWN_NODE} if (offered & nodes.present).sum() < len(names) else set()
    for reason, where in refusals:
        if (where & offered).any():
            causes.add(reason.cause)
        # Preemption looks only at `FailedNodes`, and helps only where kube-scheduler itself finds no room.
        helped = where & scope & ~offered & reason.cause.yields_to_preemption
        full.update(dict.fromkeys(nodes.named(helped), reason.text))
        unresolvable.update(dict.fromkeys(nodes.named(where & scope & ~helped), reason.text))
    for cause in causes:
        context.metrics.refusals.labels(cause.value).inc()
    return {"FailedNodes": full, "FailedAndUnresolvableNodes": unresolvable}
