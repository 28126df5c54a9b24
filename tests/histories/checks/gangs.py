"""A gang starts whole, or its room is released within ten minutes."""

from collections import defaultdict

from tests.histories.checks.facts import is_staying

LIFETIME = 600
LONGEST_OUTAGE = 40
"""Of Berth."""


class Gangs:
    def __init__(self, store, findings):
        self._store, self._findings = store, findings
        self.whole = set()
        """Those that have run whole, and have had a member ever since."""
        self._short_since = {}

    def follow(self):
        bound = defaultdict(list)
        for pod in self._store.pods.values():
            if pod.gang and pod.node and is_staying(pod) and (pod.succeeded or not pod.finished):
                bound[pod.gang].append(pod)
        live = {gang: members for gang, members in bound.items() if not all(pod.finished for pod in members)}
        whole = {gang for gang, members in live.items() if sum(not pod.starting for pod in members) >= gang.size}
        self._findings.count("gangs that ran whole", len(whole - self.whole))
        self.whole = (self.whole | whole) & live.keys()
        short = [gang for gang, members in live.items() if len(members) < gang.size and gang not in self.whole]
        self._short_since = {gang: self._short_since.get(gang, self._store.now) for gang in short}

    def check(self):
        for gang, since in self._short_since.items():
            if self._store.now > since + LIFETIME + LONGEST_OUTAGE:
                self._findings.fail("gang partly bound", gang.name)
