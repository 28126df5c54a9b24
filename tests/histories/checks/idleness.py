"""No room stands idle for long while something that may use it waits."""

from collections import Counter
from math import inf

from extender.model.reservation import Kind
from tests.histories.checks.facts import NOISY, bookings_on, has_labels, is_interruptible, lasts, owns, room
from tests.histories.checks.limits import limits_of
from tests.histories.checks.workloads import is_held_by, waiting_workloads

PATIENCE = 60


class Idleness:
    def __init__(self, store, findings):
        self._store, self._findings = store, findings
        self._since = {}
        """By workload: since when there has been room for it, without a break."""

    def check(self):
        for name, since in self._since.items():
            if self._store.now > since + PATIENCE:
                self._findings.fail("left waiting", f"{name} has had room for {self._store.now - since} s")

    def follow(self, *, is_up):
        store = self._store
        waiting = waiting_workloads(store) if is_up else {}
        free = {node: store.free(node) for node in store.nodes if waiting and self._is_open(node)}
        self._findings.count("looks at waiting work", len(waiting))
        idle = (name for name, pods in waiting.items() if self._has_room(pods, free, waiting))
        self._since = {name: self._since.get(name, store.now) for name in idle}

    def _is_open(self, node):
        store = self._store
        windows = (each for each in store.windows.values() if store.now < each.end)
        has_window = any(has_labels(store.nodes[node].labels, each.selector) for each in windows)
        is_held = any(each.kind is not Kind.BOOKING for each in store.reserved_on(node))
        return store.is_sound(node) and not has_window and not is_held

    def _has_room(self, pods, free, waiting):
        store, pod = self._store, pods[0]
        if not is_held_by(store, pods, free) or self._may_be_barred(pod):
            return False
        # In its own booking a pod cannot be interrupted, and so it counts.
        counts_on = {
            node
            for node in free
            if not is_interruptible(pod) or any(owns(store, pod, each) for each in bookings_on(store, node))
        }
        closed = counts_on and counts_on & self._closed_by_limits(pods, waiting)
        rooms = {node: left - self._booked(pods, node) for node, left in free.items() if node not in closed}
        return is_held_by(store, pods, rooms)

    def _may_be_barred(self, pod):
        def avoids_noise(each):
            return any(has_labels(NOISY, term.selector) for term in each.rules.anti_affinity)

        def is_noisy(each):
            return NOISY.items() <= each.labels.items()

        others = [each for each in self._store.pods.values() if not each.finished]
        if pod.gang and any(each.node and each.gang == pod.gang for each in others):
            return True
        return (avoids_noise(pod) and any(map(is_noisy, others))) or (is_noisy(pod) and any(map(avoids_noise, others)))

    def _booked(self, pods, node):
        """During the pods' run, however long they may yet wait. A lone owner may have a booking that is unused."""
        store, pod = self._store, pods[0]
        end = store.now + PATIENCE + (pod.annotations.duration or inf) + pod.grace
        bookings = [each for each in store.reserved_on(node) if each.status.start < end and store.now < each.status.end]
        if len(pods) == len(bookings) == 1 and lasts(bookings[0], store.now) and owns(store, pod, bookings[0]):
            own, wanted = room(store, bookings[0], node), store.requests(pod)
            is_unused = not any(owns(store, each, bookings[0]) for each in store.on(node))
            if is_unused and all(wanted[name] <= amount for name, amount in own.items()):
                return Counter()
        return sum((room(store, each, node) for each in bookings), Counter())

    def _closed_by_limits(self, pods, waiting):
        """Unless a limit has room beside all that the team runs and has reserved, and any workload that may hold it."""
        store, closed = self._store, set()
        for most, nodes in limits_of(store, pods[0].namespace):
            members = store.team_of(pods[0].namespace).spec.namespaces
            load = store.requests(*pods, *(pod for node in nodes for pod in store.on(node) if pod.namespace in members))
            for each in store.reservations.values():
                if each.namespace in members and store.now < each.status.end:
                    load = sum((room(store, each, node) for node in nodes), load)
            holder = Counter()
            for other in waiting.values():
                if other is not pods and other[0].namespace in members:
                    holder |= store.requests(*other)
            if any(load[name] + holder[name] > amount for name, amount in most.items()):
                closed.update(nodes)
        return closed
