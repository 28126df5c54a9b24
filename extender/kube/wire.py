"""The parts that Kubernetes objects share, as they come over the wire. Only the fields in use are decoded."""

from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from extender.model.selectors import NO_LABELS, Affinity, Labels, Requirement, Selector, selector_of
from extender.model.times import parse_time

NULL = Raw(b"null")
Quantities = dict[str, str | int | float]


class Wire(Struct, rename="camel", kw_only=True, gc=False):
    pass


class OwnerReference(Wire):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Wire):
    name: str = ""
    namespace: str = "default"
    uid: str = ""
    generation: int = 0
    labels: Raw = NULL
    annotations: dict[str, str] | None = None
    owner_references: list[OwnerReference] | None = None
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"


class Condition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None
    observed_generation: int = 0


class LabelSelector(Wire):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[Requirement, ...] | None = None

    def read(self) -> Selector:
        return selector_of(self.match_labels or {}) + (self.match_expressions or ())


class _NodeSelectorTerm(Wire):
    match_expressions: tuple[Requirement, ...] | None = None
    match_fields: tuple[Requirement, ...] | None = None


class NodeSelector(Wire):
    node_selector_terms: list[_NodeSelectorTerm] | None = None

    def read(self) -> Affinity:
        """An empty term matches no node."""
        terms = ((term.match_expressions or ()) + (term.match_fields or ()) for term in self.node_selector_terms or ())
        return tuple(filter(None, terms))


def read_labels(raw: Raw) -> Labels:
    return _labels(bytes(raw))


@lru_cache(maxsize=8192)
def _labels(text: bytes) -> Labels:
    return Labels(msgspec.json.decode(text, type=dict[str, str] | None) or ()) or NO_LABELS


@lru_cache(maxsize=1024)
def read_time(text: str | None) -> int | None:
    # Go writes a time that was never set as the year 1.
    return parse_time(text) if text and not text.startswith("0001") else None


Manifest = dict[str, Any]
