"""What other tools' marks say of a pod, as far as that must be read together with other objects."""

from msgspec import Struct

from extender.model.gang import Level


class Marks(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A pod's own."""

    native_group: str = ""
    """The path of its PodGroup of `scheduling.k8s.io`."""
    role: str = ""
    """Its task in a Volcano PodGroup."""
    comes_singly: bool = False
    """Whether Kueue says that its group's pods are made one by one."""
    job_set: str = ""
    """The path of its JobSet."""
    leader_worker_set: str = ""
    """The path of its LeaderWorkerSet."""
    part: str = ""
    """Its replicated job in the one, or its group in the other."""
    workers: int = 0
    """How many pods its LeaderWorkerSet's group has beside the leader."""
    is_leader: bool = False
    is_exclusive: bool = False
    """Whether `exclusive-topology` keeps the others from being made until the leader has a node."""
    unhonoured: tuple[str, ...] = ()
    """A sentence on each mark that Berth does not honour."""


class OwnerMarks(Struct, frozen=True, kw_only=True):
    """What a Job, ReplicaSet or StatefulSet says of its pods."""

    gang_size: int = 0
    """If they form a gang by this mark alone."""
    topology: tuple[Level, ...] = ()
    unhonoured: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()
    """The annotations on it that Berth reads only on pods."""


NO_MARKS = Marks()
NO_OWNER_MARKS = OwnerMarks()
