"""A pod's node selector, affinities and tolerations."""

from functools import lru_cache

import msgspec
from msgspec import Raw, field

from extender.kube.wire import LabelSelector, NodeSelector, Wire
from extender.model.pod import AntiAffinityTerm, NodeRequirements
from extender.model.selectors import HOSTNAME, Toleration, selector_of

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_MODELLED_SIZE = 24
"""In terms, requirements and values. Each is tested on many pods, so larger anti-affinity is left to kube-scheduler."""


class _NodeAffinity(Wire):
    required: NodeSelector | None = field(name=_REQUIRED, default=None)
    preferred: list[Raw] | None = field(name=_PREFERRED, default=None)


class _PodTerm(Wire):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] | None = None
    namespace_selector: LabelSelector | None = None


class _PodAffinity(Wire):
    required: list[_PodTerm] | None = field(name=_REQUIRED, default=None)
    preferred: list[Raw] | None = field(name=_PREFERRED, default=None)


class _Affinity(Wire):
    node_affinity: _NodeAffinity | None = None
    pod_affinity: _PodAffinity | None = None
    pod_anti_affinity: _PodAffinity | None = None


@lru_cache(maxsize=8192)
def read_affinity(
    namespace: str, selector: bytes, affinity: bytes, tolerations: bytes, runtime_class: str
) -> tuple[NodeRequirements, tuple[AntiAffinityTerm, ...], bool]:
    """The pod's reach, its aversions, and whether any of its affinities is a preference."""
    rules: _Affinity = msgspec.json.decode(affinity, type=_Affinity | None) or _Affinity()
    required = rules.node_affinity.required if rules.node_affinity else None
    node_requirements = NodeRequirements(
        selector=selector_of(msgspec.json.decode(selector, type=dict[str, str] | None) or {}),
        affinity=required.read() if required else None,
        tolerations=_tolerations(tolerations),
        runtime_class=runtime_class,
    )
    terms = rules.pod_anti_affinity.required if rules.pod_anti_affinity else None
    anti_affinity = tuple(
        AntiAffinityTerm(term.label_selector.read(), _namespaces(term, namespace))
        for term in terms or ()
        if term.topology_key == HOSTNAME and term.label_selector
    )
    if sum(1 + sum(1 + len(rule.values) for rule in each.selector) for each in anti_affinity) > _MODELLED_SIZE:
        anti_affinity = ()
    parts = (rules.node_affinity, rules.pod_affinity, rules.pod_anti_affinity)
    return node_requirements, anti_affinity, any(part and part.preferred for part in parts)


@lru_cache(maxsize=1024)
def _tolerations(text: bytes) -> tuple[Toleration, ...]:
    return msgspec.json.decode(text, type=tuple[Toleration, ...] | None) or ()


def _namespaces(term: _PodTerm, own: str) -> tuple[str, ...] | None:
    """Namespaces chosen by their labels are left to kube-scheduler."""
    if term.namespace_selector is None:
        return term.namespaces or (own,)
    return (term.namespaces or ()) if term.namespace_selector.read() else None
