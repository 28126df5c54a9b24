"""Whom waiting pods may have evicted."""

from collections.abc import Sequence
from typing import NamedTuple

from extender.model.pod import Pod
from extender.model.policy import Evictions
from extender.model.records import VolumeClaim
from extender.placement.queries.policy import rules_of
from extender.placement.timeline.profile import ANY_PRIORITY
from extender.state.cluster import State


class Rights(NamedTuple):
    may_evict: int
    """The highest priority of the interruptible and overdue pods that may go."""
    spares: frozenset[str] = frozenset()
    """The kin that never goes, since a workload gains nothing by evicting itself."""
    preempts_below: int = -ANY_PRIORITY
    """Any pod below this priority may go too, as a last resort."""
    is_booked: bool = False


NO_RIGHTS = Rights(-ANY_PRIORITY)


def rights_of(state: State, pods: Sequence[Pod], now: int, *, is_gang: bool = False, is_booked: bool = False) -> Rights:
    """Of a hold, or of a gang's plan. `is_booked` tells that the room is in a due booking of theirs."""
    attempts = [state.attempts[pod.uid] for pod in pods if pod.uid in state.attempts]
    is_reported = rules_of(state).evictions is Evictions.REPORTED and any(each.reported for each in attempts)
    was_in_vain = not is_booked and any(now < each.evicts_from for each in attempts)
    if is_reported or was_in_vain or any(pod.is_interruptible or _lacks_a_volume(state, pod) for pod in pods):
        return NO_RIGHTS
    priority = min(pod.priority for pod in pods)
    preempts_below = priority if is_gang and all(pod.preempts for pod in pods) else -ANY_PRIORITY
    if is_booked:
        return Rights(ANY_PRIORITY, frozenset(), preempts_below, is_booked=True)
    return Rights(priority, _kin_at_work(state, pods), preempts_below)


def _kin_at_work(state: State, pods: Sequence[Pod]) -> frozenset[str]:
    """Only the kin that has pods on nodes, so that most workloads share one timeline."""
    samples = {(pod.controller, pod.gang): pod for pod in pods}.values()
    return frozenset(key for pod in samples for key in pod.kin if key in state.node_pods.kin)


def _lacks_a_volume(state: State, pod: Pod) -> bool:
    """kube-scheduler would turn it away whatever room it got."""
    return any(f"{pod.namespace}/{name}" not in state.all(VolumeClaim) for name in pod.volume_claims)
