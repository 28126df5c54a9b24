"""Reservations: room that is set aside for a booking, a hold or a gang's plan."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from extender.model.pod import ANYWHERE, NodeRequirements, Pod
from extender.model.resources import PODS, Resources, resources
from extender.model.selectors import Selector, matches
from extender.model.times import FOREVER


class Kind(StrEnum):
    BOOKING = "booking"
    HOLD = "hold"
    GANG = "gang"


class Phase(StrEnum):
    PENDING = "Pending"
    BOOKED = "Booked"
    ACTIVE = "Active"
    EXPIRED = "Expired"


class StatusReason(StrEnum):
    """The reason of the condition `Booked`."""

    BOOKED = "Booked"
    NO_ROOM = "NoRoom"
    OVER_LIMIT = "OverLimit"
    GAVE_UP = "GaveUp"
    INVALID = "Invalid"
    END_IN_PAST = "EndInPast"
    INVALID_EDIT = "InvalidEdit"
    NOT_EXTENDED = "NotExtended"
    HELD = "Held"
    PLANNED = "Planned"
    PARTLY_BOUND = "PartlyBound"
    LAPSED = "Lapsed"


class Slot(Struct, frozen=True, kw_only=True):
    count: int = 1
    requests: Resources = ()
    whole_node: bool = False
    node_requirements: NodeRequirements = ANYWHERE

    @property
    def room(self) -> Resources:
        """What one takes of a node: its requests, and a place for at least one pod."""
        return _with_a_pod(self.requests)


@lru_cache(maxsize=1024)
def _with_a_pod(requests: Resources) -> Resources:
    return resources({PODS: 1} | dict(requests))


class Assignment(Struct, frozen=True, gc=False):
    """Some of one slot's count, on one node."""

    slot: int
    node: str
    count: int = 1
    pods: tuple[str, ...] = ()
    """On Berth's own reservations, the UIDs of the pods that it is for."""


def by_node(assignments: Iterable[Assignment]) -> dict[str, list[Assignment]]:
    found: dict[str, list[Assignment]] = {}
    for assignment in assignments:
        found.setdefault(assignment.node, []).append(assignment)
    return found


class RiskReason(StrEnum):
    CANNOT_MOVE = "CannotMove"
    NODE_MAY_RETURN = "NodeMayReturn"
    OWNER_RUNS = "OwnerRuns"


class Risk(Struct, frozen=True):
    """A booking's `AtRisk` condition."""

    reason: str
    message: str
    since: int


class ReservationStatus(Struct, frozen=True, kw_only=True, dict=True):
    """What Berth has decided about a reservation: its status."""

    phase: Phase = Phase.PENDING
    start: int | None = None
    """None until it is booked, and for a hold whose start is unknown."""
    end: int = FOREVER
    assignments: tuple[Assignment, ...] = ()
    reason: str = ""
    message: str = ""
    risk: Risk | None = None
    generation: int = 0

    @property
    def starts_at(self) -> int:
        """From when it takes room. A hold whose start is unknown does so at once."""
        return self.start or 0

    @cached_property
    def nodes(self) -> frozenset[str]:
        return frozenset(assignment.node for assignment in self.assignments)

    @cached_property
    def node_of(self) -> Mapping[str, str]:
        """For each pod of a hold or a gang plan, by UID."""
        return {uid: assignment.node for assignment in self.assignments for uid in assignment.pods}


class Reservation(Struct, frozen=True, kw_only=True):
    name: str
    namespace: str = "default"
    uid: str = ""
    kind: Kind = Kind.BOOKING
    created: int = 0
    generation: int = 0

    slots: tuple[Slot, ...] = ()
    topology: str = ""
    owners: Selector = ()
    start: int | None = None
    duration: int = FOREVER
    error: str = ""

    status: ReservationStatus = ReservationStatus()
    transitions: tuple[tuple[str, str, str], ...] = ()
    """The stored conditions: type, status, and since when."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def pods(self) -> list[str]:
        return [uid for assignment in self.status.assignments for uid in assignment.pods]

    def has_begun(self, now: int) -> bool:
        return self.status.start is not None and self.status.start <= now

    def is_due(self, now: int) -> bool:
        return self.has_begun(now) and now < self.status.end

    def selects(self, pod: Pod) -> bool:
        return bool(self.owners) and pod.namespace == self.namespace and matches(self.owners, pod.labels)

    def takes_whole_node(self, assignments: list[Assignment]) -> bool:
        """So does a hold whose start is unknown."""
        return self.status.start is None or any(self.slots[assignment.slot].whole_node for assignment in assignments)

    def room_of(self, assignments: list[Assignment]) -> Counter[str]:
        """What these assignments take together, whole nodes aside."""
        total: Counter[str] = Counter()
        for assignment in assignments:
            for name, amount in self.slots[assignment.slot].room:
                total[name] += amount * assignment.count
        return total


def own_reservation(key: str, kind: Kind, pod_nodes: list[tuple[Pod, str]], status: ReservationStatus) -> Reservation:
    """One of Berth's own reservations, with a slot for each shape of pod."""
    uids: defaultdict[Resources, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for pod, node in pod_nodes:
        uids[pod.requests][node].append(pod.uid)
    shapes = sorted(uids.items())
    slots = tuple(Slot(count=sum(map(len, on.values())), requests=requests) for requests, on in shapes)
    assignments = tuple(
        Assignment(slot, node, len(on[node]), tuple(sorted(on[node])))
        for slot, (_, on) in enumerate(shapes)
        for node in sorted(on)
    )
    namespace, name = key.split("/")
    return Reservation(
        name=name, namespace=namespace, kind=kind, slots=slots, status=replace(status, assignments=assignments)
    )
