"""Hands each happening to the checks that it concerns."""

from collections import Counter

from tests.histories.checks.evictions import Evictions
from tests.histories.checks.gangs import Gangs
from tests.histories.checks.idleness import Idleness
from tests.histories.checks.limits import check_limits_at_binding, check_limits_at_grant
from tests.histories.checks.room import check_room_at_binding, check_room_at_grant
from tests.histories.checks.starvation import Starvation
from tests.histories.checks.usage import Usage
from tests.histories.store import START


class Findings:
    def __init__(self, store):
        self._store = store
        self.violations = {}
        """The first of each promise."""
        self.figures = Counter()
        """How much the checks have had to judge."""

    def fail(self, promise, detail):
        self.violations.setdefault(promise, f"at {self._store.now - START} s, {detail}")

    def count(self, what, number=1):
        self.figures[what] += number


class Checker:
    def __init__(self, store):
        self._store, self.findings = store, Findings(store)
        self._gangs = Gangs(store, self.findings)
        self._evictions = Evictions(store, self.findings, self._gangs)
        self._idleness = Idleness(store, self.findings)
        self._starvation = Starvation(store, self.findings)
        self._usage = Usage(store, self.findings)
        self.bindings = []

    def has_run_whole(self, gang):
        return gang in self._gangs.whole

    def on_binding(self, pod):
        self.findings.count("bindings")
        self.bindings.append((pod.started, pod.uid, pod.node))
        check_room_at_binding(self._store, self.findings, pod)
        check_limits_at_binding(self._store, self.findings, pod)
        self._starvation.check_binding(pod)
        self._gangs.follow()

    def on_grant(self, old, new):
        """Berth has written a booking's status."""
        check_room_at_grant(self._store, self.findings, old, new)
        check_limits_at_grant(self._store, self.findings, old, new)

    def on_eviction(self, victim, reservation, node):
        """The victim as it was before, and the reservation and node for which Berth says that it goes."""
        self._evictions.check(victim, reservation, node)

    def on_pass(self):
        self._evictions.check_need()

    def on_start(self):
        """A pod that was slow to start now runs."""
        self._gangs.follow()

    def on_stop(self, pod):
        self._gangs.follow()
        self._usage.note_stop(pod)

    def on_removal(self, pod):
        self._usage.note_removal(pod)

    def on_death(self):
        self.findings.count("deaths of Berth")
        self._evictions.forget_the_pass()

    def on_restart(self):
        self._usage.note_restart()

    def on_time(self):
        """Time has moved on, and nothing else has yet."""
        self._gangs.check()
        self._idleness.check()

    def on_rest(self, *, is_up):
        """All that happens in this second has happened."""
        self._gangs.follow()
        self._idleness.follow(is_up=is_up)
        self._starvation.follow()

    def on_empty(self):
        """Nothing has run or been booked for a long while."""
        self._starvation.check_the_end()

    def on_end(self, reported_usage):
        """The waiting pods have been deleted too."""
        self._usage.check(reported_usage)
        for key in self._store.reservations:
            self.findings.fail("left behind", key)
        for node in self._store.nodes.values():
            if node.cordoned or node.annotations or any("berth" in key for key in node.labels):
                self.findings.fail("left behind", f"a cordon or a mark on {node.name}")
