"""Hands each change to the checks that it concerns."""

import logging
from collections import Counter

from e2e.soak.checks.evictions import Evictions
from e2e.soak.checks.idleness import Idleness
from e2e.soak.checks.limits import check_limits_at_binding, check_limits_at_grant
from e2e.soak.checks.mirror import Mirror
from e2e.soak.checks.objects import gang_of, is_berths, is_booking, is_live, is_staying, node_of
from e2e.soak.checks.room import check_room
from e2e.soak.checks.starvation import Starvation
from e2e.soak.checks.usage import Usage

_MARKS = ("berth.dev", "scale-down", "do-not-disrupt")
_WRITTEN_LATE = ("poddisruptionbudgets", "usagerecords")
"""Kubernetes' controllers tidy budgets minutes later, as they do finished pods. Usage is stored within a minute."""


class Findings:
    def __init__(self):
        self.violations = []
        self.figures = Counter()
        """How much the checks have had to judge, and how near it came."""

    def fail(self, promise, detail):
        logging.getLogger(__name__).warning("%s: %s", promise, detail)
        self.violations.append((promise, detail))

    def count(self, what, number=1):
        self.figures[what] += number

    def note_most(self, what, value):
        self.figures[what] = max(self.figures[what], round(value, 2))


class Checker:
    def __init__(self):
        self.mirror, self.findings = Mirror(), Findings()
        self.idleness = Idleness(self.mirror, self.findings)
        self.starvation = Starvation(self.mirror, self.findings)
        self.usage = Usage(self.findings)
        self._evictions = Evictions(self.mirror, self.findings)
        self.last_change, self._last_changed = 0, ""

    def observe(self, now, kind, name, thing):
        """One change. `thing` is None for a deletion."""
        mirror, findings = self.mirror, self.findings
        old = mirror.apply(now, kind, name, thing)
        if kind not in _WRITTEN_LATE and (kind != "pods" or (thing and is_live(thing))):
            self.last_change, self._last_changed = now, name
        if kind == "pods":
            self.usage.observe(now, old, thing)
        if kind == "pods" and thing and is_berths(thing) and node_of(thing) and not (old and node_of(old)):
            findings.count("bindings")
            check_room(mirror, findings, now, thing)
            check_limits_at_binding(mirror, findings, now, thing)
            self.starvation.note_binding(thing)
        if kind == "reservations" and thing and is_booking(thing):
            check_limits_at_grant(mirror, findings, now, old, thing)
        self._evictions.observe(now, kind, old, thing)

    def check_the_end(self):
        """Call it once the load has ended, its bookings and windows are gone, and the cluster has settled."""
        mirror = self.mirror
        self.findings.count("gangs", len(mirror.whole))
        for gang in {gang_of(pod) for pod in mirror.pods.values() if is_staying(pod)} - mirror.whole - {None}:
            if mirror.bound_members(gang):
                self.findings.fail("gang partly bound", gang)
        for name in self.leftovers():
            self.findings.fail("left behind", name)

    def leftovers(self):
        marked = [
            name
            for name, node in self.mirror.nodes.items()
            if node["spec"].get("unschedulable")
            or any(
                mark in key
                for mark in _MARKS
                for key in (*node["metadata"].get("annotations", ()), *node["metadata"]["labels"])
            )
        ]
        return [*self.mirror.reservations, *marked]

    def check_idle_since(self, since):
        if self.last_change > since:
            self.findings.fail("written to while idle", self._last_changed)
