"""Where a pod could ever run: the filters that read only the nodes' definitions, and so can be cached."""

from collections.abc import Hashable
from typing import NamedTuple

from msgspec.structs import replace

from extender.model.annotations import Annotations
from extender.model.constraints import Constraint
from extender.model.pod import NodeRequirements, Pod
from extender.model.resources import Resources
from extender.placement.filters import constraints, drivers, node, resources
from extender.placement.framework import PodContext, Verdict, pod_context
from extender.placement.queries.caches import StateCache, WorkloadCache, on_nodes, on_records
from extender.placement.queries.policy import spec_error
from extender.state.cluster import State

FILTERS = (
    node.refuse_cordoned,
    resources.refuse_too_small,
    node.refuse_by_node_requirements,
    node.refuse_far_from_volumes,
    constraints.refuse_by_constraints,
    drivers.refuse_without_drivers,
    constraints.refuse_by_container_constraints,
)


class _Shown(NamedTuple):
    """All that these filters are shown of a pod. It is also the cache's key, so no pod gets another's answer."""

    requests: Resources
    node_requirements: NodeRequirements
    constraints: tuple[Constraint, ...]
    container_constraints: tuple[tuple[str, Constraint], ...]
    drivers: tuple[str, ...]

    @classmethod
    def of(cls, pod: Pod) -> "_Shown":
        own = pod.annotations
        return cls(pod.requests, pod.node_requirements, own.constraints, own.container_constraints, own.drivers)

    def as_a_pod(self) -> Pod:
        own = Annotations(
            constraints=self.constraints, container_constraints=self.container_constraints, drivers=self.drivers
        )
        return Pod(uid="", name="", requests=self.requests, node_requirements=self.node_requirements, annotations=own)


_VERDICTS: StateCache[Hashable, Verdict] = StateCache(4096, on_nodes)
_UNSUITED: WorkloadCache[tuple[Verdict | None]] = WorkloadCache()


def static_filters(context: PodContext) -> Verdict:
    state, pod = context.state, context.pod

    def verdict() -> Verdict:
        stripped = replace(_Shown.of(pod).as_a_pod(), namespace=pod.namespace, volume_claims=pod.volume_claims)
        return Verdict(context.nodes.present.copy()).after_filters(context._replace(pod=stripped), FILTERS)

    return _VERDICTS.get(state, _key(context), verdict)


def refusal_everywhere(state: State, pod: Pod, now: int) -> Verdict | None:
    """For a waiting pod in no gang that no node suits. It is kept by UID, since `_key` can be slow to compare."""
    if pod.gang or state.unschedulable.get(pod.uid) is not pod:
        return None

    def work_out() -> tuple[Verdict | None]:
        verdict = None if spec_error(state, pod) else static_filters(pod_context(state, pod, now))
        return (None if verdict is None or verdict.feasible.any() else verdict,)

    return _UNSUITED.get(state, pod.uid, (on_nodes(state), on_records(state)), work_out)[0]


def is_judged(context: PodContext) -> bool:
    """Whether `static_filters` has the answer at hand."""
    return _VERDICTS.find(context.state, _key(context)) is not None


def _key(context: PodContext) -> Hashable:
    """Pods whose volumes or runtime classes differ only in name share an answer."""
    pod = context.pod
    volumes = node.volume_affinities(context.state, pod) if pod.volume_claims else ()
    handler = drivers.runtime_handler(context) if pod.node_requirements.runtime_class else ""
    return _Shown.of(pod), volumes, handler, context.rules
