"""A tenant who misbehaves."""

from msgspec.structs import replace

from extender.model.pod import Controller
from extender.model.selectors import Labels
from tests.histories.checks.evictions import GUARDED


class Rogue:
    def __init__(self, cluster, workloads, dice):
        self._cluster, self._workloads, self._dice = cluster, workloads, dice

    def misbehave(self):
        self._dice.pick(self._flood, self._lie, self._lie, self._leave_a_gang_short, self._edit_a_pod)()

    def _flood(self):
        for _ in range(5):
            self._workloads.add_job(namespace="rogue", gpus=1, cpu=1)

    def _lie(self):
        lies = [
            {"berth": {"duration": 1}, "run": 240},
            {"berth": {"duration": 1}, "labels": GUARDED},
            {"berth": {"interruptible": "true"}, "grace": 900},
            {"controller": Controller("DaemonSet", "none", "none"), "gpus": 0, "cpu": 8},
            {"gpus": 64},
        ]
        for each in self._dice.some(self._cluster.store.bookings()):
            lies.append({"berth": {"booking": each.key}, "labels": {"run": each.owners[0].values[0]}})
        self._workloads.add_bare_pod(namespace="rogue", **self._dice.choice(lies))

    def _leave_a_gang_short(self):
        self._workloads.add_gang(missing=1, namespace="rogue")

    def _edit_a_pod(self):
        for pod in self._dice.some(each for each in self._cluster.store.running() if each.namespace == "rogue"):
            wishes = self._dice.pick({"duration": None}, {"duration": 3000}, {"interruptible": False})
            labels = Labels({**pod.labels, "run": "big"})
            self._cluster.put(replace(pod, annotations=replace(pod.annotations, **wishes), labels=labels))
