"""What the API server holds. It outlives Berth's memory, and is all that the checks read."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from extender.model.devices import NO_NEEDS, DeviceClaim, DeviceSlice
from extender.model.events import Deleted, Upserted
from extender.model.maintenance import Window
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
from extender.model.resources import GPU
from extender.model.team import Team

START = 20_000 * 86400 - 600
"""Ten minutes before a midnight, at which usage begins a new day."""


class Store:
    def __init__(self, on_change=None):
        self._on_change = on_change
        self.now = START
        self.objects = defaultdict(dict)
        self.nodes, self.pods, self.teams = self.objects[Node], self.objects[Pod], self.objects[Team]
        self.reservations, self.windows = self.objects[Reservation], self.objects[Window]
        self.changes = 0

    def apply(self, change):
        match change:
            case Upserted(Pod(uid=uid) as pod) if uid in self.pods:
                # The simulator writes back Berth's copy, to which that has added the pod's claims.
                self.pods[uid] = replace(pod, requests=self.pods[uid].requests, devices=NO_NEEDS)
            case Upserted(value):
                self.objects[type(value)][value.key] = value
            case Deleted(kind, key):
                self.objects[kind].pop(key, None)
            case _:
                return
        self.changes += 1
        if self._on_change:
            self._on_change(self, change)

    def running(self):
        return [pod for pod in self.pods.values() if pod.node and not pod.finished]

    def waiting(self):
        return [pod for pod in self.pods.values() if not pod.node]

    def on(self, node):
        return [pod for pod in self.pods.values() if pod.node == node and not pod.finished]

    def bookings(self):
        return [each for each in self.reservations.values() if each.kind is Kind.BOOKING]

    def reserved_on(self, node):
        return [each for each in self.reservations.values() if any(at.node == node for at in each.status.assignments)]

    def team_of(self, namespace):
        return next((team for team in self.teams.values() if namespace in team.spec.namespaces), None)

    def devices(self, node):
        found = self.objects[DeviceSlice].values()
        return [(each.driver, each.pool, one.name) for each in found if each.node == node for one in each.devices]

    def capacity(self, node):
        if node not in self.nodes:
            return Counter()
        return Counter(dict(self.nodes[node].allocatable)) + Counter({GPU: len(self.devices(node))})

    def requests(self, *pods):
        total = Counter()
        for pod in pods:
            for name, amount in pod.requests:
                total[name] += amount
            for each in pod.device_claims:
                total[GPU] += self.objects[DeviceClaim][each.claim].requests[0].number
        return total

    def free(self, node):
        return self.capacity(node) - self.requests(*self.on(node))

    def is_sound(self, node):
        found = self.nodes.get(node)
        return found is not None and found.ready and not found.cordoned and GPU in self.capacity(node)
