"""Each namespace's GPU usage is reported within 1%, beside what docs/usage.md says that a crash leaves in doubt."""

from collections import Counter

from extender.model.resources import GPU
from tests.histories.checks.gangs import LONGEST_OUTAGE

_TOLERANCE = 0.01
_UNSTORED = 60 + 3 + 1 + LONGEST_OUTAGE
"""How far back a new leader may lack usage: the time between writes, what each leaves out, and the outage."""


class Usage:
    def __init__(self, store, findings):
        self._store, self._findings = store, findings
        self._used, self._doubt = Counter(), Counter()
        """GPU-seconds, by namespace."""
        self._deleted = []
        self._lent = Counter()
        """Of the pods that ask for another namespace's booking, by both namespaces. Either may be charged."""

    def note_stop(self, pod):
        used = self._store.requests(pod)[GPU] * (self._store.now - pod.started)
        self._used[pod.namespace] += used
        if (host := _host(pod)) != pod.namespace:
            self._lent.update({pod.namespace: used, host: used})

    def note_removal(self, pod):
        if pod.node and not pod.finished:
            self.note_stop(pod)
        if pod.node:
            self._deleted.append((self._store.now, {pod.namespace, _host(pod)}, self._store.requests(pod)[GPU]))

    def note_restart(self):
        for time, namespaces, gpus in self._deleted:
            if time >= self._store.now - _UNSTORED:
                self._doubt.update(dict.fromkeys(namespaces, gpus * _UNSTORED))

    def check(self, reported):
        """Berth records usage only while a Team exists."""
        if not self._store.teams:
            return
        for namespace in sorted(self._used.keys() | reported.keys()):
            leeway = self._doubt[namespace] + self._lent[namespace]
            self._compare(namespace, self._used[namespace], reported.get(namespace, 0), leeway)
        self._compare("the cluster", self._used.total(), sum(reported.values()), self._doubt.total())

    def _compare(self, who, used, said, leeway):
        self._findings.count("totals of usage")
        self._findings.count("totals of usage with no leeway", not leeway)
        if abs(said - used) > _TOLERANCE * used + leeway:
            self._findings.fail("usage wrong", f"{who} used {used} GPU-seconds, not {said}")


def _host(pod):
    return pod.annotations.booking.partition("/")[0] or pod.namespace
