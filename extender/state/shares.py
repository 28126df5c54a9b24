"""Each tenant's and each namespace's dominant share of the cluster, and its integral with a half-life."""

import math
from collections.abc import Iterable, Iterator, Mapping

from extender.model.policy import FairShare
from extender.model.resources import CPU, MEMORY, is_accelerator
from extender.model.usage import DecayedUsage, RateChange
from extender.state.tenants import Tenants

_NEGLIGIBLE = 1e-6
"""Seconds of the whole cluster."""


class _Account:
    __slots__ = ("at", "load", "share", "usage")

    def __init__(self, usage: float = 0, at: int = 0) -> None:
        self.usage, self.at = usage, at
        self.load: dict[str, float] = {}
        self.share = 0.0

    def usage_at(self, now: int, half_life: int) -> float:
        decay: float = 0.5 ** (max(now - self.at, 0) / half_life)
        return self.usage * decay + self.share * half_life / math.log(2) * (1 - decay)

    def advance(self, now: int, half_life: int) -> None:
        if now > self.at:
            self.usage, self.at = self.usage_at(now, half_life), now

    def add(self, resource: str, amount: float) -> None:
        self.load[resource] = self.load.get(resource, 0) + amount
        if not self.load[resource]:
            del self.load[resource]

    def rate(self, capacity: Mapping[str, float]) -> None:
        """Pods outlast their nodes for a while, so a load may be more than all there is."""
        shares = [amount / capacity[name] for name, amount in self.load.items() if name in capacity]
        self.share = min(max([0.0, *shares]), 1.0)


class Shares:
    def __init__(self, stored: Iterable[DecayedUsage] = ()) -> None:
        self.half_life = FairShare().half_life
        self.tenant_of: dict[str, str] = {}
        """By namespace."""
        self._capacity: dict[str, float] = {}
        self._tenants: dict[str, _Account] = {}
        self._namespaces: dict[str, _Account] = {}
        for each in stored:
            if each.namespace:
                self._tenants.setdefault(each.team, _Account(at=each.at))
                self._open(each.namespace, each.team, _Account(each.seconds, each.at))
            else:
                self._tenants[each.team] = _Account(each.seconds, each.at)

    def of_tenant(self, name: str, now: int) -> float:
        account = self._tenants.get(name)
        return account.usage_at(now, self.half_life) if account else 0.0

    def of_namespace(self, namespace: str, now: int) -> float:
        account = self._namespaces.get(namespace)
        return account.usage_at(now, self.half_life) if account else 0.0

    def share_of(self, name: str) -> float:
        account = self._tenants.get(name)
        return account.share if account else 0.0

    def decayed(self) -> Iterator[DecayedUsage]:
        for name, account in self._tenants.items():
            yield DecayedUsage(team=name, seconds=account.usage, at=account.at)
        for name, account in self._namespaces.items():
            yield DecayedUsage(team=self.tenant_of[name], namespace=name, seconds=account.usage, at=account.at)

    def change(self, change: RateChange, tenants: Tenants) -> None:
        namespace = change.namespace
        if namespace not in self._namespaces:
            self._open(namespace, tenants.of(namespace).name, _Account())
        for account in (self._namespaces[namespace], self._tenants[self.tenant_of[namespace]]):
            account.advance(change.at, self.half_life)
            account.add(change.resource, change.by.used + change.by.idle)
            account.rate(self._capacity)

    def measure_by(self, allocatable: Mapping[str, float], half_life: int, now: int) -> bool:
        """Whether either is new. They count from now on, and the past stays as it was measured."""
        capacity = {
            name: amount
            for name, amount in allocatable.items()
            if amount and (name in (CPU, MEMORY) or is_accelerator(name))
        }
        if (capacity, half_life) == (self._capacity, self.half_life):
            return False
        for account in (*self._tenants.values(), *self._namespaces.values()):
            account.advance(now, self.half_life)
            account.rate(capacity)
        self._capacity, self.half_life = capacity, half_life
        return True

    def regroup(self, tenants: Tenants, now: int) -> list[str]:
        """Gives the namespaces that have moved. Each takes its usage along, unless it was deleted."""
        self._forget_the_negligible(now)
        moved = [
            namespace
            for namespace, name in self.tenant_of.items()
            if tenants.of(namespace).name != name and not tenants.is_unsure_of(namespace)
        ]
        for namespace in moved:
            account = self._namespaces[namespace]
            self._transfer(namespace, -1, now)
            self._open(namespace, tenants.of(namespace).name, account)
            self._transfer(namespace, 1, now)
        return moved

    def _open(self, namespace: str, tenant: str, account: _Account) -> None:
        self._namespaces[namespace] = account
        self.tenant_of[namespace] = tenant
        self._tenants.setdefault(tenant, _Account())

    def _transfer(self, namespace: str, sign: int, now: int) -> None:
        tenant = self._tenants[self.tenant_of[namespace]]
        tenant.advance(now, self.half_life)
        tenant.usage = max(tenant.usage + sign * self.of_namespace(namespace, now), 0)
        for resource, amount in self._namespaces[namespace].load.items():
            tenant.add(resource, sign * amount)
        tenant.rate(self._capacity)

    def _forget_the_negligible(self, now: int) -> None:
        for namespace, account in list(self._namespaces.items()):
            if not account.load and account.usage_at(now, self.half_life) < _NEGLIGIBLE:
                del self._namespaces[namespace], self.tenant_of[namespace]
        for name in self._tenants.keys() - self.tenant_of.values():
            del self._tenants[name]
