"""Telling the pods of a DaemonSet from those that only say so."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from extender.model.pod import Pod
from extender.model.records import DaemonSet


class Daemons:
    """Only Berth's own pods are doubted, since other schedulers' pods go round Berth anyway."""

    def __init__(self, daemon_sets: Mapping[str, DaemonSet], schedulers: Collection[str]) -> None:
        self._daemon_sets, self._schedulers = daemon_sets, schedulers
        self.naming: dict[str, set[str]] = {}
        """By a DaemonSet's UID: the UIDs of the pods that name it as their controller."""

    def vetted(self, pod: Pod) -> Pod:
        """The pod, marked if its DaemonSet does not exist."""
        if not (key := self._named_by(pod)):
            return pod
        daemon_set = self._daemon_sets.get(key)
        return replace(pod, is_orphan=daemon_set is None or daemon_set.namespace != pod.namespace)

    def add(self, pod: Pod) -> None:
        if key := self._named_by(pod):
            self.naming.setdefault(key, set()).add(pod.uid)

    def remove(self, pod: Pod) -> None:
        if key := self._named_by(pod):
            self.naming[key].discard(pod.uid)
            if not self.naming[key]:
                del self.naming[key]

    def _named_by(self, pod: Pod) -> str:
        if pod.controller and pod.controller.kind == "DaemonSet" and pod.scheduler in self._schedulers:
            return pod.controller.uid
        return ""
