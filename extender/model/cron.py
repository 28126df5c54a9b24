"""CronReservations: bookings that repeat."""

from enum import StrEnum

from msgspec import Struct

from extender.model.reservation import Reservation
from extender.model.schedule import Run, Schedule
from extender.model.times import FOREVER

DEFAULT_AHEAD = 4
MAX_AHEAD = 60
SKIPPED = "Skipped"


class CronReason(StrEnum):
    """The reason of the condition `Ready`."""

    BOOKED = "Booked"
    PENDING = "Pending"
    REFUSED = "Refused"
    FAILED = "Failed"
    FINISHED = "Finished"
    INVALID = "Invalid"
    INVALID_EDIT = "InvalidEdit"


class CronSpec(Struct, frozen=True, kw_only=True):
    schedule: Schedule
    ahead: int = DEFAULT_AHEAD
    until: int = FOREVER
    template: Reservation
    digest: str
    """Of the template as it was written."""
    written: bytes
    """The whole spec, in JSON."""


class MadeRun(Struct, frozen=True):
    """A run whose Reservation has been made. If that is gone, someone has deleted it to skip the run."""

    run: Run
    name: str
    state: str
    message: str = ""


class CronStatus(Struct, frozen=True, kw_only=True):
    reason: str = ""
    message: str = ""
    generation: int = 0
    runs: tuple[MadeRun, ...] = ()
    next_start: str = ""
    booked: str = ""
    since: int = 0
    """When the spec came into force."""
    ahead: int = 0
    """The spec's, once any Reservations beyond it have gone."""
    failure: str = ""


class CronReservation(Struct, frozen=True, kw_only=True):
    name: str
    namespace: str = "default"
    uid: str = ""
    created: int = 0
    generation: int = 0
    deleting: bool = False

    spec: CronSpec | None = None
    """With an error, the last valid one, if there was any."""
    error: str = ""

    status: CronStatus = CronStatus()
    ready_since: str = ""
    """When the stored condition last changed."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class CronChanges(Struct, frozen=True, kw_only=True):
    """What brings a CronReservation up to date, in the order in which it must be written."""

    status: CronStatus
    """It no longer lists those to remove, so that they are never taken for skipped, nor yet those to make."""
    adopt: tuple[Reservation, ...] = ()
    remove: tuple[Reservation, ...] = ()
    edit: tuple[Reservation, ...] = ()
    make: tuple[Reservation, ...] = ()
    again: int = FOREVER
    """When time alone changes this."""

    @property
    def has_writes(self) -> bool:
        return bool(self.adopt or self.remove or self.edit or self.make)
