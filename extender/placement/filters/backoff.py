"""The stage for nodes that kube-scheduler has lately rejected for this pod."""

from collections.abc import Iterator

from extender.model.reasons import Cause, Reason
from extender.placement.framework import Ask, Refusal

_DROPPED = Reason(Cause.DROPPED, "node(s) were rejected by one of kube-scheduler's own filters")


def refuse_dropped(ask: Ask) -> Iterator[Refusal]:
    setbacks = ask.state.setbacks.get(ask.pod.uid)
    if setbacks and setbacks.drops:
        yield Refusal(_DROPPED, ask.nodes.mask(ask.nodes.find(setbacks.dropped(ask.now))) & ~ask.offered)
