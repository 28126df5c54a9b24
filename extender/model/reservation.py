"""Reservations: room that is set aside for a booking, a hold or a gang's plan."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from extender.model.pod import ANYWHERE, NodeRequirements, Pod
from extender.model.resources import PODS, Resources, format_resources, is_accelerator, resources
from extender.model.schedule import Run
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
    NOT_CHANGED = "NotChanged"
    ENDED = "Ended"
    RELEASED = "Released"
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


def size_of(slots: Iterable[Slot]) -> str:
    """In a few words: whole nodes, and the accelerators or else all the requests of the other slots."""
    total: Counter[str] = Counter()
    whole = 0
    for slot in slots:
        whole += slot.count * slot.whole_node
        total.update({name: amount * slot.count for name, amount in slot.requests if name != PODS})
    shown = {name: amount for name, amount in total.items() if is_accelerator(name)} or total
    parts = [f"{amount} {name.rpartition('/')[2]}" for name, amount in format_resources(resources(shown)).items()]
    return ", ".join([f"{whole} node{'s' * (whole > 1)}"] * bool(whole) + parts)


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


class Grant(Struct, frozen=True, kw_only=True):
    """The spec as it was when the booking got its room. An edit changes the spec, and this only once it is granted."""

    slots: tuple[Slot, ...]
    asked_start: int | None = None
    release_after: int = FOREVER
    """Its team's, at that time."""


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
    granted: Grant | None = None
    """Of a booking that has room."""
    edited: int | None = None
    """When Berth saw the edit that has yet to be granted."""
    idle_since: int | None = None
    """Of an Active booking that will be released."""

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


class Origin(Struct, frozen=True):
    """What a CronReservation made a booking for."""

    owner: str
    """Its UID. Empty for an orphan."""
    run: Run
    digest: str
    """Of the template."""


class Reservation(Struct, frozen=True, kw_only=True):
    name: str
    namespace: str = "default"
    uid: str = ""
    kind: Kind = Kind.BOOKING
    created: int = 0
    generation: int = 0

    asked_slots: tuple[Slot, ...] = ()
    topology: str = ""
    owners: Selector = ()
    start: int | None = None
    duration: int = FOREVER
    release_after: int = FOREVER
    shared_with: Selector | None = None
    guests: frozenset[str] = frozenset()
    """The namespaces that `shared_with` selects. The state fills it in."""
    cron: str = ""
    """The CronReservation that made it."""
    origin: Origin | None = None
    remark: str = ""
    """On how its spec was read."""
    error: str = ""

    status: ReservationStatus = ReservationStatus()
    transitions: tuple[tuple[str, str, str], ...] = ()
    """The stored conditions: type, status, and since when."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def slots(self) -> tuple[Slot, ...]:
        """Those that its assignments refer to."""
        return self.status.granted.slots if self.status.granted else self.asked_slots

    @property
    def longest_idle(self) -> int:
        return min(self.release_after, self.status.granted.release_after if self.status.granted else FOREVER)

    @property
    def pods(self) -> list[str]:
        return [uid for assignment in self.status.assignments for uid in assignment.pods]

    def has_begun(self, now: int) -> bool:
        return self.status.start is not None and self.status.start <= now

    def is_due(self, now: int) -> bool:
        return self.has_begun(now) and now < self.status.end

    def selects(self, pod: Pod) -> bool:
        """Another namespace's pod must ask, so that nobody is made an owner, and so overdue, against their will."""
        if asked := pod.annotations.booking:
            is_let_in = self.is_named(asked) and (pod.namespace == self.namespace or pod.namespace in self.guests)
        else:
            is_let_in = pod.namespace == self.namespace
        return is_let_in and bool(self.owners) and matches(self.owners, pod.labels)

    def is_named(self, path: str) -> bool:
        return path == self.key or (bool(self.cron) and path == f"{self.namespace}/{self.cron}")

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
    namespace, name = key.split("/", 1)
    return Reservation(
        name=name, namespace=namespace, kind=kind, asked_slots=slots, status=replace(status, assignments=assignments)
    )
