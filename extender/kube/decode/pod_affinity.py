"""A pod's node selector, affinities, spread and tolerations."""

from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, field

from extender.kube.wire import LabelSelector, NodeSelector, Wire
from extender.model.pod import NodeRequirements
from extender.model.pod_rules import NO_POD_RULES, PodRules, Spread, Term
from extender.model.selectors import NO_LABELS, Labels, Requirement, Toleration, selector_of

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_MODELLED_TERMS = 8
_MODELLED_SIZE = 64
"""In terms, requirements and values. Each is tested on many pods, so larger rules are left to kube-scheduler."""


class _NodeAffinity(Wire):
    required: NodeSelector | None = field(name=_REQUIRED, default=None)
    preferred: list[Raw] | None = field(name=_PREFERRED, default=None)


class _PodTerm(Wire):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] | None = None
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] | None = None
    mismatch_label_keys: tuple[str, ...] | None = None


class _Spread(_PodTerm):
    when_unsatisfiable: str = ""
    max_skew: Annotated[int, Meta(lt=2**31)] = 1
    min_domains: int | None = None
    node_affinity_policy: str | None = None
    node_taints_policy: str | None = None


class _PodAffinity(Wire):
    required: list[_PodTerm] | None = field(name=_REQUIRED, default=None)
    preferred: list[Raw] | None = field(name=_PREFERRED, default=None)


class _Affinity(Wire):
    node_affinity: _NodeAffinity | None = None
    pod_affinity: _PodAffinity | None = None
    pod_anti_affinity: _PodAffinity | None = None


@lru_cache(maxsize=8192)
def read_node_requirements(
    selector: bytes, affinity: bytes, tolerations: bytes, runtime_class: str
) -> NodeRequirements:
    rules = _affinity(affinity).node_affinity
    return NodeRequirements(
        selector=selector_of(msgspec.json.decode(selector, type=dict[str, str] | None) or {}),
        affinity=rules.required.read() if rules and rules.required else None,
        tolerations=_tolerations(tolerations),
        runtime_class=runtime_class,
    )


@lru_cache(maxsize=1024)
def has_preferences(affinity: bytes, spread: bytes) -> bool:
    """Whether it states any that only kube-scheduler scores."""
    rules = _affinity(affinity)
    parts = (rules.node_affinity, rules.pod_affinity, rules.pod_anti_affinity)
    is_soft = (each.when_unsatisfiable == "ScheduleAnyway" for each in _spreads(spread))
    return any(part and part.preferred for part in parts) or any(is_soft)


def read_pod_rules(namespace: str, labels: Labels, affinity: bytes, spread: bytes) -> PodRules:
    """Only rules that name label keys depend on the pod's labels, so most pods of a workload share one reading."""
    if affinity == spread == b"null":
        return NO_POD_RULES
    names_keys = b"atchLabelKeys" in affinity or b"atchLabelKeys" in spread
    return _pod_rules(namespace, labels if names_keys else NO_LABELS, affinity, spread)


@lru_cache(maxsize=8192)
def _pod_rules(namespace: str, labels: Labels, affinity: bytes, spread: bytes) -> PodRules:
    def terms(part: _PodAffinity | None) -> tuple[Term, ...]:
        return tuple(_term(each, namespace, labels) for each in (part and part.required) or ())

    spreads = tuple(
        Spread(
            _term(each, namespace, labels),
            each.max_skew,
            each.min_domains or 1,
            honours_affinity=each.node_affinity_policy != "Ignore",
            honours_taints=each.node_taints_policy == "Honor",
        )
        for each in _spreads(spread)
        if each.when_unsatisfiable == "DoNotSchedule"
    )
    wire = _affinity(affinity)
    rules = PodRules(affinity=terms(wire.pod_affinity), anti_affinity=terms(wire.pod_anti_affinity), spread=spreads)
    is_modelled = 0 < len(rules.terms) <= _MODELLED_TERMS and sum(term.size for term in rules.terms) <= _MODELLED_SIZE
    return rules if is_modelled else NO_POD_RULES


def _term(wire: _PodTerm, namespace: str, labels: Labels) -> Term:
    selector = wire.label_selector.read() if wire.label_selector else None
    if selector is not None:
        # The API server may have added these already, but it has not seen a manifest.
        keyed = [(key, "In") for key in wire.match_label_keys or ()] + [
            (key, "NotIn") for key in wire.mismatch_label_keys or ()
        ]
        more = (Requirement(key, operator, (labels[key],)) for key, operator in keyed if key in labels)
        selector = tuple(dict.fromkeys((*selector, *more)))
    if wire.namespace_selector is None:
        return Term(wire.topology_key, selector, wire.namespaces or (namespace,))
    return Term(wire.topology_key, selector, wire.namespaces or (), wire.namespace_selector.read())


@lru_cache(maxsize=64)
def _affinity(text: bytes) -> _Affinity:
    return msgspec.json.decode(text, type=_Affinity | None) or _Affinity()


def _spreads(text: bytes) -> list[_Spread]:
    return msgspec.json.decode(text, type=list[_Spread] | None) or []


@lru_cache(maxsize=1024)
def _tolerations(text: bytes) -> tuple[Toleration, ...]:
    return msgspec.json.decode(text, type=tuple[Toleration, ...] | None) or ()
