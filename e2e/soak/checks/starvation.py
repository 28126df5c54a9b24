"""No workload is starved. Waits are counted in what others were given, so that an outage does not count."""

from collections import Counter

from e2e.soak.checks.objects import GPU, annotation, condition, gpus, label, namespace_of, node_of
from e2e.soak.checks.workloads import waiting_workloads

TURNOVERS = 8
"""How many times all the GPUs of its pool may go to others, while a workload is the oldest of its namespace."""


class Starvation:
    def __init__(self, mirror, findings):
        self._mirror, self._findings = mirror, findings
        self._given = Counter()
        """GPUs, by pool."""
        self._first_since = {}
        """By workload: how many its pool had given when it came to be the oldest."""

    def note_binding(self, pod):
        if node := self._mirror.nodes.get(node_of(pod)):
            self._given[label(node, "pool")] += gpus(pod)

    def check(self):
        mirror, oldest = self._mirror, {}
        waiting = waiting_workloads(mirror)
        for workload in sorted(waiting, key=lambda each: (each.created, each.name)):
            # An interruptible pod never holds, and so has no promise of a start.
            if workload.gpus and not annotation(workload.pod, "interruptible"):
                oldest.setdefault(namespace_of(workload.pod), workload)
        names = {each.name for each in waiting}
        self._first_since = {name: given for name, given in self._first_since.items() if name in names}
        for workload in oldest.values():
            pool = workload.pod["spec"]["nodeSelector"]["pool"]
            since = self._first_since.setdefault(workload.name, self._given[pool])
            size = sum(mirror.capacity(node)[GPU] for node in mirror.selected({"pool": pool}))
            turnovers = (self._given[pool] - since) / max(size, 1)
            self._findings.note_most("most turnovers waited", turnovers)
            if turnovers > TURNOVERS:
                self._findings.fail(
                    "starved", f"{workload.name}: {condition(workload.pod, 'PodScheduled').get('message')}"
                )
                self._first_since[workload.name] = float("inf")
