"""Fair share: which team's work goes first."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property

from extender.model.resources import PODS
from extender.model.team import Tenant
from extender.placement.queries.caches import StateCache, on_records, on_usage
from extender.placement.queries.order import SortKey
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload
from extender.state.cluster import State

_STANDINGS: StateCache[int, "Standings"] = StateCache(2, on_records, on_usage, lambda state: state.contest.rivals)


class Urgency(IntEnum):
    STARVED = 0
    """It has waited `maxWait`, and its team runs nothing."""
    OVERDUE = 1
    """It has waited `maxWait`, and its team runs less than its part."""
    PLAIN = 2


class Standings:
    """As of one moment. `waiting` are the namespaces that have waiting work."""

    def __init__(self, state: State, waiting: Iterable[str], now: int) -> None:
        self._state, self._waiting, self._now = state, set(waiting), now
        self.old_before = now - rules_of(state).fair_share.max_wait
        self._started: defaultdict[str, float] = defaultdict(float)
        self._usage: dict[str, tuple[Tenant, float, float]] = {}

    def key(self, namespace: str, priority: int, created: int) -> SortKey:
        """The lowest is first. Only starved work goes by age: among teams that run, a flood would always be oldest."""
        tenant, teams_usage, own_usage = self.usage_of(namespace)
        urgency = self.urgency(tenant) if created <= self.old_before else Urgency.PLAIN
        if urgency is Urgency.STARVED:
            return -priority, urgency, created
        running = self._running(tenant) / tenant.spec.weight
        return -priority, urgency, teams_usage, running, own_usage if urgency is Urgency.PLAIN else 0, created

    def usage_of(self, namespace: str) -> tuple[Tenant, float, float]:
        """Its team, that team's decayed usage over its weight, and its own."""
        if namespace not in self._usage:
            usage, tenant = self._state.usage, self._state.tenants.of(namespace)
            teams = usage.of_tenant(tenant.name, self._now) / tenant.spec.weight
            self._usage[namespace] = tenant, teams, usage.of_namespace(namespace, self._now)
        return self._usage[namespace]

    def urgency(self, tenant: Tenant) -> Urgency:
        """Of the team's work that has waited `maxWait`."""
        if not (running := self._running(tenant)):
            return Urgency.STARVED
        return Urgency.OVERDUE if running < tenant.spec.weight / self._weights else Urgency.PLAIN

    def urgency_of(self, workload: Workload) -> Urgency:
        is_old = workload.members[-1].created <= self.old_before
        return self.urgency(self.usage_of(workload.first.namespace)[0]) if is_old else Urgency.PLAIN

    def count(self, workload: Workload) -> None:
        """Work that has just been given nodes, which the meter has yet to see."""
        if self._state.is_bound(workload.first.uid):
            return
        totals = self._state.nodes.totals(self._state.nodes.allocatable)
        shares = (amount / totals[name] for name, amount in workload.requests if name != PODS and totals.get(name))
        self._started[self.usage_of(workload.first.namespace)[0].name] += max(shares, default=0)

    def _running(self, tenant: Tenant) -> float:
        return self._state.usage.share_of(tenant.name) + self._started[tenant.name]

    @cached_property
    def _weights(self) -> float:
        """Of the teams that have work. What only runs in a namespace with no Team is the cluster's own."""
        tenants = self._state.tenants
        running = (tenant for tenant in map(tenants.of, self._state.node_pods.requested) if tenant.team)
        return sum({each.name: each.spec.weight for each in (*running, *map(tenants.of, self._waiting))}.values()) or 1


def standings(state: State, now: int) -> Standings:
    """Among the rivals that the last pass has listed."""

    def work_out() -> Standings:
        firsts = (state.pods.get(rival.pods[-1]) for rival in state.contest.rivals)
        return Standings(state, (pod.namespace for pod in firsts if pod), now)

    return _STANDINGS.get(state, now, work_out)
