"""A party: waiting pods that start together."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass

from extender.model.claim import Kind
from extender.model.pod import Pod
from extender.state.cluster import State


@dataclass(frozen=True, slots=True)
class Party:
    members: tuple[Pod, ...]

    @property
    def lead(self) -> Pod:
        return self.members[0]

    @property
    def seniority(self) -> tuple[int, int, str]:
        """By priority, then age."""
        return -self.lead.priority, self.members[-1].created, self.lead.path

    def claim_name(self, kind: Kind) -> str:
        digest = zlib.crc32(" ".join(pod.uid for pod in self.members).encode())
        return f"berth-{kind}-{self.lead.name[:200].rstrip('.-')}-{digest:08x}"

    def run_time(self, state: State) -> int:
        return max(map(state.loads.run_time, self.members))

    @property
    def likeness(self) -> Hashable:
        return self.lead.likeness

    @property
    def unschedulable_since(self) -> int | None:
        return self.lead.unschedulable_since

    def is_waiting(self, state: State) -> bool:
        """Whether it still is, since events come between the steps of a pass."""
        return all(pod.uid in state.stuck for pod in self.members)
