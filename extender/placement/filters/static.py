"""Where a pod could ever run: the filters that read only the nodes' definitions, and so can be cached."""

from collections.abc import Hashable

from msgspec.structs import replace

from extender.model.annotations import Annotations
from extender.model.pod import Pod
from extender.placement.filters import constraints, drivers, node, resources
from extender.placement.framework import PodContext, Verdict
from extender.placement.queries.caches import StateCache, on_nodes

FILTERS = (
    node.refuse_cordoned,
    resources.refuse_too_small,
    node.refuse_by_node_requirements,
    node.refuse_far_from_volumes,
    constraints.refuse_by_constraints,
    drivers.refuse_without_drivers,
    constraints.refuse_by_container_constraints,
)


_VERDICTS: StateCache[Hashable, Verdict] = StateCache(1024, on_nodes)


def static_filters(context: PodContext) -> Verdict:
    state, pod = context.state, _stripped(context.pod)
    records = (
        node.volume_affinities(state, pod) if pod.volume_claims else (),
        drivers.runtime_handler(context) if pod.node_requirements.runtime_class else "",
    )
    key = replace(pod, namespace="", volume_claims=()), records, context.rules
    return _VERDICTS.get(
        state, key, lambda: Verdict(context.nodes.present.copy()).after_filters(context._replace(pod=pod), FILTERS)
    )


def _stripped(pod: Pod) -> Pod:
    """All that these filters are shown of a pod. It is also the cache's key, so no pod gets another's answer."""
    annotations = pod.annotations
    return Pod(
        uid="",
        name="",
        namespace=pod.namespace,
        requests=pod.requests,
        node_requirements=pod.node_requirements,
        volume_claims=pod.volume_claims,
        annotations=Annotations(
            constraints=annotations.constraints,
            container_constraints=annotations.container_constraints,
            drivers=annotations.drivers,
        ),
    )
