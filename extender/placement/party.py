"""A party: waiting pods that start together. It is a gang's members, or one pod."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass

from extender.model.pod import Pod
from extender.state.cluster import State


@dataclass(frozen=True, slots=True)
class Party:
    members: tuple[Pod, ...]
    gang: str = ""
    """The gang's key, if they need a plan."""

    @property
    def lead(self) -> Pod:
        return self.members[0]

    @property
    def priority(self) -> int:
        return min(pod.priority for pod in self.members)

    @property
    def seniority(self) -> tuple[int, int, str]:
        """By priority, then age. A gang is as old as its youngest member."""
        return -self.priority, self.members[-1].created, self.lead.path

    @property
    def likeness(self) -> Hashable:
        return self.gang or self.lead.likeness

    @property
    def unschedulable_since(self) -> int | None:
        return self.members[-1].created if self.gang else self.lead.unschedulable_since

    @property
    def hold_key(self) -> str:
        digest = zlib.crc32(self.lead.uid.encode())
        return f"{self.lead.namespace}/berth-hold-{self.lead.name[:200].rstrip('.-')}-{digest:08x}"

    def run_time(self, state: State) -> int:
        return max(map(state.loads.run_time, self.members))

    def is_waiting(self, state: State) -> bool:
        """Whether it still is, since events come between the steps of a pass."""
        waiting = state.gangs.waiting.get(self.gang, ()) if self.gang else state.stuck
        return all(pod.uid in waiting for pod in self.members)
