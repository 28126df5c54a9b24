"""What a planning pass asks for. Each action is applied to the state, and written to the API server."""

from msgspec import Struct

from extender.model.events import Event
from extender.model.pod import Pod
from extender.model.reasons import Reason


class Nominate(Struct, frozen=True):
    """Have kube-scheduler try a pod again, on this node first."""

    pod: Pod
    node: str
    at: int


class Wake(Struct, frozen=True):
    """Have kube-scheduler try a pod again, so that its message gives the new reasons."""

    pod: Pod
    reasons: frozenset[Reason]


class Tell(Struct, frozen=True):
    """Post an Event on a waiting pod."""

    pod: Pod
    message: str


class Revisit(Struct, frozen=True):
    """Plan again at this time, even if nothing happens."""

    at: int


class Pause(Struct, frozen=True):
    """Nothing to do, but a verb may run here."""


Write = Nominate | Wake | Tell
Action = Write | Event | Revisit | Pause
