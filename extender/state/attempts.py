"""What has happened so far to each pod that is being placed."""

from dataclasses import dataclass, field

from extender.model.actions import Cleared, PostEvent, Progressed, Reported, Wake
from extender.model.events import Approved, NodeBackedOff, Refused
from extender.model.pod import Pod
from extender.model.reasons import Reason
from extender.state.memo import Memo

AttemptEvent = Refused | NodeBackedOff | Approved | Wake | PostEvent | Progressed | Cleared | Reported
_FIRST_BACKOFF = 10
_LONGEST_BACKOFF = 3600
_AFTER_A_VAIN_EVICTION = 600


@dataclass(slots=True)
class AssumedPod:
    """A choice in flight."""

    pod: Pod
    node: str
    at: int
    steered: bool
    nominated: bool = False
    """Whether Berth's nomination is in place, or on its way."""
    cleared: int = 0
    """How often kube-scheduler has cleared that nomination."""
    bind_sent: bool = False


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
    node_backoffs: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By node: until when it is dropped, and for how long that was."""
    cleared: set[str] = field(default_factory=set)
    """The nodes on which others have been evicted for it."""
    vain_evictions: int = 0
    """How often such a node was then dropped."""
    evicts_from: int = 0
    """After a vain eviction, its hold or plan evicts nobody until then."""
    reported: bool = False
    """Whether the evictions that it would cause have been reported."""
    memo: Memo = field(default_factory=lambda: Memo(1))
    """For what is worked out from one version of the pod."""

    def note(self, event: AttemptEvent) -> None:
        match event:
            case Refused(_, reasons, at):
                self.reasons, self.at = reasons, at
            case NodeBackedOff(_, node, at):
                length = (
                    min(2 * self.node_backoffs[node][1], _LONGEST_BACKOFF)
                    if node in self.node_backoffs
                    else _FIRST_BACKOFF
                )
                self.node_backoffs[node], self.at = (at + length, length), at
                if event.by_scheduler and node in self.cleared:
                    self.cleared.remove(node)
                    self.evicts_from = at + (_AFTER_A_VAIN_EVICTION << self.vain_evictions)
                    self.vain_evictions += 1
            case Cleared(_, node):
                self.cleared.add(node)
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

    def backed_off(self, now: int) -> dict[str, int]:
        """The nodes that are dropped now, and until when."""
        return {node: until for node, (until, _) in self.node_backoffs.items() if until > now}

    def next_lapse(self, now: int) -> int | None:
        """When the next of its back-offs ends."""
        if not self.node_backoffs:
            return None
        return min((time for time in (*self.backed_off(now).values(), self.evicts_from) if time > now), default=None)
