"""What has happened so far to each pod that is being placed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from extender.model.actions import PostEvent, Wake
from extender.model.events import Approved, Cleared, DelayedByLimit, NodeBackedOff, Progressed, Refused, Reported
from extender.model.reasons import Reason

AttemptEvent = Refused | NodeBackedOff | Approved | Wake | PostEvent | Progressed | DelayedByLimit | Cleared | Reported
_FIRST_BACKOFF = 10
_LONGEST_BACKOFF = 3600
_AFTER_A_VAIN_EVICTION = 600


class BackOff(NamedTuple):
    until: int
    length: int


@dataclass(slots=True)
class Attempts:
    at: int
    """When the latest came."""
    reasons: frozenset[Reason] | None = None
    """What the pod's message holds of Berth's reasons. None if it has not come to filter."""
    told: str = ""
    """The last Event posted on it."""
    approval: Approved | None = None
    progress: tuple[float, int] | None = None
    """Its hold's least shortfall, and since when."""
    was_delayed_by_limit: bool = False
    """If so, its holds let nothing backfill their part of the limits: no limit evicts a pod that overruns."""
    node_backoffs: dict[str, BackOff] = field(default_factory=dict)
    """By node."""
    cleared: set[str] = field(default_factory=set)
    """The nodes on which others have been evicted for it."""
    victims_until: int = 0
    vain_evictions: int = 0
    """How often kube-scheduler has then rejected such a node."""
    evicts_from: int = 0
    """After a vain eviction, its hold or plan evicts nobody until then."""
    was_rejected: bool = False
    """Whether kube-scheduler has rejected a node that Berth chose."""
    reported: bool = False
    """Whether the evictions that it would cause have been reported."""

    def note(self, event: AttemptEvent) -> None:
        match event:
            case Refused(_, reasons, at):
                self.reasons, self.at = reasons, at
            case NodeBackedOff(_, node, at, by_scheduler=False) if node in self.backed_off(at):
                pass  # one failed plan is noticed at several steps, and must double nothing
            case NodeBackedOff(_, node, at):
                last = self.node_backoffs.get(node)
                length = min(2 * last.length, _LONGEST_BACKOFF) if last else _FIRST_BACKOFF
                self.node_backoffs[node] = BackOff(at + length, length)
                self.at = at
                self.was_rejected |= event.by_scheduler
                if event.by_scheduler and node in self.cleared:
                    self.cleared.remove(node)
                    self.evicts_from = at + (_AFTER_A_VAIN_EVICTION << self.vain_evictions)
                    self.vain_evictions += 1
            case Cleared(_, node, until):
                self.cleared.add(node)
                self.victims_until = max(self.victims_until, until)
            case Reported():
                self.reported = True
            case Approved():
                self.approval, self.at = event, event.at
            case Wake(_, reasons):
                self.reasons = reasons
            case PostEvent(_, message):
                self.told = message
            case Progressed(_, shortfall, at):
                self.progress = shortfall, at
            case DelayedByLimit():
                self.was_delayed_by_limit = True

    def backed_off(self, now: int) -> dict[str, int]:
        """The nodes that are closed to it now, and until when."""
        return {node: until for node, (until, _) in self.node_backoffs.items() if until > now}

    def next_lapse(self, now: int) -> int | None:
        """When the next of its back-offs ends."""
        if not self.node_backoffs:
            return None
        return min((time for time in (*self.backed_off(now).values(), self.evicts_from) if time > now), default=None)
