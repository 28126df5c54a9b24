"""The soak's faults."""

import os
import signal
from collections import Counter

from e2e.soak.checks.objects import name_of
from extender.sandbox import objects
from extender.sandbox.node_faults import NO_DEVICES, REJECTS_PODS

_WRITES = [
    ("POST", "/binding"),
    ("POST", "/eviction"),
    ("PATCH", "/status"),
    ("PATCH", "/nodes/"),
    ("PATCH", "/pods/"),
    ("POST", "/reservations"),
    ("DELETE", "/reservations/"),
    ("PUT", "/usagerecords/"),
]
_KILLS_BERTH = ("failover", "kill_berth")
_OUTAGES = (*_KILLS_BERTH, "kill_api_server", "kill_scheduler", "vanished_node")
"""These take turns, a few to a storm. With more of them, nothing would be scheduled."""


class Faults:
    def __init__(self, box, proxy, replicas, site, rng):
        self._box, self._proxy, self._replicas, self._site, self._rng = box, proxy, replicas, site, rng
        self.counts = Counter()

    def storm(self, size, outages, *, spare_berth):
        """The names of so many faults, in a shuffled order."""
        kinds = [name.removeprefix("fault_") for name in dir(self) if name.startswith("fault_")]
        allowed = [name for name in _OUTAGES if not (spare_berth and name in _KILLS_BERTH)]
        others = [name for name in kinds if name not in _OUTAGES]
        self._rng.shuffle(others)
        names = (sorted(allowed, key=self.counts.__getitem__)[:outages] + others * size)[:size]
        self._rng.shuffle(names)
        return names

    def strike(self, name):
        getattr(self, f"fault_{name}")()
        self.counts[name] += 1

    def stop(self):
        self._proxy.recover()
        self._site.mend(older_than=0)

    def fault_kill_berth(self):
        self._replicas.restart_berth(self._replicas.leader())

    def fault_kill_scheduler(self):
        self._replicas.restart_scheduler(self._replicas.leader())

    def fault_failover(self):
        leader = self._replicas.leader()
        self._box.stop(f"{leader.name}-scheduler")
        self._replicas.restart_berth(leader)
        self._replicas.restart_scheduler(leader)

    def fault_kill_api_server(self):
        self._box.start_api_server()

    def fault_stalled_watches(self):
        self._proxy.cut_watches("stall")

    def fault_dropped_watches(self):
        self._proxy.cut_watches("drop")

    def fault_expired_watches(self):
        self._proxy.cut_watches("expire")

    def fault_refused_writes(self):
        rng = self._rng
        self._proxy.add(*rng.choice(_WRITES), status=rng.choice([409, 429, 500]), times=rng.randint(1, 5))

    def fault_refused_reads(self):
        self._proxy.add("GET", "/api", status=self._rng.choice([429, 500]), times=5)

    def fault_unanswered_write(self):
        self._proxy.add(*self._rng.choice(_WRITES), passes_on=True, delay=30)

    def fault_clock_step(self):
        os.kill(self._box.processes[self._replicas.leader().name].pid, signal.SIGUSR1)

    def fault_vanished_node(self):
        self._site.replace_node(self._rng.choice(self._site.nodes("gpu")))

    def fault_foreign_pod(self):
        name = f"foreign-{self.counts.total()}"
        self._box.api.create(objects.pod(name, gpus=2, scheduler="other", nodeName=self._node("gpu"), run_for=10))

    def fault_rejected_pods(self):
        self._site.give_fault(self._node("gpu", "dra"), REJECTS_PODS)

    def fault_vanished_devices(self):
        self._site.give_fault(self._node("gpu"), NO_DEVICES)

    def fault_vanished_slice(self):
        self._site.withdraw_slice(self._node("dra"))

    def fault_not_ready_node(self):
        self._site.make_not_ready(self._node("gpu", "dra"))

    def _node(self, *pools):
        return name_of(self._rng.choice(self._site.nodes(*pools)))
