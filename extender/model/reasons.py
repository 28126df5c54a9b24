"""Why a node is refused."""

from enum import StrEnum

from msgspec import Struct


class Cause(StrEnum):
    """The kinds of refusal. The values are metric labels."""

    INVALID = "invalid"
    UNKNOWN_NODE = "unknown_node"
    CORDONED = "cordoned"
    TOO_SMALL = "too_small"
    SELECTOR = "selector"
    TAINT = "taint"
    VOLUME = "volume"
    DEVICE = "device"
    CONSTRAINT = "constraint"
    DRIVER = "driver"
    MAINTENANCE = "maintenance"
    BALANCE = "balance"
    PORT = "port"
    ANTI_AFFINITY = "anti_affinity"
    AFFINITY = "affinity"
    SPREAD = "spread"
    FULL = "full"
    BOOKED = "booked"
    HELD = "held"
    GANG = "gang"
    LIMIT = "limit"
    FAIR_SHARE = "fair_share"
    PREPARING = "preparing"
    DROPPED = "dropped"
    STEERED = "steered"

    @property
    def is_built_in(self) -> bool:
        """Whether kube-scheduler refuses such a node by itself."""
        return self in _BUILT_IN

    @property
    def yields_to_preemption(self) -> bool:
        return self in (Cause.PORT, Cause.ANTI_AFFINITY, Cause.SPREAD, Cause.FULL)


_BUILT_IN = {
    Cause.CORDONED,
    Cause.TOO_SMALL,
    Cause.SELECTOR,
    Cause.TAINT,
    Cause.VOLUME,
    Cause.DEVICE,
    Cause.PORT,
    Cause.ANTI_AFFINITY,
    Cause.AFFINITY,
    Cause.SPREAD,
    Cause.FULL,
}


class Reason(Struct, frozen=True):
    cause: Cause
    # kube-scheduler requeues a pod whenever this text changes, so it must not vary between attempts:
    # no node name, no countdown, no free amount.
    text: str
    detail: str = ""
    """What the text is about, for reports that word it differently."""

    @property
    def summary(self) -> str:
        """The text, or for a reason that lies in the pod only what it says of the pod."""
        return self.detail if self.detail and self.cause is not Cause.TOO_SMALL else self.text


def refused_because(cause: Cause, detail: str) -> Reason:
    """A reason that lies in the pod, and so holds for every node."""
    return Reason(cause, f"node(s) refused: {detail}", detail)


AHEAD = Reason(Cause.FAIR_SHARE, "node(s) were left to another team, which is ahead by fair share")
STEERED = Reason(Cause.STEERED, "node(s) were passed over for a better one, to which Berth is steering the pod")
