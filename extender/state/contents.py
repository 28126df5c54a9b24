"""What the state of the cluster holds."""

import copy
from collections.abc import Collection
from typing import Any, Self, TypeVar

from extender.model.events import (
    Object,
)
from extender.model.names import SCHEDULER_NAME
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import DaemonSet, Job, Namespace
from extender.model.team import Team
from extender.model.times import after
from extender.state.assumed import AssumedPod
from extender.state.attempts import Attempts
from extender.state.cache import Cache
from extender.state.charging import fits_in
from extender.state.contest import Contest
from extender.state.daemons import Daemons
from extender.state.deadlines import Deadlines
from extender.state.devices import Devices
from extender.state.durations import Durations, lasting
from extender.state.evictions import Evictions
from extender.state.forking import forked
from extender.state.gangs import Gangs
from extender.state.history import History
from extender.state.inheritance import Inheritance
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes
from extender.state.notices import Notices
from extender.state.pod_ends import run_time
from extender.state.profile import Sources
from extender.state.profiles import NodeProfiles
from extender.state.records import Records
from extender.state.reservations import Reservations
from extender.state.reserved_bounds import ReservedBounds
from extender.state.tenants import Tenants
from extender.state.usage import Meter, Metering
from extender.state.windows import Windows

T = TypeVar("T", bound=Object)
WATCH_LAG = 5
"""How long after its creation a pod waits for the watches to show its controller and its namespace."""


class Contents:
    """Only `State.apply` changes it. A question at most fills its caches, and a what-if takes a `fork`."""

    def __init__(self, schedulers: Collection[str] = (SCHEDULER_NAME,), started: int = 0) -> None:
        self.schedulers = tuple(schedulers)
        """The names by which pods ask for Berth."""
        self.started = started
        """When this replica began to lead."""
        self.is_simulated = False
        """Whether there is no kube-scheduler that retries pods by itself."""
        self.version = 0
        """Changes with anything that a filter may read."""

        # What the API server shows, under what Berth has planned since.
        self.nodes = Nodes()
        self.pods: dict[str, Pod] = {}
        """Every pod that has not finished, by UID."""
        self.records = Records()
        self.reservations = Reservations(self.all(Namespace))
        self.windows = Windows()

        # What only this process knows.
        self.assumed: dict[str, AssumedPod] = {}
        self.attempts: dict[str, Attempts] = {}
        self.evictions = Evictions()
        self.history = History()

        # Indexes of the above.
        self.unschedulable: dict[str, Pod] = {}
        """Berth's waiting pods that have failed an attempt."""
        self.with_rules: set[str] = set()
        """Berth's waiting pods that have rules about other pods."""
        self.strays: set[str] = set()
        """Other schedulers' pods that have Berth's gate, since a later webhook gave them away."""
        self.gainers: set[str] = set()
        """The waiting pods for which others have been evicted."""
        self.gangs = Gangs()
        self.daemons = Daemons(self.all(DaemonSet), self.schedulers)
        self.inheritance = Inheritance(self.records, self.schedulers)
        self.deadlines = Deadlines()
        """When to look whether each running pod has become overdue."""
        self.notices = Notices()
        self.tenants = Tenants(self.all(Team), self.all(Namespace))
        self.contest = Contest(self.tenants)
        self.durations = Durations(self.tenants, self.records)
        self._index_nodes()
        self.devices = Devices(self.nodes, self.node_pods, self.pods, self.schedulers)
        self.usage = Meter(
            Metering(self.pods, self.nodes, self.node_pods, self.reservations, self.tenants, self.devices.claims)
        )

        self.workload_caches: dict[str, dict[object, tuple[object, Any]]] = {}
        """The entries of each `WorkloadCache`, by a pod's UID or a gang's key."""

    def _index_nodes(self) -> None:
        self.node_pods = NodePods(self.nodes)
        self.profiles = NodeProfiles(
            Sources(self.nodes, self.node_pods, self.reservations, self.all(Job), self.evictions)
        )
        self.bounds = ReservedBounds(self.nodes, self.reservations)
        self.caches: dict[object, Cache[Any, Any]] = {}
        """The entries of each `StateCache`."""

    def all(self, kind: type[T]) -> dict[str, T]:
        """The policies, or the records of one kind, by key."""
        return self.records.all(kind)

    def is_bound(self, uid: str) -> bool:
        return uid in self.pods and bool(self.pods[uid].node)

    def run_time(self, pod: Pod) -> int:
        """How long after its start a pod is sure to be gone."""
        return run_time(lasting(pod, self.durations.given(pod)), self.records.all(Job))

    def duration_on(self, pod: Pod, node: str, now: int) -> int | None:
        """What a waiting pod's Team gives it there. An owner that would run into its booking ends with that instead."""
        given = self.durations.given(pod)
        for booking in self.reservations.on_node(node) if given and node in self.nodes.rows else ():
            spare = self.profiles.at(now)[self.nodes.rows[node]].spare.get(booking.key)
            meets = booking.status.starts_at < after(now, self.run_time(pod)) and now < booking.status.end
            if spare is not None and meets and booking.selects(pod) and fits_in(pod, spare):
                return None
        return given

    def is_too_new(self, pod: Pod, now: int) -> bool:
        """A guess could give a service a duration, or let a pod pass its team's limit."""
        if now >= pod.created + WATCH_LAG or self.is_simulated or not self.tenants:
            return False
        return self.tenants.is_unsure_of(pod.namespace) or self.durations.is_unsure_of(pod)

    def fork(self) -> Self:
        """A copy that can be changed freely."""
        fork = forked(self, {id(self.caches): {}, id(self.workload_caches): {}})
        fork.nodes.name_the_tables()
        return fork

    def fork_node(self, node: Node, without: Collection[str]) -> Self:
        """A cluster of only this node, less some of its pods. It is quick to make, and only for asking."""
        fork = copy.copy(self)
        fork.nodes = Nodes()
        fork.nodes.put(node)
        fork._index_nodes()
        for pod in self.node_pods.on(self.nodes.rows[node.name]):
            if pod.uid not in without:
                fork.node_pods.put(pod, node.name)
        return fork

    def completed(self, pod: Pod) -> Pod:
        """A pod from the wire, with what it inherits and what its claims ask for."""
        return self.devices.claims.completed(self.inheritance.completed(pod))
