"""Prometheus metrics."""

import time
from collections import Counter as Tally
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from extender.kube.feed import Feed
from extender.model.actions import EvictionCause
from extender.model.reasons import Cause
from extender.model.reservation import Kind, Phase
from extender.state.cluster import State
from extender.webhook.team_metrics import team_metrics

_LATENCIES = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2, 10, 30)
_WAITS = (1, 2, 5, 15, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 86400, 7 * 86400)


class Metrics(Collector):
    def __init__(self, state: State, feed: Feed) -> None:
        self._state, self._feed = state, feed
        self.registry = registry = CollectorRegistry()
        self.verbs = Histogram(
            "berth_verb_duration_seconds", "Time to answer a verb.", ["verb"], buckets=_LATENCIES, registry=registry
        )
        self.placements = Histogram(
            "berth_placement_duration_seconds", "Time to decide on one pod.", buckets=_LATENCIES, registry=registry
        )
        self.waits = Histogram(
            "berth_pod_wait_seconds", "Time from a pod's creation to its binding.", buckets=_WAITS, registry=registry
        )
        self.refusals = Counter(
            "berth_refusals", "Offers refused whole, once for each reason given.", ["reason"], registry=registry
        )
        self.evictions = Counter("berth_evictions", "Pods that Berth evicted.", ["reason"], registry=registry)
        self.leader = Gauge("berth_leader", "1 while this replica's operator runs.", registry=registry)
        for counter, reasons in ((self.refusals, Cause), (self.evictions, EvictionCause)):
            for reason in reasons:
                counter.labels(reason.value)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        live = self._state.reservations.live.values()
        reservations = GaugeMetricFamily("berth_claims", "Reservations.", labels=["kind", "phase"])
        counts = Tally((reservation.kind, reservation.status.phase) for reservation in live)
        for kind in Kind:
            for phase in Phase:
                reservations.add_metric([kind.value, phase.value], counts[kind, phase])
        yield reservations
        yield GaugeMetricFamily(
            "berth_claims_at_risk", "Bookings that lost room.", sum(bool(c.status.risk) for c in live)
        )
        yield GaugeMetricFamily(
            "berth_waiting_pods", "Pods that have failed an attempt.", len(self._state.unschedulable)
        )
        silences = GaugeMetricFamily(
            "berth_watch_silence_seconds", "Time since a watch was last heard from.", labels=["resource"]
        )
        for resource, seconds in self._feed.silences().items():
            silences.add_metric([resource], seconds)
        yield silences
        yield from team_metrics(self._state, int(time.time()))
