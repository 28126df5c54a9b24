"""One soak: storms of faults with lulls between them, then calm, then idleness."""

import json
import logging
import random
import shutil
import statistics
import time
from contextlib import suppress
from typing import NamedTuple

from e2e.chart import ChartSandbox
from e2e.harness import Cluster, until
from e2e.proxy import Proxy
from e2e.soak.checks.objects import GPU, gpus
from e2e.soak.checks.workloads import waiting_pods
from e2e.soak.faults import Faults
from e2e.soak.history import API_SERVER_FLAGS, checked
from e2e.soak.load import Load
from e2e.soak.replicas import Replicas
from e2e.soak.site import Site
from extender.kube.api.client import ApiError

log = logging.getLogger(__name__)

_LONGEST_CALM = 600
"""Seconds. The Jobs that are left take up to 400, since an evicted one backs off before it runs again."""
_FLAT = 1.1
_RECOVERY = 10
"""Seconds of a lull, once a replica leads, in which room may still stand idle."""


class Course(NamedTuple):
    storms: int = 5
    faults: int = 50
    """In each storm."""
    outages: int = 3
    """Among those."""
    storm_seconds: int = 60
    lull_seconds: int = 50
    depth: int = 500
    """Waiting pods."""
    longest_run: int = 75
    kept: int = 10
    """Of the Jobs that wait at the end, how many must still run."""
    sabotage: tuple = ()


def soak(seed, course, logs=None):
    """The violations, and the figures. `logs` is a folder for the history and all programs' logs."""
    with ChartSandbox(api_server_flags=API_SERVER_FLAGS, seed=seed) as box, checked(box) as (checker, paused):
        box.install("--set=adopt.enabled=true,adopt.gate=true")
        box.start_workloads()
        try:
            with Proxy(box) as proxy:
                _Soak(box, proxy, checker, paused, seed, course).run()
        finally:
            if logs:
                shutil.copytree(
                    box.folder,
                    logs,
                    ignore=lambda _, names: [n for n in names if not n.endswith(".log")],
                    dirs_exist_ok=True,
                )
    return checker.findings.violations, dict(checker.findings.figures)


class _Soak:
    def __init__(self, box, proxy, checker, paused, seed, course):
        self._box, self._proxy, self._checker, self._paused, self._course = box, proxy, checker, paused, course
        self._findings, self._site = checker.findings, Site(box.api)
        self._site.set_up()
        self._judge = Cluster(box, "judge")
        self._replicas = Replicas(box, proxy, course.sabotage)
        self._load = Load(box.api, self._site, random.Random(seed), course.depth, course.longest_run)
        self._faults = Faults(box, proxy, self._replicas, self._site, random.Random(seed))
        self._depths, self._allocations, self._memory = [], [], []

    def run(self):
        """Berth is killed only in the first storms, so that a leak has time to show."""
        course = self._course
        while self._step() < course.depth or not self._is_led():
            self._depths, self._allocations = [], []
        for number in range(course.storms):
            is_spared = number > 1 and number >= course.storms - 2
            self._storm(self._faults.storm(course.faults, course.outages, spare_berth=is_spared))
            log.info("storm %d of %d is over", number + 1, course.storms)
            self._lull()
            if is_spared:
                self._memory.append(self._replicas.resident_mib())
        log.info("the load ends")
        self._calm()
        self._memory.append(self._replicas.resident_mib())
        self._judge_the_end()
        self._sum_up()

    def _step(self):
        """Gives the depth of the queue."""
        time.sleep(0.3)
        self._replicas.keep_running()
        with self._paused():
            mirror = self._checker.mirror
            self._checker.starvation.check()
            waiting, capacity = waiting_pods(mirror), sum(mirror.capacity(node)[GPU] for node in mirror.nodes)
            self._allocations.append(sum(map(gpus, mirror.running())) / max(capacity, 1))
        self._depths.append(len(waiting))
        with suppress(ApiError):
            self._load.step(waiting)
        return len(waiting)

    def _is_led(self):
        return any(replica.leads() for replica in self._replicas.both)

    def _storm(self, names):
        began = time.monotonic()
        for number, name in enumerate(names, 1):
            while not self._has_struck(name):
                self._step()
            self._step()
            while time.monotonic() < began + self._course.storm_seconds * number / len(names):
                self._step()
        self._faults.stop()

    def _has_struck(self, name):
        """It has not, if the API server is down or the node has gone."""
        with suppress(ApiError):
            self._faults.strike(name)
            return True
        return False

    def _lull(self):
        ends, led_since = time.monotonic() + self._course.lull_seconds, time.monotonic()
        while time.monotonic() < ends:
            self._step()
            if not self._is_led():
                led_since = time.monotonic()
            self._check_idleness(is_fair=time.monotonic() > led_since + _RECOVERY)
        self._check_idleness(is_fair=False)

    def _check_idleness(self, *, is_fair):
        with self._paused():
            if is_fair:
                self._checker.idleness.check(time.time())
            else:
                self._checker.idleness.forget()

    def _calm(self):
        """Until every Job is done, and nothing has changed for a while."""
        self._site.withdraw()
        self._load.jobs.withdraw(self._course.kept)
        began, checker, last_busy = time.monotonic(), self._checker, time.time()
        while time.monotonic() < began + _LONGEST_CALM:
            time.sleep(0.5)
            self._replicas.keep_running()
            self._check_idleness(is_fair=time.monotonic() > began + _RECOVERY and self._is_led())
            with self._paused():
                busy = [pod for pod in checker.mirror.running() if gpus(pod)] + waiting_pods(checker.mirror)
                left = [*checker.leftovers(), *(pod["metadata"]["name"] for pod in busy)]
            if left or self._load.jobs.delete_unfinished():
                last_busy = time.time()
            # A Team's figures follow its last pod by up to 5 s.
            elif time.time() > max(checker.last_change + 11, last_busy + 7):
                return
        self._findings.fail("never settled", left[:10])

    def _judge_the_end(self):
        idle, writes = time.time(), len(self._proxy.writes())
        until(lambda: time.time() > idle + 8)
        rows = json.loads(self._judge.berth("usage", "--since=2d", "--by=namespace", "-o", "json"))["rows"]
        with self._paused():
            self._checker.usage.check(
                {row["namespace"]: row["usedHours"] * 3600 for row in rows if row["resource"] == GPU}
            )
            self._checker.check_the_end()
            self._checker.check_idle_since(idle)
        # Usage is stored up to a minute after its last change.
        for write in self._proxy.writes()[writes:]:
            if "/usagerecords" not in write[1]:
                self._findings.fail("written to while idle", write)
        for line in self._replicas.tracebacks()[:3]:
            self._findings.fail("crashed", line)

    def _sum_up(self):
        figures = self._findings.figures
        figures["faults"], figures["kinds of fault"] = self._faults.counts.total(), len(self._faults.counts)
        figures["fewest waiting"], figures["median waiting"] = min(self._depths), statistics.median(self._depths)
        figures["GPUs allocated, %"] = round(100 * statistics.mean(self._allocations))
        if len(self._memory) > 1:
            early, late = figures["MiB"] = self._memory[0], max(self._memory[1:])
            if late > early * _FLAT:
                self._findings.fail("memory grew", f"from {early} to {late} MiB")
