"""A pod, as far as placement cares. Equal parts are shared between pods."""

import re

from msgspec import Struct
from msgspec.structs import replace

from extender.model.annotations import NO_ANNOTATIONS, Annotations
from extender.model.devices import NO_NEEDS, ClaimReference, DeviceNeeds
from extender.model.gang import Membership
from extender.model.marks import NO_MARKS, Marks
from extender.model.names import GROUP
from extender.model.pod_rules import NO_POD_RULES, PodRules
from extender.model.resources import Resources, has_accelerator
from extender.model.selectors import CORDON, NO_LABELS, Affinity, Labels, Selector, Toleration, tolerated
from extender.model.times import FOREVER

_RUN_NUMBER = re.compile(r"-[0-9]+$")
_SYSTEM_CRITICAL = 2_000_000_000
LONGEST_GRACE = 600
"""The longest that a booking's owner is made to wait for a victim to exit."""
EXIT_MARGIN = 30
"""What a kubelet gets to report a pod gone once its grace period has ended. After that the pod has outstayed it."""


class NodeRequirements(Struct, frozen=True, kw_only=True, cache_hash=True):
    """Which nodes a pod's own spec lets it use."""

    selector: Selector = ()
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    runtime_class: str = ""

    @property
    def size(self) -> int:
        return len(self.selector) + sum(map(len, self.affinity or ())) + len(self.tolerations)

    @property
    def tolerates_cordon(self) -> bool:
        return tolerated(CORDON, self.tolerations)


ANYWHERE = NodeRequirements()


class HostPort(Struct, frozen=True, gc=False):
    protocol: str
    port: int
    address: str = ""
    """Empty for every address."""


class Controller(Struct, frozen=True, gc=False):
    kind: str
    name: str
    uid: str


class Pod(Struct, frozen=True, kw_only=True, gc=False):
    uid: str
    name: str
    namespace: str = "default"
    labels: Labels = NO_LABELS
    controller: Controller | None = None
    is_orphan: bool = False
    """Whether it names a DaemonSet or a node as its controller that did not make it. Anyone can write that."""
    index: str = ""
    """Its place in its Job, JobSet, LeaderWorkerSet group or StatefulSet."""
    scheduler: str = "berth"
    priority: int = 0
    preempts: bool = True
    gang: Membership | None = None
    marks: Marks = NO_MARKS

    requests: Resources = ()
    limits: Resources = ()
    """Read only while it waits, since only quotas count them."""
    node_requirements: NodeRequirements = ANYWHERE
    annotations: Annotations = NO_ANNOTATIONS
    claims_to_run_on: bool = False
    """Whether it was created with the mark that only its binding may give it."""
    ports: tuple[HostPort, ...] = ()
    rules: PodRules = NO_POD_RULES
    volume_claims: tuple[str, ...] = ()
    device_claims: tuple[ClaimReference, ...] = ()
    devices: DeviceNeeds = NO_NEEDS
    has_preferences: bool = False
    """Whether it states a preference that only kube-scheduler scores."""
    undisruptable_for: int = 0
    """How long after its start an autoscaler's mark protects it against disruption."""
    deadline: int = FOREVER
    """Its `activeDeadlineSeconds`, or Kueue's longest run time."""
    grace: int = 0

    node: str = ""
    started: int = 0
    shown_end: int = FOREVER
    """What its `berth.dev/end` says once it is bound, or 0 if that is no time. No decision may read it."""
    starting: bool = False
    """Whether it is bound, but its containers do not run yet."""
    rejected: bool = False
    """Whether its kubelet refused to run it."""
    nominated: str = ""
    gated: bool = False
    """Whether it has a scheduling gate that is not Berth's."""
    parked: bool = False
    """Whether it has Berth's gate. It then waits as if it had failed an attempt when it was created."""
    created: int = 0
    unschedulable_since: int | None = None
    message: str = ""
    """What kube-scheduler said of its last failed attempt."""
    deleted_by: int | None = None
    """The end of its grace period, once it is terminating."""
    evicted: bool = False
    """Whether it is terminating because of the Eviction API."""
    finished: bool = False
    succeeded: bool = False
    stopped: int | None = None
    """When it finished, well or not, if it shows that."""

    @property
    def key(self) -> str:
        return self.uid

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def error(self) -> str:
        """Why one of its annotations cannot be read."""
        return self.annotations.error or (self.gang.error if self.gang else "")

    @property
    def terminating(self) -> bool:
        return self.deleted_by is not None

    @property
    def controller_kind(self) -> str:
        return self.controller.kind if self.controller else ""

    @property
    def controller_name(self) -> str:
        return self.controller.name if self.controller else ""

    @property
    def is_daemon(self) -> bool:
        """A DaemonSet's pod or a static one: it belongs to its node."""
        return self.controller_kind in ("DaemonSet", "Node") and not self.is_orphan

    @property
    def ignores_reservations(self) -> bool:
        """Whether no reservation keeps it off a node or evicts it."""
        is_critical = self.priority >= _SYSTEM_CRITICAL and self.namespace == "kube-system"
        return (is_critical or self.is_daemon) and not has_accelerator(self.requests)

    @property
    def is_interruptible(self) -> bool:
        """The mark counts only if the pod would give its room back soon."""
        return self.annotations.interruptible and self.grace <= LONGEST_GRACE

    @property
    def outstays_at(self) -> int:
        """From this time on, nobody waits for it to finish terminating."""
        return FOREVER if self.deleted_by is None else self.deleted_by + EXIT_MARGIN

    @property
    def kin(self) -> tuple[str, ...]:
        """What it shares with the other pods of its workload: its controller's UID and its gang's key."""
        controller = (self.controller.uid,) if self.controller else ()
        return (*controller, self.gang.key) if self.gang else controller

    @property
    def never_ends(self) -> bool:
        """An endless pod of a service or daemon: no wait will see it end."""
        ends = self.annotations.duration or self.is_interruptible or self.deadline < FOREVER or self.terminating
        return (self.is_replica or self.is_daemon) and not ends

    @property
    def equivalence_key(self) -> "Pod":
        """Pods with one key are refused alike. It leaves out only what no filter may read, so a new field counts."""
        is_sliced = any(level.size for level in self.annotations.gang_topology)
        alike = self if is_sliced else replace(self, name="", index="")
        alike = replace(alike, nominated="", parked=False, unschedulable_since=None, message="")
        return replace(alike, uid="", created=0, device_claims=())

    @property
    def is_batch(self) -> bool:
        return self.controller_kind == "Job" or self.gang is not None

    @property
    def is_replica(self) -> bool:
        return self.controller_kind in ("ReplicaSet", "StatefulSet")

    @property
    def sibling_group(self) -> str:
        """What its siblings share; empty if it can have none."""
        if group := self.labels.get(GROUP):
            return f"{self.namespace}/{group}"
        return self.controller.uid if self.controller else ""

    @property
    def job_family(self) -> str:
        """What it shares with earlier runs: its controller's name, less the number that a CronJob adds."""
        return f"{self.namespace}/{_RUN_NUMBER.sub('', self.controller.name)}" if self.controller else ""

    @property
    def lineage(self) -> str:
        """What it shares with the pod that it replaces. Only a Job gives that another name."""
        if self.controller and self.controller.kind == "Job" and self.index:
            return f"{self.namespace}/{self.controller.name}/{self.index}"
        return self.path
