"""The soak's faults."""

import os
import signal
import sys
from collections import Counter

from extender.sandbox import objects
from extender.sandbox.cluster import answers
from extender.sandbox.node_faults import NO_DEVICES, REJECTS_PODS

_WRITES = [
    ("POST", "/binding"),
    ("POST", "/eviction"),
    ("PATCH", "/status"),
    ("PATCH", "/nodes/"),
    ("POST", "/reservations"),
    ("DELETE", "/reservations/"),
]


class Faults:
    def __init__(self, box, proxy, load, rng):
        self._box, self._proxy, self._load, self._rng = box, proxy, load, rng
        self.counts = Counter()
        self._turns = []

    def start_berth(self):
        flags = [f"--kubeconfig={self._proxy.kubeconfig}", f"--listen={self._box.berth_address}"]
        berth = self._box.run("berth", sys.executable, "-m", "e2e.soak.stepped_clock", "serve", *flags)
        berth.wait_until(lambda: answers(f"{self._box.berth_url}/healthz"))

    def strike(self, *, spare_berth):
        """Every kind comes once, in a shuffled order, before any comes again."""
        if not self._turns:
            self._turns = [name for name in dir(self) if name.startswith("fault_")]
            self._rng.shuffle(self._turns)
        name = self._turns.pop()
        name = "fault_refused_writes" if spare_berth and name == "fault_kill_berth" else name
        self.counts[name.removeprefix("fault_")] += 1
        getattr(self, name)()

    def stop(self):
        self._proxy.faults.clear()
        self._proxy.cut_watches("drop")

    def fault_kill_berth(self):
        self._box.processes["berth"].check()
        self.start_berth()

    def fault_kill_scheduler(self):
        self._box.start_berth_scheduler()

    def fault_kill_api_server(self):
        self._box.start_api_server()

    def fault_stalled_watches(self):
        self._proxy.cut_watches("stall")

    def fault_dropped_watches(self):
        self._proxy.cut_watches("drop")

    def fault_expired_watches(self):
        self._proxy.cut_watches("expire")

    def fault_refused_writes(self):
        self._proxy.add(
            *self._rng.choice(_WRITES), status=self._rng.choice([409, 429, 500]), times=self._rng.randint(1, 5)
        )

    def fault_refused_reads(self):
        self._proxy.add("GET", "/api", status=self._rng.choice([429, 500]), times=5)

    def fault_unanswered_write(self):
        self._proxy.add(*self._rng.choice(_WRITES), passes_on=True, delay=30)

    def fault_vanished_node(self):
        self._load.add_node()
        self._box.api.request("DELETE", f"/api/v1/nodes/{self._some_node()}")

    def fault_clock_step(self):
        os.kill(self._box.processes["berth"].pid, signal.SIGUSR1)

    def fault_foreign_pod(self):
        name = f"foreign-{self.counts.total()}"
        self._box.api.create(objects.pod(name, gpus=2, scheduler="other", nodeName=self._some_node(), run_for=10))

    def fault_rejected_pods(self):
        self._load.break_node(self._some_node(), REJECTS_PODS)

    def fault_vanished_devices(self):
        self._load.break_node(self._some_node(), NO_DEVICES)

    def _some_node(self):
        return self._rng.choice(self._box.api.get("/api/v1/nodes?labelSelector=pool=gpu")["items"])["metadata"]["name"]
