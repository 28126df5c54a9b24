"""The signs by which other tools show that a node is going away. To add one, add a row to `SIGNS`."""

import logging
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import field

from extender.kube.wire import Condition, Metadata, Wire, read_time
from extender.model.errors import InputError, quoted
from extender.model.maintenance import Mode, NodeClaim, Sign
from extender.model.times import parse_duration

log = logging.getLogger(__name__)

Place = Literal["taint", "label", "annotation", "condition"]


def _unix_seconds(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 11):
        raise InputError(f"{quoted(text)} is not a time in Unix seconds")
    return int(text)


class Row(NamedTuple):
    place: Place
    key: str
    """One that ends in a slash stands for every key with that prefix."""
    mode: Mode
    value: str | None = None
    """The value that it must have, if that matters."""
    start: Callable[[str], int] | None = None
    """Reads the start from the value."""


SIGNS = (
    # Cluster Autoscaler. The candidate's value is when it was marked, not a deadline.
    Row("taint", "DeletionCandidateOfClusterAutoscaler", Mode.SCHEDULED),
    Row("taint", "ToBeDeletedByClusterAutoscaler", Mode.DRAINING),
    # Karpenter. Its NodeClaims are read below.
    Row("taint", "karpenter.sh/disrupted", Mode.DRAINING),
    # kured. Nodes carry the annotation while they wait their turn.
    Row("taint", "weave.works/kured-node-reboot", Mode.SCHEDULED),
    Row("annotation", "weave.works/kured-reboot-in-progress", Mode.SCHEDULED),
    # AWS node termination handler
    Row("taint", "aws-node-termination-handler/", Mode.DRAINING),
    # GKE
    Row("label", "cloud.google.com/scheduled-maintenance-time", Mode.SCHEDULED, start=_unix_seconds),
    Row("taint", "cloud.google.com/impending-node-termination", Mode.DRAINING),
    Row("label", "cloud.google.com/active-node-maintenance", Mode.DRAINING, value="ONGOING"),
    # AKS. The event may be anything from a brief freeze to a spot eviction.
    Row("condition", "VMEventScheduled", Mode.SCHEDULED, value="True"),
    Row("taint", "remediator.kubernetes.azure.com/unschedulable", Mode.DRAINING),
    # Cluster API
    Row("taint", "node.cluster.x-k8s.io/outdated-revision", Mode.SCHEDULED),
    # medik8s
    Row("taint", "medik8s.io/drain", Mode.DRAINING),
)


def read_sign(node: str, places: Mapping[Place, Mapping[str, str]]) -> Sign | None:
    """The worst of a node's signs: the highest mode, then the soonest start."""
    signs = []
    for row in SIGNS:
        found = places[row.place]
        key = next((key for key in found if key.startswith(row.key)), "") if row.key.endswith("/") else row.key
        if key in found and row.value in (None, found[key]):
            try:
                signs.append(Sign(row.mode, row.start(found[key]) if row.start else None))
            except InputError as error:
                _warn_once(f"ignoring the {row.place} {key} on node {node}: {error}")
    return min(signs, key=lambda sign: (-sign.mode, sign.start or 0), default=None)


class _ClaimSpec(Wire):
    expire_after: str = "720h"


class _ClaimStatus(Wire):
    node_name: str = ""
    conditions: tuple[Condition, ...] = ()


class WireNodeClaim(Wire):
    metadata: Metadata
    spec: _ClaimSpec = field(default_factory=_ClaimSpec)
    status: _ClaimStatus = field(default_factory=_ClaimStatus)


def read_node_claim(wire: WireNodeClaim) -> NodeClaim:
    meta, sign = wire.metadata, None
    if any((each.type, each.status) == ("Drifted", "True") for each in wire.status.conditions):
        sign = Sign(Mode.SCHEDULED)
    elif wire.spec.expire_after != "Never":
        try:
            life = parse_duration(wire.spec.expire_after, allow_zero=True)
            sign = Sign(Mode.SCHEDULED, (read_time(meta.creation_timestamp) or 0) + life)
        except InputError as error:
            _warn_once(f"ignoring spec.expireAfter on NodeClaim {meta.name}: {error}")
    return NodeClaim(meta.name, wire.status.node_name, sign)


@lru_cache(maxsize=16384)
def _warn_once(message: str) -> None:
    log.warning(message)
