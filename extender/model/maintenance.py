"""Maintenance: windows that users write, and signs that other tools leave on nodes."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from extender.model.resources import Resources
from extender.model.selectors import Selector
from extender.model.times import FOREVER, after

LEAD_TIME = 360


class Mode(IntEnum):
    """The fourth mode, Drained, is refused just as Draining is. It shows only in a window's status."""

    NONE = 0
    SCHEDULED = 1
    DRAINING = 2


class Sign(Struct, frozen=True):
    mode: Mode
    start: int | None = None
    outage: tuple[int, int] | None = None
    """From when until when the node is known to be away. No booking may cross that."""


class NodeClaim(Struct, frozen=True):
    """Karpenter's record of a node."""

    key: str
    node: str
    sign: Sign | None


class Drain(Struct, frozen=True, kw_only=True):
    max_unavailable: int = 1
    in_percent: bool = False
    job_wait: int = 3600
    paused: bool = False

    def allowance(self, nodes: int) -> int:
        return max(1, nodes * self.max_unavailable // 100) if self.in_percent else self.max_unavailable


class WindowPhase(StrEnum):
    SCHEDULED = "Scheduled"
    IN_PROGRESS = "InProgress"
    COMPLETED = "Completed"


class TurnState(StrEnum):
    WAITING = "Waiting"
    DRAINING = "Draining"
    DRAINED = "Drained"
    FINISHED = "Finished"


class Turn(Struct, frozen=True, gc=False):
    """One node's place in a window."""

    node: str
    state: TurnState = TurnState.WAITING
    blocked_by: tuple[str, ...] = ()
    message: str = ""
    since: int | None = None
    """When its turn began. Only a rolling drain sets this, and the boot ID and accelerators of that time."""
    boot_id: str = ""
    accelerators: Resources = ()

    @property
    def is_under_way(self) -> bool:
        return self.since is not None and self.state in (TurnState.DRAINING, TurnState.DRAINED)


class Progress(Struct, frozen=True, kw_only=True):
    """A window's status."""

    phase: WindowPhase | None = None
    turns: tuple[Turn, ...] = ()
    message: str = ""
    generation: int = 0


class Window(Struct, frozen=True, kw_only=True):
    name: str
    uid: str = ""
    created: int = 0
    generation: int = 0
    selector: Selector = ()
    start: int = 0
    duration: int = FOREVER
    lead_time: int = LEAD_TIME
    drain: Drain | None = None
    error: str = ""
    progress: Progress = Progress()

    @property
    def key(self) -> str:
        return self.name

    @property
    def end(self) -> int:
        return after(self.start, self.duration)
