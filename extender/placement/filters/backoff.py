"""The filter for nodes that kube-scheduler has lately rejected for this pod."""

from collections.abc import Iterator

from extender.model.reasons import Cause, Reason
from extender.placement.framework import PodContext, Refusal

_DROPPED = Reason(Cause.DROPPED, "node(s) were rejected by one of kube-scheduler's own filters")


def refuse_dropped(context: PodContext) -> Iterator[Refusal]:
    setbacks = context.state.setbacks.get(context.pod.uid)
    if setbacks and setbacks.drops:
        yield Refusal(
            _DROPPED, context.nodes.mask(context.nodes.find(setbacks.dropped(context.now))) & ~context.offered
        )
