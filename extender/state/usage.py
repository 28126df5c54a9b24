"""The meter. It turns the starts and ends of pods and bookings into changes of rate, for the shares and the ledger."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter

from msgspec.structs import replace

from extender.model.events import Metered, UsageAddedUp, UsageRestored
from extender.model.pod import Pod
from extender.model.resources import PODS, Resources
from extender.model.times import FOREVER
from extender.model.usage import (
    NOTHING,
    Amounts,
    DailyTotal,
    RateChange,
    StoredUsage,
    Subject,
    first_day_kept,
)
from extender.state.booked_room import BookedRoom, Run
from extender.state.catch_up import LONGEST_LAG, catch_up
from extender.state.device_claims import DeviceClaims
from extender.state.ledger import Ledger
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes
from extender.state.reservations import Reservations
from extender.state.shares import Shares
from extender.state.tenants import Tenants

_WHEN_SETTLED = FOREVER
"""The time of a change that the pod does not date."""
_LONGEST_LEAD = 60
"""Seconds by which a node's clock may be ahead. The ledger keeps the pod's own time, since a restart goes by that."""
_DELETED_KEPT = 2000


@dataclass
class Metering:
    """The parts of the state that the meter reads."""

    pods: Mapping[str, Pod]
    nodes: Nodes
    node_pods: NodePods
    reservations: Reservations
    tenants: Tenants
    claims: DeviceClaims


class Meter:
    """It runs from the first pass in which a Team exists. Its answers are as of the last `Metered`."""

    def __init__(self, sources: Metering) -> None:
        self._sources = sources
        self.version = 0
        """Changes when any rate does."""
        self._finished: dict[str, Pod] = {}
        """By UID. A new term catches up by them, and a new listing must not count them again."""
        self._deleted: dict[str, None] = {}
        """The UIDs of those that are gone, the last few. A standby knows of them what the leader had yet to store."""
        self.last_loss = 0
        """The latest end of a pod that has been deleted, or whose claims will be. No restart makes up for that."""
        self.reset()

    def reset(self) -> None:
        self.version += 1
        self.is_running = False
        self.shares = Shares()
        self.ledger: Ledger | None = None
        """There is none until what is stored has been read, and so none in a simulation."""
        self._booked = BookedRoom(0)
        self._pod_changes: Counter[tuple[int, str, Resources]] = Counter()
        """By time, namespace and requests: how many more pods run."""
        self.pods_known_until = 0
        """The watch of pods has come at least this far, by the times that pods state."""
        self.pods_heard_at = 0
        """When it last showed something with no time of its own. This process's clock may be ahead of theirs."""
        self._rates: dict[Subject, Amounts] = {}
        self._measured_by = (-1, 0)
        self._grouped_by = -1

    def of_tenant(self, name: str, now: int) -> float:
        """Its decayed usage, in seconds of the whole cluster."""
        return self.shares.of_tenant(name, now)

    def of_namespace(self, namespace: str, now: int) -> float:
        return self.shares.of_namespace(namespace, now)

    def share_of(self, name: str) -> float:
        """A tenant's dominant share: of its bound pods, and the idle room of its bookings."""
        return self.shares.share_of(name)

    def see(self, pod: Pod, old: Pod | None) -> None:
        """A new version of a bound pod."""
        if pod.finished:
            if pod.uid in self._finished:
                return
            self._finished[pod.uid] = pod
            if old and old.devices.added:
                self.last_loss = max(self.last_loss, pod.stopped or 0)
        if not self.is_running:
            return
        if old is None or not old.node:
            self._note_run(pod)
            return
        if old.started != pod.started:
            self._count(old, old.started, -1)
            self._count(old, pod.started, 1)
        end = _WHEN_SETTLED if pod.stopped is None else max(pod.stopped, pod.started)
        if pod.finished:
            self._count(old, end, -1)
        elif old.requests != pod.requests:
            self._count(old, _WHEN_SETTLED, -1)
            self._count(pod, _WHEN_SETTLED, 1)
        if pod.finished or (old.started, old.requests, old.labels) != (pod.started, pod.requests, pod.labels):
            self._booked.note(Run(pod, end))

    def lose(self, uid: str) -> None:
        """A pod is about to be removed from the state."""
        if finished := self._finished.get(uid):
            self.last_loss = max(self.last_loss, finished.stopped or 0)
            self._deleted[uid] = None
            if len(self._deleted) > _DELETED_KEPT:
                oldest = next(iter(self._deleted))
                del self._deleted[oldest], self._finished[oldest]
        if self.is_running and (pod := self._sources.pods.get(uid)) and pod.node:
            self.last_loss = _WHEN_SETTLED
            self._count(pod, _WHEN_SETTLED, -1)
            self._booked.note(Run(pod, _WHEN_SETTLED))

    def apply(self, event: Metered | UsageRestored | UsageAddedUp) -> None:
        match event:
            case Metered(now, half_life):
                self._settle(now, half_life)
            case UsageRestored(stored, now, half_life):
                self._restore(stored, now, half_life)
            case UsageAddedUp(until, closed_before) if self.ledger:
                self.ledger.close_days(closed_before)
                self.ledger.add_up(until)

    def _settle(self, now: int, half_life: int) -> None:
        tenants = self._sources.tenants
        self.last_loss = min(self.last_loss, now)
        if self.is_running:
            self._record(self._changes(now), now)
        self._measure(now, half_life)
        if tenants and not self.is_running:
            self._start({}, now, now)
        if not tenants:
            self._stop(now)
        elif self._grouped_by != tenants.version:
            self._grouped_by = tenants.version
            for namespace in self.shares.regroup(tenants, now):
                self.version += 1
                self._assign(namespace, now)

    def _restore(self, stored: StoredUsage, now: int, half_life: int) -> None:
        # Only a term begins with a fresh listing. Later on, the watch of pods may be stalled.
        heard_at = self.pods_heard_at if self.is_running else now
        self.reset()
        all_seen = (total.until - LONGEST_LAG for total in stored.totals)
        since = max(first_day_kept(now), min(self._sources.tenants.since, now), *all_seen)
        first_day = min((total.day for total in stored.totals), default=since)
        self.ledger = Ledger(stored.totals, first_day)
        self.shares = Shares(stored.decayed)
        self._measure(0, half_life)
        for total in self.ledger.latest.values():
            if any(total.rates):
                # A stored account has had these rates since its own time.
                at = 0 if total.namespace in self.shares.tenant_of else total.until
                self._charge(RateChange(at, *total.subject, total.rates))
                self._assign(total.namespace, now)
        if self._sources.tenants or self._rates:
            self._start(self.ledger.latest, since, now)
            self.pods_heard_at = heard_at
            self._settle(now, half_life)

    def _start(self, latest: Mapping[Subject, DailyTotal], since: int, now: int) -> None:
        self.is_running, self.pods_heard_at = True, now
        earliest = min([since, *(total.until for total in latest.values() if any(total.rates))])
        self._booked = BookedRoom(earliest)
        # A listing may show a finished pod before its claims, and the state completes only the others again.
        completed = self._sources.claims.completed
        finished = (pod if pod.devices.added else completed(pod) for pod in self._finished.values())
        for pod in (*self._sources.pods.values(), *finished):
            if pod.node:
                self._note_run(pod, earliest)
        self._record(catch_up(latest, self._changes(now), since, now), now)

    def _stop(self, now: int) -> None:
        self.is_running, self.pods_heard_at = False, now
        self._record([RateChange(now, *key, NOTHING.plus(rates, -1)) for key, rates in self._rates.items()], now)

    def _measure(self, now: int, half_life: int) -> None:
        nodes = self._sources.nodes
        if self._measured_by != (nodes.version, half_life):
            self._measured_by = (nodes.version, half_life)
            self.version += self.shares.measure_by(nodes.totals(nodes.allocatable), half_life, now)

    def _note_run(self, pod: Pod, since: int = 0) -> None:
        start = max(pod.started, since)
        end = (pod.stopped or 0) if pod.finished else FOREVER
        if end < start:
            return
        self._count(pod, start, 1)
        if pod.finished:
            self._count(pod, end, -1)
        if pod.finished or pod.started >= since:
            self._booked.note(Run(pod, end))

    def _count(self, pod: Pod, at: int, sign: int) -> None:
        self._pod_changes[at, pod.namespace, pod.requests] += sign

    def _changes(self, now: int) -> list[RateChange]:
        """An end and a start that cancel out are a change too. Unless it is stored, a restart finds only the start."""
        sources = self._sources
        changes = [
            RateChange(at if at <= now + _LONGEST_LEAD else now, namespace, resource, Amounts(used=amount * count))
            for (at, namespace, requests), count in self._pod_changes.items()
            for resource, amount in requests
            if resource != PODS
        ]
        for at, _, _ in self._pod_changes:
            if at <= now + _LONGEST_LEAD:
                self.pods_known_until = max(self.pods_known_until, at)
            else:
                self.pods_heard_at = now
        self._pod_changes.clear()
        return changes + self._booked.changes(sources.reservations, sources.nodes, sources.node_pods, now)

    def _record(self, changes: Iterable[RateChange], now: int) -> None:
        for change in sorted(changes, key=attrgetter("at")):
            self._charge(replace(change, at=now) if change.at > now else change)
            if self.ledger:
                self._assign(change.namespace, now)
                self.ledger.pending.append(change)

    def _charge(self, change: RateChange) -> None:
        self.version += 1
        self.shares.change(change, self._sources.tenants)
        if any(rates := self._rates.pop(change.subject, NOTHING).plus(change.by)):
            self._rates[change.subject] = rates

    def _assign(self, namespace: str, now: int) -> None:
        if self.ledger:
            self.ledger.assign(namespace, self.shares.tenant_of[namespace], now)
