"""What a pass yields. A write is applied to the state at once, and then carried out on the API server."""

from enum import StrEnum

from msgspec import Struct

from extender.model.cron import CronChanges
from extender.model.devices import DeviceClaim
from extender.model.events import Event
from extender.model.maintenance import Progress
from extender.model.node import NodeChange
from extender.model.pod import Pod
from extender.model.reasons import Reason
from extender.model.reservation import Reservation


class Nominate(Struct, frozen=True):
    """Have kube-scheduler try a pod again, on this node first."""

    pod: Pod
    node: str
    at: int
    is_turn: bool = False
    """Whether other teams wait for that room, so that it is kept only briefly."""


class Wake(Struct, frozen=True):
    """Have kube-scheduler try a pod again, so that its message gives the new reasons."""

    pod: Pod
    reasons: frozenset[Reason] | None
    """None if Berth no longer refuses it."""


class Ungate(Struct, frozen=True):
    """Lift Berth's gate from a pod that has no node yet. A nomination lifts it too."""

    pod: Pod


class Unnominate(Struct, frozen=True):
    """Take back a nomination, for which kube-scheduler would go on keeping room."""

    pod: Pod


class PostEvent(Struct, frozen=True):
    """Post an Event on a waiting pod."""

    pod: Pod
    message: str


class PostEventOnce(Struct, frozen=True):
    """Post an Event on a pod, unless it already has one with this reason and occasion."""

    pod: Pod
    reason: str
    message: str
    occasion: str = ""


class ShowEnd(Struct, frozen=True):
    """Bring a running pod's `berth.dev/end` up to date."""

    pod: Pod
    end: int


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
    room_on: str = ""
    """The reservation's node. A pod that bars another by a rule may run elsewhere."""


class WriteReservation(Struct, frozen=True):
    """Give a reservation its new status, and create it if it is one of Berth's own."""

    reservation: Reservation


class DeleteReservation(Struct, frozen=True):
    """Delete one of Berth's own reservations."""

    key: str


class SyncCron(Struct, frozen=True):
    """Bring a CronReservation's bookings and status up to date."""

    key: str
    changes: CronChanges


class SyncScaleDownGuards(Struct, frozen=True):
    """Bring a node's guards against scale-down up to date."""

    node: str
    change: NodeChange


class WriteWindowStatus(Struct, frozen=True):
    """Give a maintenance window its new status."""

    key: str
    progress: Progress


class Cordon(Struct, frozen=True):
    """Bring a node's cordon, and the marks that go with it, in step with its window."""

    node: str
    change: NodeChange


class Deallocate(Struct, frozen=True):
    """Give back the devices of a claim that a refused bind has left allocated, unless it has changed since."""

    claim: DeviceClaim


class RequeueAt(Struct, frozen=True):
    """Plan again at this time, even if nothing happens."""

    at: int


class Pause(Struct, frozen=True):
    """Nothing to do, but a verb may run here."""


Write = (
    Nominate
    | Unnominate
    | Wake
    | Ungate
    | PostEvent
    | PostEventOnce
    | ShowEnd
    | Evict
    | WriteReservation
    | DeleteReservation
    | SyncCron
    | SyncScaleDownGuards
    | WriteWindowStatus
    | Cordon
    | Deallocate
)
Change = Write | Event
"""What the state can be given."""
Action = Change | RequeueAt | Pause
"""What a pass yields."""
