"""What a planning pass asks for. Each action is applied to the state, and written to the API server."""

from enum import StrEnum

from msgspec import Struct

from extender.model.events import Event
from extender.model.maintenance import Progress
from extender.model.pod import Pod
from extender.model.reasons import Reason
from extender.model.reservation import Reservation


class Nominate(Struct, frozen=True):
    """Have kube-scheduler try a pod again, on this node first."""

    pod: Pod
    node: str
    at: int


class Wake(Struct, frozen=True):
    """Have kube-scheduler try a pod again, so that its message gives the new reasons."""

    pod: Pod
    reasons: frozenset[Reason]


class PostEvent(Struct, frozen=True):
    """Post an Event on a waiting pod."""

    pod: Pod
    message: str


class PostEventOnce(Struct, frozen=True):
    """Post an Event on a pod, unless it already has one with this reason."""

    pod: Pod
    reason: str
    message: str


class EvictionCause(StrEnum):
    """The values are metric labels."""

    RESERVATION = "claim"
    MAINTENANCE = "maintenance"
    LAPSED_GANG = "lapsed_gang"


class Evict(Struct, frozen=True):
    pod: Pod
    message: str
    cause: EvictionCause = EvictionCause.RESERVATION
    reservation: str = ""
    """The key of the reservation that it makes room for. That is stored first, so that a restart finds it."""
    grace: int | None = None
    """Set if the pod gets less than its own grace period."""


class Cleared(Struct, frozen=True):
    """A hold or a gang plan has evicted on this node for the pod."""

    pod: Pod
    node: str


class Reported(Struct, frozen=True):
    """Those who would have been evicted for the pod have been told so."""

    pod: Pod


class EndChecked(Struct, frozen=True):
    """Look again at this time whether the pod is overdue."""

    uid: str
    again: int


class WriteReservation(Struct, frozen=True):
    """Give a reservation its new status, and create it if it is one of Berth's own."""

    reservation: Reservation


class DeleteReservation(Struct, frozen=True):
    """Delete one of Berth's own reservations."""

    key: str


class SyncScaleDownGuards(Struct, frozen=True):
    """Bring a node's guards against scale-down up to date."""

    node: str


class WriteWindowStatus(Struct, frozen=True):
    """Give a maintenance window its new status."""

    key: str
    progress: Progress


class Cordon(Struct, frozen=True):
    """Bring a node's cordon, and the marks that go with it, in step with its window."""

    node: str


class Awaited(Struct, frozen=True):
    """These reservations are due, and an owner is waiting for each."""

    keys: frozenset[str]


class Progressed(Struct, frozen=True):
    """A hold with no known start has a new least shortfall."""

    pod: Pod
    shortfall: float
    at: int


class RequeueAt(Struct, frozen=True):
    """Plan again at this time, even if nothing happens."""

    at: int


class Pause(Struct, frozen=True):
    """Nothing to do, but a verb may run here."""


Write = (
    Nominate
    | Wake
    | PostEvent
    | PostEventOnce
    | Evict
    | WriteReservation
    | DeleteReservation
    | SyncScaleDownGuards
    | WriteWindowStatus
    | Cordon
)
Action = Write | Event | Awaited | Progressed | Cleared | Reported | EndChecked | RequeueAt | Pause
