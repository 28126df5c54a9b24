"""One history: a small, full cluster in which things happen by chance, and which is then left to empty."""

import traceback

from extender.model.times import FOREVER
from tests.histories.bookings import Bookings
from tests.histories.checks.checker import Checker
from tests.histories.cluster import Cluster
from tests.histories.dice import Dice
from tests.histories.faults import Faults
from tests.histories.pods import Pods
from tests.histories.rogue import Rogue
from tests.histories.site import Site
from tests.histories.store import START, Store
from tests.histories.workloads import Workloads
from tests.usage_api import gpu_seconds

FEATURES = (
    *("bookings", "crons", "teams", "gangs", "rules", "priorities", "dra", "windows", "rogue", "foreign"),
    *("slow", "refusals", "node faults", "restarts"),
)
"""A history has only some, since with all at once each would hide the others' mistakes."""
_QUIET = 1300
"""Longer than a plan's life and a gang's longest back-off together."""


class History:
    def __init__(self, seed, features=None, on_change=None):
        self._dice = dice = Dice(str(seed))
        drawn = [each for each in FEATURES if dice.chance(0.6)]
        self.features = features = drawn if features is None else features
        self.store = Store(on_change)
        self.checker = Checker(self.store)
        self.cluster = cluster = Cluster(self.store, self.checker)
        self._site = Site(cluster, dice, features)
        self._pods = Pods(cluster, self.checker, seed, features)
        self.workloads = Workloads(cluster, self._pods, dice, features)
        self._bookings = Bookings(cluster, dice, self.workloads.name)
        self._faults = Faults(cluster, self._site, self._pods, dice)
        self._faults.start_berth()

    def run(self):
        """Its findings."""
        span, (acts, weights) = self._dice.pick(200, 500, 1000), zip(*self._acts().items(), strict=True)
        for act in self._dice.choices(acts, weights, k=self._dice.randint(20, 50)):
            self.cluster.after(self._dice.randrange(0, span, 5), act)
        return self.play(span + 200)

    def _acts(self):
        workloads, bookings = self.workloads, self._bookings
        acts = {workloads.add_job: 8, workloads.add_bare_pod: 2, workloads.add_service: 1, workloads.cancel: 0.5}
        by_feature = {
            "bookings": {bookings.add: 3, bookings.edit: 2, bookings.delete: 0.5},
            "crons": {bookings.repeat: 0.5},
            "teams": {self._site.edit_team: 0.5},
            "gangs": {workloads.add_gang: 4},
            "windows": {self._site.add_window: 0.7},
            "rogue": {Rogue(self.cluster, workloads, self._dice).misbehave: 2},
            "foreign": {workloads.add_foreign_pod: 1},
            "node faults": {self._faults.break_node: 1.5},
            "restarts": {self._faults.kill_berth: 2},
        }
        for feature in self.features:
            acts |= by_feature.get(feature, {})
        return acts

    def play(self, seconds):
        """What is on the agenda for this long, and then the end."""
        try:
            self._play(seconds)
        except Exception:
            self.checker.findings.fail("crashed", traceback.format_exc())
        self.cluster.loop.close()
        return self.checker.findings

    def _play(self, seconds):
        cluster = self.cluster
        cluster.run_until(START + seconds)
        cluster.kill_after(FOREVER, None)
        cluster.after(0, self._bookings.delete_all)
        self._let_it_empty()
        self.checker.on_empty()
        for pod in self.store.waiting():
            cluster.after(0, self._pods.remove, pod.uid)
        cluster.run_until(cluster.now + 120)
        reported = gpu_seconds(cluster.usage_api, cluster.now, cluster.state)
        self.checker.on_end({namespace: used for (_, namespace), (used, _, _) in reported.items()})

    def _let_it_empty(self):
        bound = None
        while self.cluster.has_agenda() or bound != len(self.checker.bindings):
            bound = len(self.checker.bindings)
            self.cluster.run_until(self.cluster.now + _QUIET)
