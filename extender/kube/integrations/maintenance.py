"""The signs by which other tools show that a node is going away. To add one, add a row to `SIGNS`."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import field
from msgspec.structs import replace

from extender.kube.wire import Condition, Metadata, Wire, read_time
from extender.model.errors import InputError, quoted
from extender.model.maintenance import Mode, NodeClaim, Sign
from extender.model.times import FOREVER, parse_duration

log = logging.getLogger(__name__)

Place = Literal["taint", "label", "annotation", "condition"]

_CLOUD_OUTAGE = 4 * 3600
"""A cloud says when its maintenance starts but not when it ends, so it counts as this long."""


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
    # Kubernetes itself names these from 1.37, and anyone may set them before.
    Row("condition", "MaintenancePlanned", Mode.SCHEDULED, value="True"),
    Row("condition", "MaintenanceInProgress", Mode.DRAINING, value="True"),
    Row("condition", "DrainInProgress", Mode.DRAINING, value="True"),
    Row("condition", "Drained", Mode.DRAINING, value="True"),
    Row("condition", "GracefulNodeShutdownInProgress", Mode.DRAINING, value="True"),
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
    """The worst of a node's signs: the highest mode, then the soonest start. A known outage is never lost."""
    signs = []
    for row in SIGNS:
        found = places[row.place]
        key = next((key for key in found if key.startswith(row.key)), "") if row.key.endswith("/") else row.key
        if key in found and row.value in (None, found[key]):
            try:
                start = row.start(found[key]) if row.start else None
                signs.append(Sign(row.mode, start, (start, start + _CLOUD_OUTAGE) if start else None))
            except InputError as error:
                _warn_once(f"ignoring the {row.place} {key} on node {node}: {error}")
    return _worst(signs)


def _worst(signs: list[Sign]) -> Sign | None:
    if not signs:
        return None
    worst = min(signs, key=lambda sign: (-sign.mode, sign.start or 0))
    return replace(worst, outage=min((sign.outage for sign in signs if sign.outage), default=None))


def undisruptable_for(annotations: Mapping[str, str]) -> int:
    """How long after its start a pod's annotations protect it. Karpenter's may be a duration."""
    mark = annotations.get("karpenter.sh/do-not-disrupt")
    if mark == "true" or annotations.get("cluster-autoscaler.kubernetes.io/safe-to-evict") == "false":
        return FOREVER
    # Karpenter reads Go's durations, which need a unit and have none for days. It ignores any other value.
    if mark and mark.endswith(("h", "m", "s")) and "d" not in mark:
        with suppress(InputError):
            return parse_duration(mark)
    return 0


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
    meta, signs = wire.metadata, []
    if any((each.type, each.status) == ("Drifted", "True") for each in wire.status.conditions):
        signs.append(Sign(Mode.SCHEDULED))
    if wire.spec.expire_after != "Never":
        try:
            life = parse_duration(wire.spec.expire_after, allow_zero=True)
            expiry = (read_time(meta.creation_timestamp) or 0) + life
            signs.append(Sign(Mode.SCHEDULED, expiry, (expiry, FOREVER)))
        except InputError as error:
            _warn_once(f"ignoring spec.expireAfter on NodeClaim {meta.name}: {error}")
    return NodeClaim(meta.name, wire.status.node_name, _worst(signs))


@lru_cache(maxsize=16384)
def _warn_once(message: str) -> None:
    log.warning(message)
