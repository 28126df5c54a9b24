"""The filter verb."""

import msgspec

from extender.kube.decode.pods import read_pod
from extender.model.reasons import Cause, Reason
from extender.placement.cycle import on_filter
from extender.placement.framework import Refusal, Verdict
from extender.placement.stack import (
    SMALLEST_SAMPLE,
)
from extender.webhook.context import Context, VerbError
from extender.webhook.offers import Offer

_UNKNOWN_NODE = Reason(Cause.UNKNOWN_NODE, "node(s) were not yet known to Berth")


async def filter_nodes(context: Context, offer: Offer) -> dict[str, object]:
    state, now, names = context.state, context.now(), offer.names()
    pod = state.completed(read_pod(offer.pod))
    if state.is_bound(pod.uid):
        raise VerbError(f"pod {pod.path} is already bound")
    with context.metrics.placements.time():
        decision = on_filter(state, context.record, pod, names, now)
    if decision.node or decision.advised:
        return offer.reply([decision.node] if decision.node else list(decision.advised))
    return offer.reply([]) | _failures(context, decision.verdict, names)


def _failures(context: Context, verdict: Verdict, names: list[str]) -> dict[str, object]:
    """A reason for each offered node or, when the offer is a sample, for each node in the cluster.

    kube-scheduler counts the reasons into the pod's message and requeues the pod whenever that changes, as it would
    with each new sample.
    """
    nodes = context.state.nodes
    rows = nodes.find(names)
    offered = nodes.mask(rows)
    scope = nodes.present if len(names) >= SMALLEST_SAMPLE else offered
    unknown = () if nodes.present[rows].sum() == len(names) else tuple(name for name in names if not nodes.get(name))
    causes = {reason.cause for reason, where in verdict.refusals if where[rows].any()}
    for cause in causes | ({Cause.UNKNOWN_NODE} if unknown else set()):
        context.metrics.refusals.labels(cause.value).inc()
    # Preemption looks only at `FailedNodes`, and helps only where kube-scheduler itself finds no room.
    helped = {reason: scope & ~offered & reason.cause.yields_to_preemption for reason, _ in verdict.refusals}
    full = [Refusal(reason, where & helped[reason]) for reason, where in verdict.refusals]
    rest = [Refusal(reason, where & scope & ~helped[reason]) for reason, where in verdict.refusals]
    return {"FailedNodes": _encoded(context, full), "FailedAndUnresolvableNodes": _encoded(context, rest, unknown)}


def _encoded(context: Context, refusals: list[Refusal], unknown: tuple[str, ...] = ()) -> msgspec.Raw:
    """Pods that are alike get the same thousands of entries, so the last few such replies are kept."""
    nodes = context.state.nodes

    def encode() -> msgspec.Raw:
        texts = dict.fromkeys(unknown, _UNKNOWN_NODE.text)
        for reason, where in refusals:
            texts.update(dict.fromkeys(nodes.named(where), reason.text))
        return msgspec.Raw(msgspec.json.encode(texts))

    return context.replies.get(
        nodes.version, (unknown, *((reason, where.tobytes()) for reason, where in refusals)), encode
    )
