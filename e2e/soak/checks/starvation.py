"""No workload is starved. Waits are counted in what others were given, so that an outage does not count."""

from collections import Counter

from e2e.soak.checks.limits import limits_of
from e2e.soak.checks.objects import (
    GPU,
    annotation,
    booked_gpus,
    condition,
    gpus,
    is_booking,
    label,
    namespace_of,
    node_of,
)
from e2e.soak.checks.workloads import waiting_workloads

TURNOVERS = 8
"""How many times all the GPUs of its pool may go to others, while a workload is the oldest of its namespace."""


class Starvation:
    def __init__(self, mirror, findings):
        self._mirror, self._findings = mirror, findings
        self._given = Counter()
        """GPUs since the last check, by pool."""
        self._passed_by = {}
        """GPUs, by workload."""
        self._twins = {}
        """By workload: those of its namespace that were created in the same second. Any of them may be the oldest."""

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
        self._passed_by = Counter({name: given for name, given in self._passed_by.items() if name in names})
        for workload in oldest.values():
            pool = workload.pod["spec"]["nodeSelector"]["pool"]
            nodes = mirror.selected({"pool": pool})
            if self._twins.get(workload.name, set()) - names:
                self._passed_by[workload.name] = 0
            self._twins[workload.name] = {each.name for each in waiting if _birth(each) == _birth(workload)}
            if not (_is_outranked(mirror, workload, waiting) or _is_booked_out(mirror, workload, nodes)):
                self._passed_by[workload.name] += self._given[pool]
            turnovers = self._passed_by[workload.name] / max(sum(mirror.capacity(node)[GPU] for node in nodes), 1)
            self._findings.note_most("most turnovers waited", turnovers)
            if turnovers > TURNOVERS:
                self._findings.fail(
                    "starved", f"{workload.name}: {condition(workload.pod, 'PodScheduled').get('message')}"
                )
                self._passed_by[workload.name] = 0
        self._given.clear()


def _birth(workload):
    return namespace_of(workload.pod), workload.created


def _is_outranked(mirror, workload, waiting):
    """By work of its own namespace, which then has the team's hold."""
    kin = (each.pod for each in waiting if namespace_of(each.pod) == namespace_of(workload.pod))
    return any(pod["spec"]["priority"] > workload.pod["spec"]["priority"] for pod in kin)


def _is_booked_out(mirror, workload, nodes):
    """Bookings go first, for as long as they keep coming. Its team's may leave too little of a limit."""
    return any(
        sum(booked_gpus(each, limit.nodes) for each in limit.reservations if is_booking(each)) + workload.gpus
        > limit.most
        for limit in limits_of(mirror, namespace_of(workload.pod))
        if nodes <= limit.nodes
    )
