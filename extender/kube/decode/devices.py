"""The devices that drivers offer, with their classes and taints, from the wire."""

import sys
from functools import lru_cache

from msgspec import Raw, field

from extender.kube.decode.cel import required_of_a_device
from extender.kube.wire import Metadata, Wire
from extender.model.devices import (
    Device,
    DeviceClass,
    DeviceSlice,
    TaintRule,
)


class _Cel(Wire):
    expression: str = ""


class _Selector(Wire):
    cel: _Cel = field(default_factory=_Cel)


class _ClassSpec(Wire):
    selectors: list[_Selector] | None = None
    extended_resource_name: str | None = None


class WireDeviceClass(Wire):
    metadata: Metadata
    spec: _ClassSpec = field(default_factory=_ClassSpec)


def read_device_class(wire: WireDeviceClass) -> DeviceClass:
    driver, required = required_of_a_device(each.cel.expression for each in wire.spec.selectors or ())
    attributes = sorted(read_attribute(driver, name, value) for name, value in required)
    return DeviceClass(wire.metadata.name, wire.spec.extended_resource_name or "", driver, tuple(attributes))


@lru_cache(maxsize=4096, typed=True)
def read_attribute(driver: str, name: str, value: object) -> tuple[str, str]:
    """A name with no domain is in the driver's. Most attributes repeat on every device, so they are shared."""
    return name.removeprefix(f"{driver}/"), str(value).lower() if isinstance(value, bool) else str(value)


class _Taint(Wire):
    effect: str = ""

    @property
    def repels(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")


class _Counters(Wire):
    counter_set: str = ""


class _Device(Wire):
    name: str
    attributes: dict[str, dict[str, str | int | bool | list[object] | None]] | None = None
    taints: list[_Taint] | None = None
    consumes_counters: list[_Counters] | None = None


class _Pool(Wire):
    name: str
    generation: int = 0
    resource_slice_count: int = 1


class _SliceSpec(Wire):
    driver: str
    pool: _Pool
    node_name: str | None = None
    devices: list[_Device] | None = None


class WireSlice(Wire):
    metadata: Metadata
    spec: _SliceSpec


def read_slice(wire: WireSlice) -> DeviceSlice:
    spec = wire.spec
    return DeviceSlice(
        key=wire.metadata.name,
        driver=sys.intern(spec.driver),
        node=sys.intern(spec.node_name or ""),
        pool=spec.pool.name,
        generation=spec.pool.generation,
        slices_in_pool=spec.pool.resource_slice_count,
        devices=tuple(_read_device(spec.driver, each) for each in spec.devices or ()),
    )


def _read_device(driver: str, wire: _Device) -> Device:
    values = ((name, value) for name, typed in (wire.attributes or {}).items() for value in typed.values())
    return Device(
        sys.intern(wire.name),
        tuple(read_attribute(driver, name, value) for name, value in values if isinstance(value, str | int)),
        any(taint.repels for taint in wire.taints or ()),
        tuple(each.counter_set for each in wire.consumes_counters or ()),
    )


class _DeviceSelector(Wire):
    driver: str | None = None
    pool: str | None = None
    device: str | None = None
    device_class_name: str | None = None
    selectors: list[Raw] | None = None

    @property
    def needs_cel(self) -> bool:
        """Until Kubernetes 1.34. Its other fields alone could select every device in the cluster."""
        return bool(self.device_class_name or self.selectors) and not self.device


class _RuleSpec(Wire):
    taint: _Taint = field(default_factory=_Taint)
    device_selector: _DeviceSelector | None = None


class WireTaintRule(Wire):
    metadata: Metadata
    spec: _RuleSpec


def read_taint_rule(version: str, wire: WireTaintRule) -> TaintRule:
    """Each version has its own keys, so that the watch of one that an upgrade removes deletes only its own."""
    key, chosen = f"{version}/{wire.metadata.name}", wire.spec.device_selector
    if chosen is None or chosen.needs_cel or not wire.spec.taint.repels:
        return TaintRule(key, None)
    return TaintRule(key, (chosen.driver, chosen.pool, chosen.device))
