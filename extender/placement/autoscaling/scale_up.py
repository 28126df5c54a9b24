"""Whether an autoscaler would add a node for a pod."""

from itertools import chain

from extender.model.pod import Pod
from extender.placement.filters import node, pod_conflicts, resources
from extender.placement.framework import Verdict, pod_context
from extender.state.cluster import State

_BUILT_IN_FILTERS = (
    node.refuse_cordoned,
    resources.refuse_too_small,
    node.refuse_by_node_requirements,
    node.refuse_far_from_volumes,
    pod_conflicts.refuse_taken_ports,
    pod_conflicts.refuse_by_anti_affinity,
    resources.refuse_full,
)


def looks_schedulable(state: State, pod: Pod, now: int) -> bool:
    """Whether kube-scheduler's own filters pass some node. If so, no autoscaler will add one."""
    context = pod_context(state, pod, now)
    return bool(
        Verdict(state.nodes.present)
        .after(chain.from_iterable(each(context) for each in _BUILT_IN_FILTERS))
        .feasible.any()
    )
