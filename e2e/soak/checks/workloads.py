"""The waiting work that is owed a start."""

from collections import defaultdict
from typing import NamedTuple

from e2e.soak.checks.objects import annotation, gang_of, gpus, is_berths, is_waiting, label, name_of

UNRUNNABLE = "soak.berth.dev/unrunnable"
"""The label of a pod that is made so that it can never start."""


class Workload(NamedTuple):
    name: str
    pod: dict
    """Its youngest."""
    size: int

    @property
    def gpus(self):
        return gpus(self.pod) * self.size

    @property
    def created(self):
        return self.pod["metadata"]["creationTimestamp"]


def waiting_pods(mirror):
    return [pod for pod in mirror.pods.values() if is_berths(pod) and is_waiting(pod) and not label(pod, UNRUNNABLE)]


def waiting_workloads(mirror):
    """Single pods, and the gangs of which all members wait."""
    found, gangs = [], defaultdict(list)
    for pod in waiting_pods(mirror):
        if gang_of(pod):
            gangs[gang_of(pod)].append(pod)
        else:
            found.append(Workload(name_of(pod), pod, 1))
    for name, members in gangs.items():
        if len(members) >= int(annotation(members[0], "gang-size")):
            found.append(
                Workload(name, max(members, key=lambda pod: pod["metadata"]["creationTimestamp"]), len(members))
            )
    return found
