"""What goes wrong with nodes and with Berth. Each fault heals by itself. Kubelets' refusals are in pods.py."""

from msgspec.structs import replace

from extender.model.resources import GPU
from extender.model.selectors import Taint
from tests.histories.checks.gangs import LONGEST_OUTAGE

_NOT_READY = Taint("node.kubernetes.io/not-ready", "", "NoSchedule")


class Faults:
    def __init__(self, cluster, site, pods, dice):
        self._cluster, self._store, self._site, self._pods, self._dice = cluster, cluster.store, site, pods, dice
        self._broken = set()

    def break_node(self):
        for node in self._dice.some(each for each in self._store.nodes.values() if each.name not in self._broken):
            self._broken.add(node.name)
            self._dice.pick(self._take_devices, self._make_not_ready, self._remove)(node)
            self._cluster.after(self._dice.pick(45, 150, 400), self._heal, node.name)

    def _take_devices(self, node):
        if node.name in self._site.slices:
            self._cluster.delete(self._site.slices[node.name])
        else:
            left = tuple(each for each in node.allocatable if each[0] != GPU)
            self._cluster.put(replace(node, allocatable=left, lost_devices=(GPU,)))

    def _make_not_ready(self, node):
        self._cluster.put(replace(node, ready=False, down_since=self._cluster.now, taints=(_NOT_READY,)))

    def _remove(self, node):
        self._cluster.delete(node)
        delay = self._dice.pick(0, 40)
        for uid in sorted(pod.uid for pod in self._store.on(node.name)):
            self._cluster.after(delay, self._pods.lose, uid)

    def _heal(self, name):
        self._broken.remove(name)
        sound = self._site.nodes[name]
        node = self._store.nodes.get(name) or replace(sound, created=self._cluster.now)
        self._cluster.put(
            replace(node, allocatable=sound.allocatable, lost_devices=(), ready=True, down_since=None, taints=())
        )
        if name in self._site.slices:
            self._cluster.put(self._site.slices[name])
        self._cluster.retry_soon()

    def kill_berth(self):
        """In the midst of its next few writes. A standby takes over in seconds, and a restart takes longer."""
        outage = self._dice.pick(1, 15, LONGEST_OUTAGE)
        self._cluster.kill_after(self._dice.randrange(5), lambda: self._cluster.after(outage, self.start_berth))

    def start_berth(self):
        stored = (value for values in self._store.objects.values() for value in values.values())
        listing = sorted(stored, key=lambda value: (type(value).__name__, value.key))
        self._dice.shuffle(listing)
        self._cluster.start_berth(listing)
        self._cluster.retry_soon()
