"""Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.refusals = Counter(
            "berth_refusals",
            "Filter calls that refused the whole offer, once for each reason given.",
            ["reason"],
            registry=self.registry,
        )
