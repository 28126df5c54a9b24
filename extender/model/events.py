"""Events: facts that change the state. They come from the watches, the verbs, the executor and the planner."""

from msgspec import Struct

from extender.model.cron import CronReservation
from extender.model.devices import DeviceObject
from extender.model.maintenance import NodeClaim, Window
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.policy import Policy
from extender.model.reasons import Reason
from extender.model.records import DisruptionBudget, Record
from extender.model.reservation import Reservation
from extender.model.team import LimitHold, Rival, Team
from extender.model.usage import StoredUsage

Object = Node | Pod | Policy | Team | Reservation | CronReservation | Window | NodeClaim | Record | DeviceObject


class Upserted(Struct, frozen=True):
    """The API server shows this object."""

    value: Object


class Deleted(Struct, frozen=True):
    """The API server no longer shows the object."""

    kind: type[Object]
    key: str


class Assumed(Struct, frozen=True):
    """The pod counts on the node until it binds or is released."""

    pod: Pod
    node: str
    """Empty while kube-scheduler picks among the nodes that Berth advised."""
    at: int
    steered: bool = False
    """Whether kube-scheduler has yet to offer the node."""


class BindSent(Struct, frozen=True):
    """The pod's binding has been sent, and the watch has yet to show it."""

    uid: str


class Released(Struct, frozen=True):
    """The pod is no longer assumed on its node."""

    uid: str


class Refused(Struct, frozen=True):
    """Filter refused every node that it was offered."""

    uid: str
    reasons: frozenset[Reason]
    """Berth's own reasons, over the whole cluster."""
    at: int


class NodeBackedOff(Struct, frozen=True):
    """A node is closed to a pod for a while."""

    uid: str
    node: str
    at: int
    by_scheduler: bool = True
    """Whether that is since kube-scheduler rejected it, for a reason that Berth does not model."""


class PlanFailed(Struct, frozen=True):
    """kube-scheduler has not let a member of a gang's plan through, for a reason that Berth does not model."""

    gang: str
    member: Pod
    at: int
    was_refused: bool
    """If not, kube-scheduler has only been silent, as when it is down."""


class BindsInWaves(Struct, frozen=True):
    """The members of this gang's plan no longer wait for each other at the barrier."""

    gang: str


class GangJudged(Struct, frozen=True):
    """What keeps a gang from starting however long it waits. Empty if nothing does."""

    gang: str
    cause: str


class Approved(Struct, frozen=True):
    """Preempt let kube-scheduler evict these victims for a pod."""

    uid: str
    node: str
    victims: tuple[str, ...]
    at: int


class Forgotten(Struct, frozen=True):
    """Filter met a pod that the watch never showed."""

    uid: str


class TermChanged(Struct, frozen=True):
    """This replica's operator starts or stops. What it had planned and not stored no longer counts."""

    at: int


class EvictionRefused(Struct, frozen=True):
    uid: str
    at: int
    budgets: tuple[DisruptionBudget, ...] | None = None
    """Set if Berth did not ask, since these would not let all of the victims go."""


class EvictionForgotten(Struct, frozen=True):
    """An eviction that was refused, or is no longer wanted, may be asked for again."""

    uid: str


class Cleared(Struct, frozen=True):
    """A hold or a gang plan has evicted on this node for the pod."""

    pod: Pod
    node: str
    until: int = 0
    """When its victims must be gone."""


class Reported(Struct, frozen=True):
    """Those who would have been evicted for the pod have been told so."""

    pod: Pod


class MarksTold(Struct, frozen=True):
    """A pod is being told which of its marks Berth does not honour."""

    uid: str


class OwnersChecked(Struct, frozen=True):
    """Look again at this time whether the pods on a node are to hear of their ends."""

    node: str
    again: int


class AskerChecked(Struct, frozen=True):
    """A pod's `berth.dev/booking` has been looked up."""

    uid: str


class ClaimsTold(Struct, frozen=True):
    """A pod is being told that Berth cannot count a claim of its."""

    uid: str


class EndChecked(Struct, frozen=True):
    """Look again at this time whether the pod is overdue."""

    uid: str
    again: int


class Awaited(Struct, frozen=True):
    """These reservations are due, and an owner is waiting for each."""

    keys: frozenset[str]


class RoomShared(Struct, frozen=True):
    """These pods were owed a hold, but count on what the victims of others' holds will free."""

    uids: frozenset[str]


class DelayedByLimit(Struct, frozen=True):
    """The team's limits have no room for a workload at the start that its hold had."""

    pod: Pod


class Progressed(Struct, frozen=True):
    """A hold with no known start has a new least shortfall."""

    pod: Pod
    shortfall: float
    at: int


class LimitHeld(Struct, frozen=True):
    """The one workload that holds a team's limit. None if nobody does."""

    tenant: str
    hold: LimitHold | None


class HoldsMadeFirm(Struct, frozen=True):
    """These workloads hold before all others of their priority, in this order. Each goes by its first pod's UID."""

    firm: tuple[str, ...]
    first_held: dict[str, int]
    """When each waiting workload first had a hold, the earliest first."""


class Metered(Struct, frozen=True):
    """Usage is settled up to this time."""

    at: int
    half_life: int


class UsageRestored(Struct, frozen=True):
    """The meter goes on from what is stored."""

    stored: StoredUsage
    at: int
    half_life: int


class UsageAddedUp(Struct, frozen=True):
    """The daily totals take in what happened up to this time."""

    until: int
    closed_before: int = 0
    """The days before this are stored for good."""


class RivalsListed(Struct, frozen=True):
    """In the order of service. Empty while only one team waits."""

    rivals: tuple[Rival, ...]


class TurnMissed(Struct, frozen=True):
    """A pod did not start in the room that was kept for it."""

    pod: Pod
    at: int


Event = (
    Upserted
    | Deleted
    | Assumed
    | BindSent
    | Released
    | Refused
    | NodeBackedOff
    | PlanFailed
    | BindsInWaves
    | GangJudged
    | Approved
    | TermChanged
    | Forgotten
    | EvictionRefused
    | EvictionForgotten
    | Cleared
    | Reported
    | EndChecked
    | OwnersChecked
    | AskerChecked
    | MarksTold
    | ClaimsTold
    | Awaited
    | RoomShared
    | Progressed
    | DelayedByLimit
    | LimitHeld
    | HoldsMadeFirm
    | RivalsListed
    | TurnMissed
    | Metered
    | UsageRestored
    | UsageAddedUp
)
