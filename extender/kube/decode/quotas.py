"""ResourceQuotas, from the wire."""

from msgspec import Raw, field

from extender.kube.wire import Metadata, Quantities, Wire
from extender.model.records import Quota
from extender.model.resources import CPU, thousandths


class _Spec(Wire):
    hard: Quantities | None = None
    scopes: list[str] | None = None
    scope_selector: dict[str, Raw] | None = None


class _Status(Wire):
    used: Quantities | None = None


class WireQuota(Wire):
    metadata: Metadata
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


def read_quota(wire: WireQuota) -> Quota:
    """One with scopes counts only some pods, so it is blamed for none."""
    spec, used, left = wire.spec, wire.status.used or {}, {}
    if not (spec.scopes or spec.scope_selector):
        for name, hard in (spec.hard or {}).items():
            amount = max(thousandths(str(hard)) - thousandths(str(used.get(name, 0))), 0)
            left[name] = amount if name in (CPU, f"requests.{CPU}", f"limits.{CPU}") else amount // 1000
    return Quota(wire.metadata.path, wire.metadata.namespace, wire.metadata.name, left)
