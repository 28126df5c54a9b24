"""The filter for nodes that kube-scheduler has lately rejected for this pod."""

from collections.abc import Iterator

from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal
from extender.state.arrays import Mask

_DROPPED = Reason(Cause.DROPPED, "node(s) were rejected by one of kube-scheduler's own filters")


def refuse_backed_off(context: PodContext, _: Mask) -> Iterator[Refusal]:
    attempts = context.state.attempts.get(context.pod.uid)
    if attempts and attempts.node_backoffs:
        yield Refusal(
            _DROPPED, context.nodes.mask(context.nodes.find(attempts.backed_off(context.now))) & ~context.offered
        )
