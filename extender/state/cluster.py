"""The state of the cluster, and how each event changes it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

from msgspec.structs import replace

from extender.model.actions import (
    Action,
    Awaited,
    Cleared,
    DeleteReservation,
    EndChecked,
    Evict,
    Nominate,
    PostEvent,
    Progressed,
    Reported,
    Wake,
    WriteReservation,
    WriteWindowStatus,
)
from extender.model.events import (
    Approved,
    Assumed,
    BindSent,
    Deleted,
    EvictionForgotten,
    EvictionRefused,
    Forgotten,
    NodeBackedOff,
    Object,
    Refused,
    Released,
    TermChanged,
    Upserted,
)
from extender.model.maintenance import NodeClaim, Window
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.policy import Policy
from extender.model.records import DaemonSet, Job
from extender.model.reservation import Phase, Reservation
from extender.model.times import FOREVER, after
from extender.state.attempts import AssumedPod, AttemptEvent, Attempts
from extender.state.deadlines import Deadlines
from extender.state.evictions import Evictions
from extender.state.gangs import Gangs
from extender.state.history import History
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes
from extender.state.profiles import NodeProfiles
from extender.state.reservations import Reservations
from extender.state.reserved_bounds import ReservedBounds
from extender.state.windows import Windows

T = TypeVar("T", bound=Object)


class State:
    def __init__(self, schedulers: Collection[str] = ("berth",), started: int = 0) -> None:
        self.started = started
        """When this replica began to lead."""
        self._schedulers = schedulers
        self._records: defaultdict[type, dict[str, Object]] = defaultdict(dict)
        self.nodes = Nodes()
        self.node_pods = NodePods(self.nodes)
        self.history = History()
        self.pods: dict[str, Pod] = {}
        """Every pod that has not finished, by UID."""
        self.unschedulable: dict[str, Pod] = {}
        """Berth's waiting pods that have failed an attempt."""
        self.assumed: dict[str, AssumedPod] = {}
        self.attempts: dict[str, Attempts] = {}
        self.reservations = Reservations()
        self.windows = Windows()
        self.gangs = Gangs()
        self.records_version = 0
        self.evictions = Evictions()
        self.profiles = NodeProfiles(self.nodes, self.node_pods, self.reservations, self.all(Job), self.evictions)
        self.bounds = ReservedBounds(self.nodes, self.reservations)
        self.deadlines = Deadlines()
        self._daemons: dict[str, set[str]] = {}
        """The UIDs of Berth's pods that name a DaemonSet as their controller, by its UID."""

    def all(self, kind: type[T]) -> dict[str, T]:
        """The policies, or the records of one kind, by key."""
        return cast("dict[str, T]", self._records[kind])

    def is_bound(self, uid: str) -> bool:
        return uid in self.pods and bool(self.pods[uid].node)

    def vetted(self, pod: Pod) -> Pod:
        """The pod, marked if its DaemonSet does not exist. Other schedulers' pods go round Berth anyway."""
        if not (key := self._daemon_set_of(pod)):
            return pod
        daemon_set = self.all(DaemonSet).get(key)
        return replace(pod, is_orphan=daemon_set is None or daemon_set.namespace != pod.namespace)

    def _daemon_set_of(self, pod: Pod) -> str:
        controller = pod.controller
        return (
            controller.uid
            if controller and controller.kind == "DaemonSet" and pod.scheduler in self._schedulers
            else ""
        )

    @contextmanager
    def without(self, uids: Iterable[str]) -> Iterator[None]:
        """A what-if, for code that does not await: these pods, bound or assumed, are off their nodes."""
        places = [(pod, self.nodes.names[row]) for pod, row in self.node_pods.find(set(uids))]
        for pod, _ in places:
            self._take_off_node(pod.uid)
        try:
            yield
        finally:
            for pod, node in places:
                self._put_on_node(pod, node)

    def apply(self, event: Action) -> None:
        match event:
            case Upserted(value):
                self._see(value)
            case Deleted(kind, key):
                self._remove(kind, key)
            case Assumed() | Released() | Forgotten() | BindSent() | Nominate():
                self._change_assumed(event)
            case (
                Refused() | NodeBackedOff() | Approved() | Wake() | PostEvent() | Progressed() | Cleared() | Reported()
            ):
                self._note(event)
            case WriteReservation() | DeleteReservation() | WriteWindowStatus() | Awaited() | TermChanged():
                self._change_plans(event)
            case Evict() | EvictionRefused() | EvictionForgotten():
                self._change_eviction(event)
            case EndChecked(uid, again):
                self.deadlines.set(uid, again)

    def _see(self, value: Object) -> None:
        if isinstance(value, Pod):
            self._see_pod(self.vetted(value))
        elif isinstance(value, Node):
            if self.nodes.put(value):
                self._outdate([value.name])
        elif isinstance(value, Reservation):
            self._outdate(self.reservations.see(value))
        elif isinstance(value, Window):
            self.windows.see(value)
        elif isinstance(value, Policy):
            # The stored last valid spec can lag behind a valid edit that was quickly followed by this one.
            old = self.all(Policy).get(value.key)
            keeps_rules = value.error and old and old.uid == value.uid
            self._set_record(Policy, value.key, replace(value, rules=old.rules) if old and keeps_rules else value)
        else:
            self._set_record(type(value), value.key, value)

    def _set_record(self, kind: type, key: str, value: Object | None) -> None:
        old = self._records[kind].pop(key, None)
        if value:
            self._records[kind][key] = value
        if old == value:
            return
        self.records_version += 1
        if kind is NodeClaim:
            self.windows.version += 1
        if kind is DaemonSet:
            for uid in list(self._daemons.get(key, ())):
                self._see(self.pods[uid])
        if isinstance(value, Job) and value.deadline != (old.deadline if isinstance(old, Job) else FOREVER):
            for row in self.node_pods.controlled.rows(key).tolist():
                self.profiles.outdate(row)

    def _remove(self, kind: type[Object], key: str) -> None:
        if kind is Pod:
            self._remove_pod(key)
            self.gangs.remove(key)
        elif kind is Node:
            self._outdate([key])
            self.nodes.remove(key)
        elif kind is Reservation:
            if reservation := self.reservations.live.get(key):
                self._check_owners(reservation)
            self._outdate(self.reservations.remove(key))
            self.gangs.whole.discard(key)
        elif kind is Window:
            self.windows.remove(key)
        else:
            self._set_record(kind, key, None)

    def _see_pod(self, pod: Pod) -> None:
        old = self.pods.get(pod.uid)
        if pod.node and pod == old:
            return  # as most are, when everything is listed again
        if pod.scheduler in self._schedulers:
            self.gangs.see(pod)
        is_gone = pod.finished or (pod.terminating and not pod.node)
        if is_gone:
            self._remove_pod(pod.uid)
        if pod.node and (pod.finished or pod.terminating):
            self.history.left(pod)
            self.history.ran(pod)
        if is_gone:
            return
        if old is None:
            self.history.learn(pod)
        else:
            self._unindex_daemon(old)
        self.pods[pod.uid] = pod
        if daemon_set := self._daemon_set_of(pod):
            self._daemons.setdefault(daemon_set, set()).add(pod.uid)
        if pod.node:
            self._see_bound(pod, old)
        else:
            self._see_waiting(pod, old)

    def _see_bound(self, pod: Pod, old: Pod | None) -> None:
        if pod.evicted and old and old.deleted_by != pod.deleted_by:
            self.evictions.forget(pod.uid)  # the pod itself now shows it
        self._put_on_node(pod, pod.node)
        self._forget(pod.uid)
        if pod.gang and (plan := self.reservations.live.get(pod.gang.key)) and self.gangs.is_whole(plan):
            self.gangs.whole.add(plan.key)
        if old is None or (old.started, old.annotations) != (pod.started, pod.annotations):
            self.deadlines.set(pod.uid, after(pod.started, self.profiles.run_time(pod)))

    def _see_waiting(self, pod: Pod, old: Pod | None) -> None:
        assumed = self.assumed.get(pod.uid)
        if assumed and assumed.nominated and old and old.nominated == assumed.node != pod.nominated:
            assumed.nominated = False
            assumed.cleared += 1
        if pod.uid in self.attempts or (pod.scheduler in self._schedulers and pod.unschedulable_since is not None):
            self.unschedulable[pod.uid] = pod

    def _remove_pod(self, uid: str) -> None:
        pod = self.pods.pop(uid, None)
        if pod:
            self._unindex_daemon(pod)
        if pod and pod.node:
            self.history.left(pod)
        self._take_off_node(uid)
        self._forget(uid)
        self.evictions.forget(uid)
        self.deadlines.set(uid, FOREVER)

    def _unindex_daemon(self, pod: Pod) -> None:
        if key := self._daemon_set_of(pod):
            self._daemons[key].discard(pod.uid)
            if not self._daemons[key]:
                del self._daemons[key]

    def _put_on_node(self, pod: Pod, node: str) -> None:
        self.profiles.outdate(self.node_pods.row_of(pod.uid))
        self.node_pods.put(pod, node)
        self.profiles.outdate(self.node_pods.row_of(pod.uid))

    def _take_off_node(self, uid: str) -> None:
        self.profiles.outdate(self.node_pods.row_of(uid))
        self.node_pods.remove(uid)

    def _outdate(self, names: Iterable[str]) -> None:
        """The reservations on these nodes, or the nodes themselves, have changed."""
        for name in names:
            if (row := self.nodes.rows.get(name)) is not None:
                self.profiles.outdate(row)
                self.bounds.outdate(row)

    def _forget(self, uid: str) -> None:
        self._release(uid)
        self.unschedulable.pop(uid, None)
        self.attempts.pop(uid, None)

    def _change_assumed(self, event: Assumed | Released | Forgotten | BindSent | Nominate) -> None:
        match event:
            case Assumed(pod, node, at, steered):
                self._assume(AssumedPod(pod, node, at, steered))
            case Released(uid):
                self._release(uid)
            case Forgotten(uid):
                self._forget(uid)
            case BindSent(uid) if uid in self.assumed:
                self.assumed[uid].bind_sent = True
            case Nominate(pod, _, _) if pod.uid in self.assumed:
                self.assumed[pod.uid].nominated = True
            case Nominate(pod, node, at):
                self._assume(AssumedPod(pod, node, at, steered=True, nominated=True))

    def _assume(self, assumed: AssumedPod) -> None:
        if not self.is_bound(assumed.pod.uid):
            self._release(assumed.pod.uid)
            self.assumed[assumed.pod.uid] = assumed
            if assumed.node:
                self._put_on_node(replace(self.vetted(assumed.pod), started=assumed.at), assumed.node)

    def _release(self, uid: str) -> None:
        if self.assumed.pop(uid, None) and not self.is_bound(uid):
            self._take_off_node(uid)

    def _change_plans(
        self, event: WriteReservation | DeleteReservation | WriteWindowStatus | Awaited | TermChanged
    ) -> None:
        match event:
            case WriteReservation(reservation):
                self._outdate(self.reservations.plan(reservation.key, reservation))
                if reservation.status.phase is Phase.EXPIRED:
                    self._check_owners(reservation)
            case DeleteReservation(key):
                self.gangs.whole.discard(key)
                self._outdate(self.reservations.plan(key, None))
            case WriteWindowStatus(key, progress):
                self.windows.plan(key, progress)
            case Awaited(keys):
                self.reservations.awaited = keys
            case TermChanged(at):
                self.started = at
                self._outdate(self.reservations.forget_plans())
                self.windows.forget_plans()
                for uid in list(self.evictions.asked):
                    self._change_eviction(EvictionForgotten(uid))

    def _check_owners(self, booking: Reservation) -> None:
        for row in self.nodes.find({assignment.node for assignment in booking.status.assignments}).tolist():
            for pod in filter(booking.selects, self.node_pods.on(row)):
                self.deadlines.set(pod.uid, 0)

    def _change_eviction(self, event: Evict | EvictionRefused | EvictionForgotten) -> None:
        uid = event.pod.uid if isinstance(event, Evict) else event.uid
        if uid not in self.pods:
            return
        match event:
            case Evict():
                self.evictions.ask(uid)
            case EvictionRefused():
                self.evictions.refuse(event)
            case EvictionForgotten():
                self.evictions.forget(uid)
        self.profiles.outdate(self.node_pods.row_of(uid))

    def _note(self, event: AttemptEvent) -> None:
        uid = event.uid if isinstance(event, Refused | NodeBackedOff | Approved) else event.pod.uid
        if isinstance(event, NodeBackedOff):
            self._release(uid)
        self.attempts.setdefault(uid, Attempts(at=0)).note(event)
        if uid in self.pods and not self.is_bound(uid):
            self.unschedulable[uid] = self.pods[uid]
