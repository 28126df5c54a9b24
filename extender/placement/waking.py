"""Waking the pods that Berth refused, and telling waiting pods what it knows."""

from collections.abc import Hashable, Iterator
from functools import lru_cache

from extender.model.actions import Action, Nominate, Pause, Revisit, Tell, Wake
from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason
from extender.placement.stack import place
from extender.state.cluster import State

_NO_AUTOSCALER = " No autoscaler will add a node for this pod, since autoscalers do not see Berth's refusals."


class Waker:
    """Serves one pass. Pods that are alike share one refusal, so that thousands may wait at little cost."""

    def __init__(self, state: State, now: int) -> None:
        self._state = state
        self._now = now
        self._refused: dict[Hashable, frozenset[Reason]] = {}

    def attend(self, pod: Pod) -> Iterator[Action]:
        state, now = self._state, self._now
        setbacks = state.setbacks.get(pod.uid)
        dropped = setbacks.dropped(now) if setbacks else {}
        if dropped:
            yield Revisit(min(dropped.values()))
        alike = pod.uid if dropped else likeness(pod)
        if alike not in self._refused:
            placement = place(state, pod, None, now)
            if placement.node:
                yield Nominate(pod, placement.node, now) if self._awaits_berth(pod) else Pause()
                return
            self._refused[alike] = placement.verdict.own_reasons()
        reasons = self._refused[alike]
        in_message = setbacks.reasons if setbacks else None
        news = _news(reasons, met_filter=in_message is not None)
        if in_message is not None and in_message != reasons:
            yield Wake(pod, reasons)
        elif news and news != (setbacks.told if setbacks else ""):
            yield Tell(pod, news)
        else:
            yield Pause()

    def _awaits_berth(self, pod: Pod) -> bool:
        """Whether Berth refused it. kube-scheduler retries by itself those that only its own filters refused."""
        setbacks = self._state.setbacks.get(pod.uid)
        if setbacks and setbacks.reasons is not None:
            return True
        # After a restart, only the time tells that an earlier process may have refused it.
        return (pod.unschedulable_since or 0) <= self._state.started


def likeness(pod: Pod) -> Hashable:
    """Everything that the stack reads of a pod to refuse it."""
    return (
        (pod.namespace, pod.labels, pod.controller, pod.priority),
        (pod.requests, pod.reach, pod.wishes, pod.ports, pod.aversions, pod.volume_claims),
    )


@lru_cache(maxsize=1024)
def _news(reasons: frozenset[Reason], *, met_filter: bool) -> str:
    texts = sorted(reason.text for reason in reasons if reason.cause is not Cause.DROPPED)
    if not texts:
        return ""
    return f"Berth cannot place the pod: {'; '.join(texts)}." + (_NO_AUTOSCALER if met_filter else "")
