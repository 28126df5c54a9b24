"""Claims on future room. Each is a Reservation."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from extender.model.pod import ANYWHERE, Pod, Reach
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


class Slot(Struct, frozen=True, kw_only=True):
    count: int = 1
    requests: Resources = ()
    whole_node: bool = False
    reach: Reach = ANYWHERE

    @property
    def room(self) -> Resources:
        """What one takes of a node: its requests, and a place for at least one pod."""
        return _with_a_pod(self.requests)


@lru_cache(maxsize=1024)
def _with_a_pod(requests: Resources) -> Resources:
    return resources({PODS: 1} | dict(requests))


class Share(Struct, frozen=True, gc=False):
    """Some of one slot's count, on one node."""

    slot: int
    node: str
    count: int = 1
    pods: tuple[str, ...] = ()
    """On Berth's own claims, the UIDs of the pods that it is for."""


def by_node(shares: Iterable[Share]) -> dict[str, list[Share]]:
    found: dict[str, list[Share]] = {}
    for share in shares:
        found.setdefault(share.node, []).append(share)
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
    """What Berth has decided about a claim: its status."""

    phase: Phase = Phase.PENDING
    start: int | None = None
    """None until it is booked, and for a hold whose start is unknown."""
    end: int = FOREVER
    shares: tuple[Share, ...] = ()
    reason: str = ""
    message: str = ""
    risk: Risk | None = None
    generation: int = 0


class Claim(Struct, frozen=True, kw_only=True):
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
    problem: str = ""

    grant: Grant = Grant()
    transitions: tuple[tuple[str, str, str], ...] = ()
    """The stored conditions: type, status, and since when."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def pods(self) -> list[str]:
        return [uid for share in self.grant.shares for uid in share.pods]

    def has_begun(self, now: int) -> bool:
        return self.grant.start is not None and self.grant.start <= now

    def is_due(self, now: int) -> bool:
        return self.has_begun(now) and now < self.grant.end

    def selects(self, pod: Pod) -> bool:
        return bool(self.owners) and pod.namespace == self.namespace and matches(self.owners, pod.labels)

    def takes_whole_node(self, shares: list[Share]) -> bool:
        """So does a hold whose start is unknown."""
        return self.grant.start is None or any(self.slots[share.slot].whole_node for share in shares)

    def room_of(self, shares: list[Share]) -> Counter[str]:
        """What these shares take together, whole nodes aside."""
        total: Counter[str] = Counter()
        for share in shares:
            for name, amount in self.slots[share.slot].room:
                total[name] += amount * share.count
        return total


def own_claim(key: str, kind: Kind, assignments: list[tuple[Pod, str]], grant: Grant) -> Claim:
    """One of Berth's own claims, with a slot for each shape of pod."""
    uids: defaultdict[Resources, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for pod, node in assignments:
        uids[pod.requests][node].append(pod.uid)
    shapes = sorted(uids.items())
    slots = tuple(Slot(count=sum(map(len, on.values())), requests=requests) for requests, on in shapes)
    shares = tuple(
        Share(slot, node, len(on[node]), tuple(sorted(on[node])))
        for slot, (_, on) in enumerate(shapes)
        for node in sorted(on)
    )
    namespace, name = key.split("/")
    return Claim(name=name, namespace=namespace, kind=kind, slots=slots, grant=replace(grant, shares=shares))
