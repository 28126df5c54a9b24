"""Where a pod could ever run: the filters that read only the nodes' definitions, and so can be cached."""

from itertools import chain

from extender.placement.filters import constraints, drivers, node, resources
from extender.placement.framework import PodContext, Verdict

FILTERS = (
    node.refuse_cordoned,
    resources.refuse_too_small,
    node.refuse_by_node_requirements,
    node.refuse_far_from_volumes,
    constraints.refuse_by_constraints,
    drivers.refuse_without_drivers,
    constraints.refuse_by_container_constraints,
)


def static_filters(context: PodContext) -> Verdict:
    pod, annotations = context.pod, context.pod.annotations
    everything_the_filters_read = (
        pod.requests,
        pod.node_requirements,
        node.volume_affinities(context.state, pod) if pod.volume_claims else (),
        drivers.runtime_handler(context) if pod.node_requirements.runtime_class else "",
        context.rules,
        annotations.constraints,
        annotations.container_constraints,
        annotations.drivers,
    )
    return context.nodes.memo.get(
        everything_the_filters_read,
        lambda: Verdict(context.nodes.present.copy()).after(
            chain.from_iterable(each_filter(context) for each_filter in FILTERS)
        ),
    )
