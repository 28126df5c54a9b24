"""No workload is starved. Waits are counted in what others were given, so that an outage does not count."""

from collections import Counter
from dataclasses import dataclass, field

from e2e.soak.checks.limits import limits_of
from e2e.soak.checks.objects import (
    GPU,
    annotation,
    booked_gpus,
    condition,
    gpus,
    is_booking,
    label,
    name_of,
    namespace_of,
    node_of,
    placements,
    uid,
)
from e2e.soak.checks.workloads import waiting_workloads

TURNOVERS = 8
"""How many times all the GPUs of its pool may go to others, while a workload is the oldest of its team."""


@dataclass
class _Wait:
    passed_by: int = 0
    """GPUs that have gone to others."""
    excused: int = 0
    """Of those."""
    twins: set = field(default_factory=set)
    """Its team's work of the same second. Any of that may be the oldest."""
    held: dict = field(default_factory=dict)
    """By node: when that had last been disturbed, and its bookings."""


class Starvation:
    def __init__(self, mirror, findings):
        self._mirror, self._findings = mirror, findings
        self._given = Counter()
        """GPUs since the last check, by pool."""
        self._waits = {}

    def note_binding(self, pod):
        if node := self._mirror.nodes.get(node_of(pod)):
            self._given[label(node, "pool")] += gpus(pod)

    def check(self):
        teams, names = {}, set()
        for workload in sorted(waiting_workloads(self._mirror), key=lambda each: (each.created, each.name)):
            names.add(workload.name)
            # An interruptible pod never holds, and so has no promise of a start.
            if workload.gpus and not annotation(workload.pod, "interruptible"):
                team = self._mirror.team_of(namespace_of(workload.pod))
                teams.setdefault(name_of(team) if team else namespace_of(workload.pod), []).append(workload)
        self._waits = {name: wait for name, wait in self._waits.items() if name in names}
        for queue in teams.values():
            self._follow(queue[0], queue)
        self._given.clear()

    def _follow(self, oldest, queue):
        mirror, wait = self._mirror, self._waits.setdefault(oldest.name, _Wait())
        pool = oldest.pod["spec"]["nodeSelector"]["pool"]
        nodes = mirror.selected({"pool": pool})
        twins, held = {each.name for each in queue if each.created == oldest.created}, _held_for(mirror, oldest)
        if wait.twins - twins or any(_is_taken(mirror, node, *was) for node, was in wait.held.items()):
            wait.excused = wait.passed_by
        wait.twins, wait.held = twins, held
        wait.passed_by += self._given[pool]
        is_outranked = any(each.pod["spec"]["priority"] > oldest.pod["spec"]["priority"] for each in queue)
        if is_outranked or _is_booked_out(mirror, oldest, nodes):
            wait.excused += self._given[pool]
        capacity = max(sum(mirror.capacity(node)[GPU] for node in nodes), 1)
        turnovers = (wait.passed_by - wait.excused) / capacity
        self._findings.note_most("most turnovers waited", wait.passed_by / capacity)
        self._findings.note_most("most turnovers with no excuse", turnovers)
        if turnovers > TURNOVERS:
            self._findings.fail("starved", f"{oldest.name}: {condition(oldest.pod, 'PodScheduled').get('message')}")
            wait.excused = wait.passed_by


def _held_for(mirror, workload):
    shares = (share for each in mirror.reservations.values() for share in placements(each))
    nodes = (share["node"] for share in shares if uid(workload.pod) in share.get("pods", ()))
    return {node: (mirror.disturbed[node], _bookings_on(mirror, node)) for node in nodes}


def _bookings_on(mirror, node):
    return {name_of(each) for each in mirror.reserved_on(node) if is_booking(each)}


def _is_taken(mirror, node, disturbed, bookings):
    """By a fault or a new booking, so that the wait begins again. Another team's work is no excuse."""
    return mirror.disturbed[node] > disturbed or bool(_bookings_on(mirror, node) - bookings)


def _is_booked_out(mirror, workload, nodes):
    """Bookings go first, for as long as they keep coming. Its team's may leave too little of a limit."""
    return any(
        sum(booked_gpus(each, limit.nodes) for each in limit.reservations if is_booking(each)) + workload.gpus
        > limit.most
        for limit in limits_of(mirror, namespace_of(workload.pod))
        if nodes <= limit.nodes
    )
