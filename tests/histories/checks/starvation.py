"""No workload is starved: it is not overtaken for good, and it starts in the end."""

from extender.model.reservation import Kind
from tests.histories.checks.facts import is_interruptible
from tests.histories.checks.limits import limits_of
from tests.histories.checks.workloads import is_held_by, suits, waiting_workloads

LONGEST_WAIT = 900
"""Longer than `holds.after`, the longest run with a slow start and exit, and a lapse by `holds.patience`."""
_SLOWEST_START = 100
"""A gang that takes longer is short of a member, and keeps its room for ten minutes."""


class Starvation:
    def __init__(self, store, findings):
        self._store, self._findings = store, findings
        self._first, self._since = None, 0
        """A pod of the workload that is first by priority and age, and since when nothing but pods has kept it."""

    def follow(self):
        store = self._store
        # An interruptible pod never holds, and so has no promise of a start.
        waiting = [pods for pods in waiting_workloads(store).values() if not is_interruptible(pods[0])]
        is_calm = all(map(store.is_sound, store.nodes)) and not store.windows and not store.bookings()
        plans = (each for each in store.reservations.values() if each.kind is Kind.GANG)
        is_calm = is_calm and all(store.now < each.status.start + _SLOWEST_START for each in plans)
        waiting.sort(key=lambda pods: (-pods[0].priority, max(pod.created for pod in pods), pods[0].name))
        first = next((pods[0] for pods in waiting if is_calm and self._could_start(pods)), None)
        if first != self._first:
            self._first, self._since = first, store.now

    def check_binding(self, pod):
        """Only its own namespace is judged, since fair share may put any other ahead."""
        store, first = self._store, self._first
        if not first or is_interruptible(pod) or pod.namespace != first.namespace or pod.priority > first.priority:
            return
        if pod.created > first.created and first.uid in store.pods and suits(store, first, pod.node):
            self._findings.count("overtakings")
            if store.now > self._since + LONGEST_WAIT:
                self._findings.fail("starved", f"{first.name} is still overtaken, by {pod.name}")

    def check_the_end(self):
        for name, pods in waiting_workloads(self._store).items():
            if self._could_start(pods):
                self._findings.fail("starved", f"{name} waits in an empty cluster")

    def _could_start(self, pods):
        """Once all but the services had ended."""
        store, wanted = self._store, self._store.requests(*pods)
        rooms = {
            node: store.capacity(node) - store.requests(*(pod for pod in store.on(node) if pod.is_replica))
            for node in store.nodes
        }
        for most, nodes in limits_of(store, pods[0].namespace):
            if any(wanted[name] > amount for name, amount in most.items()):
                rooms = {node: room for node, room in rooms.items() if node not in nodes}
        return is_held_by(store, pods, rooms)
