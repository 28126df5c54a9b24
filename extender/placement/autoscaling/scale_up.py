"""Whether an autoscaler would add a node for a pod."""

from extender.model.pod import Pod
from extender.placement.framework import pod_context
from extender.placement.stack import filter_as_kube_scheduler
from extender.state.cluster import State


def looks_schedulable(state: State, pod: Pod, now: int) -> bool:
    """Whether kube-scheduler's own filters pass some node. If so, no autoscaler will add one."""
    return bool(filter_as_kube_scheduler(pod_context(state, pod, now)).feasible.any())
