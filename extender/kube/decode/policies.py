"""PlacementPolicies, from the wire."""

from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import field

from extender.kube.decode.devices import read_attribute
from extender.kube.wire import Metadata, Wire
from extender.model.balance import Balance, Strictness, checked
from extender.model.constraints import parse_constraints, parse_label_key
from extender.model.devices import DeviceRule
from extender.model.errors import InputError, quoted, within
from extender.model.gang import Level, checked_levels
from extender.model.policy import DEFAULT_RULES, Backfill, Evictions, FairShare, HoldRules, OrderKey, Policy, Rules
from extender.model.times import parse_duration


class _Balance(Wire):
    label: str
    expected_values: int | None = None
    mode: Strictness = Strictness.HARD


class _Holds(Wire):
    after: str | int = HoldRules().after
    limit: int = HoldRules().limit
    patience: str | int = HoldRules().patience
    backfill: Backfill = HoldRules().backfill


class _FairShare(Wire):
    half_life: str | int = FairShare().half_life
    max_wait: str | int = FairShare().max_wait


class _Devices(Wire):
    device_class: str = field(name="class")
    resource: str
    driver: str = ""
    attributes: dict[str, str | int | bool] = field(default_factory=dict)


class _Spec(Wire):
    devices: tuple[_Devices, ...] = ()
    fair_share: _FairShare = field(default_factory=_FairShare)
    holds: _Holds = field(default_factory=_Holds)
    constraints: tuple[str, ...] = ()
    balance: tuple[_Balance, ...] = ()
    order: tuple[OrderKey, ...] = DEFAULT_RULES.order
    revocable_resource: str = DEFAULT_RULES.revocable_resource
    maintenance_horizon: str | int = DEFAULT_RULES.maintenance_horizon
    limit: Literal["All", "Log2"] = "All"
    evictions: Evictions = DEFAULT_RULES.evictions
    topology: tuple[str, ...] = ()
    choice: Literal["Decide", "Advise"] = "Decide"


class _Status(Wire):
    last_valid: dict[str, Any] | None = None


class WirePolicy(Wire):
    metadata: Metadata
    spec: dict[str, Any] = field(default_factory=dict)
    status: _Status = field(default_factory=_Status)


def read_policy(wire: WirePolicy) -> Policy:
    meta = wire.metadata
    is_helm_hook = "helm.sh/hook" in (meta.annotations or {})
    try:
        return Policy(name=meta.name, uid=meta.uid, rules=read_rules(wire.spec), is_helm_hook=is_helm_hook)
    except InputError as error:
        rules = None
        if wire.status.last_valid is not None:
            with suppress(InputError):
                rules = read_rules(wire.status.last_valid)
        return Policy(name=meta.name, uid=meta.uid, rules=rules, error=str(error), is_helm_hook=is_helm_hook)


def _read_devices(entry: _Devices) -> DeviceRule:
    if "/" not in parse_label_key(entry.resource):
        raise InputError(f"{quoted(entry.resource)} is not an extended resource; write it like amd.com/gpu")
    driver = entry.driver or entry.device_class
    attributes = sorted(read_attribute(driver, name, value) for name, value in entry.attributes.items())
    return DeviceRule(entry.device_class, entry.resource, driver, tuple(attributes))


def read_rules(written: dict[str, Any]) -> Rules:
    try:
        spec = msgspec.convert(written, _Spec)
    except msgspec.ValidationError as error:
        raise InputError(f"spec: {error}") from None
    with within("spec.constraints"):
        constraints = parse_constraints(line for text in spec.constraints for line in text.splitlines())
    with within("spec.balance"):
        balance = checked([Balance(parse_label_key(b.label), b.mode, b.expected_values) for b in spec.balance])
    with within("spec.topology"):
        topology = checked_levels([Level(parse_label_key(label), hard=False) for label in spec.topology])
    with within("spec.holds.after"):
        after = parse_duration(str(spec.holds.after), allow_zero=True)
    with within("spec.holds.patience"):
        patience = parse_duration(str(spec.holds.patience))
    with within("spec.maintenanceHorizon"):
        horizon = parse_duration(str(spec.maintenance_horizon), allow_zero=True)
    with within("spec.fairShare.halfLife"):
        half_life = parse_duration(str(spec.fair_share.half_life))
    with within("spec.fairShare.maxWait"):
        max_wait = parse_duration(str(spec.fair_share.max_wait))
    with within("spec.devices"):
        devices = tuple(map(_read_devices, spec.devices))
    return Rules(
        devices=devices,
        fair_share=FairShare(half_life=half_life, max_wait=max_wait),
        maintenance_horizon=horizon,
        holds=HoldRules(after=after, limit=spec.holds.limit, patience=patience, backfill=spec.holds.backfill),
        evictions=spec.evictions,
        topology=topology,
        constraints=constraints,
        balance=balance,
        order=spec.order,
        revocable_resource=spec.revocable_resource,
        log2_limit=spec.limit == "Log2",
        advise=spec.choice == "Advise",
    )
