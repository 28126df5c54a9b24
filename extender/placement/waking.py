"""Waking the pods that Berth refused, and telling waiting pods what it knows."""

from collections.abc import Hashable, Iterator
from functools import lru_cache

from extender.model.actions import Action, Nominate, Pause, Revisit, Tell, Wake
from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.placement.ownership import own_bookings
from extender.placement.stack import place
from extender.state.cluster import State

_NO_AUTOSCALER = " No autoscaler will add a node for this pod, since autoscalers do not see Berth's refusals."


class Waker:
    """Serves one pass. Pods that are alike share one refusal, so that thousands may wait at little cost."""

    def __init__(self, state: State, now: int) -> None:
        self._state = state
        self._now = now
        self._refused: dict[Hashable, frozenset[Reason]] = {}

    def attend(self, pod: Pod, note: str, *, holding: bool) -> Iterator[Action]:
        """A holder is nominated even if Berth never refused it: only so can kube-scheduler reject its node."""
        state, now = self._state, self._now
        if pod.uid in state.choices or pod.uid not in state.stuck:
            return
        setbacks = state.setbacks.get(pod.uid)
        dropped = setbacks.dropped(now) if setbacks else {}
        alike = pod.uid if dropped or holding else pod.likeness
        if alike not in self._refused:
            placement = place(state, pod, None, now)
            if placement.node:
                yield Nominate(pod, placement.node, now) if holding or self._awaits_berth(pod) else Pause()
                return
            self._refused[alike] = placement.verdict.own_reasons()
        reasons = self._refused[alike]
        in_message = setbacks.reasons if setbacks else None
        news = _news(reasons, note, met_filter=in_message is not None)
        yield Wake(pod, reasons) if in_message is not None and in_message != reasons else Pause()
        if news and news != (setbacks.told if setbacks else ""):
            yield Tell(pod, news)
        if dropped:
            yield Revisit(min(dropped.values()))

    def _awaits_berth(self, pod: Pod) -> bool:
        """Whether Berth refused it, or owes it room. kube-scheduler retries the others by itself."""
        setbacks = self._state.setbacks.get(pod.uid)
        if (setbacks and setbacks.reasons is not None) or own_bookings(self._state, pod, self._now):
            return True
        # After a restart, only the time tells that an earlier process may have refused it.
        return (pod.unschedulable_since or 0) <= self._state.started


@lru_cache(maxsize=1024)
def _news(reasons: frozenset[Reason], note: str, *, met_filter: bool) -> str:
    texts = sorted(reason.text for reason in reasons if reason.cause is not Cause.DROPPED)
    if not texts:
        return note and f"The pod waits for room. {note}"
    return f"Berth cannot place the pod: {'; '.join(texts)}.{_NO_AUTOSCALER if met_filter else ''} {note}".rstrip()
