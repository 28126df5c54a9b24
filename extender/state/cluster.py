"""The state of the cluster, and how each event changes it."""

import copy
from collections.abc import Collection, Iterable
from typing import Any, Self, TypeVar, assert_never

from msgspec.structs import replace

from extender.model.actions import (
    Change,
    Cordon,
    Deallocate,
    DeleteReservation,
    Evict,
    Nominate,
    PostEvent,
    PostEventOnce,
    ShowEnd,
    SyncCron,
    SyncScaleDownGuards,
    Ungate,
    Unnominate,
    Wake,
    WriteReservation,
    WriteWindowStatus,
)
from extender.model.devices import DeviceClass, DeviceObject
from extender.model.events import (
    Approved,
    AskerChecked,
    Assumed,
    Awaited,
    BindSent,
    BindsInWaves,
    ClaimsTold,
    Cleared,
    Deleted,
    EndChecked,
    EvictionForgotten,
    EvictionRefused,
    Forgotten,
    GangJudged,
    HoldsMadeFirm,
    LimitHeld,
    MarksTold,
    Metered,
    NodeBackedOff,
    Object,
    OwnersChecked,
    PlanFailed,
    Progressed,
    Refused,
    Released,
    Reported,
    RivalsListed,
    RoomShared,
    TermChanged,
    TurnMissed,
    Upserted,
    UsageAddedUp,
    UsageRestored,
)
from extender.model.maintenance import NodeClaim, Window
from extender.model.names import SCHEDULER_NAME
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.policy import DEFAULT, Policy
from extender.model.records import DaemonSet, Job, Namespace
from extender.model.reservation import Kind, Phase, Reservation
from extender.model.team import Team
from extender.model.times import FOREVER, after
from extender.state.assumed import AssumedPod
from extender.state.attempts import AttemptEvent, Attempts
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
_Told = EndChecked | MarksTold | ClaimsTold | OwnersChecked | AskerChecked | ShowEnd | PostEventOnce
_Chore = _Told | Deallocate | Ungate | Cordon | SyncCron | SyncScaleDownGuards


class State:
    """Only `apply` changes it. A question at most fills its caches, and a what-if takes a `fork`."""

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
        """What a waiting pod's Team gives it there. An owner in its booking gets none, since it ends with that."""
        given = self.durations.given(pod)
        for booking in self.reservations.on_node(node) if given and node in self.nodes.rows else ():
            spare = self.profiles.at(now)[self.nodes.rows[node]].spare.get(booking.key)
            if spare is not None and now < booking.status.end and booking.selects(pod) and fits_in(pod, spare):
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

    def apply(self, change: Change) -> None:
        self.version += not self._is_only_words(change)
        self._apply(change)
        if self.devices.outdated_nodes or self.devices.outdated_pods:
            self._follow_devices()

    def _is_only_words(self, change: Change) -> bool:
        match change:
            case Upserted(Pod(node="") as pod) if pod.uid in self.pods:
                return _unspoken(self.pods[pod.uid]) == _unspoken(pod)
            case Refused():
                return not self.gangs.setbacks
        return isinstance(change, Wake | PostEvent | Ungate)

    def _follow_devices(self) -> None:
        for value in self.devices.corrections(self.profiles.now):
            if isinstance(value, Node):
                self._put_node(value)
            elif isinstance(value, Pod):
                self._see_pod(value)
            elif value.node:
                self._put_on_node(*value)
            else:
                self._take_off_node(value.pod.uid)

    def _put_node(self, node: Node) -> None:
        if self.nodes.put(node):
            self._outdate([node.name])

    def _apply(self, change: Change) -> None:
        match change:
            case Upserted(value):
                self._see(value)
            case Deleted(kind, key):
                self._remove(kind, key)
            case Assumed() | Released() | Forgotten() | BindSent() | Nominate() | Unnominate():
                self._change_assumed(change)
            case (
                Refused() | NodeBackedOff() | Approved() | Wake() | PostEvent() | Progressed() | Cleared() | Reported()
            ):
                self._note(change)
            case (
                WriteReservation()
                | DeleteReservation()
                | WriteWindowStatus()
                | Awaited()
                | RoomShared()
                | TermChanged()
            ):
                self._change_plans(change)
            case Evict() | EvictionRefused() | EvictionForgotten():
                self._change_eviction(change)
            case LimitHeld() | HoldsMadeFirm() | RivalsListed() | TurnMissed():
                self.contest.note(change)
            case PlanFailed() | GangJudged() | BindsInWaves():
                self.gangs.note(change)
            case Metered() | UsageRestored() | UsageAddedUp():
                self.usage.apply(change)
            case _:
                self._tick_off(change)

    def _tick_off(self, chore: _Chore) -> None:
        match chore:
            case EndChecked(uid, again):
                self.deadlines.set(uid, again)
            case Deallocate(claim):
                self.devices.deallocating[claim.key] = claim.version
            case MarksTold(uid):
                self.inheritance.untold.discard(uid)
            case ClaimsTold(uid):
                self.devices.untold.discard(uid)
            case OwnersChecked() | AskerChecked():
                self.notices.note(chore)
            case ShowEnd() | PostEventOnce():
                if chore.pod.uid in self.pods:
                    self.notices.note(chore)
            case Ungate() | Cordon() | SyncCron() | SyncScaleDownGuards():
                pass  # the watch will show what came of it
            case _:
                assert_never(chore)

    def _see(self, value: Object) -> None:
        if isinstance(value, Pod):
            self._see_pod(self.devices.claims.completed(self.daemons.vetted(self.inheritance.see(value))))
        elif isinstance(value, Node):
            self._put_node(self.devices.with_devices(value))
        elif isinstance(value, DeviceObject):
            self._set_device(type(value), value.key, value)
        elif isinstance(value, Reservation):
            self._outdate(self.reservations.see(value))
            if value.kind is Kind.BOOKING and value.generation != value.status.generation:
                self.notices.ask_again()
        elif isinstance(value, Window):
            self.windows.see(value)
        elif isinstance(value, Policy):
            # The stored last valid spec can lag behind a valid edit that was quickly followed by this one.
            old = self.all(Policy).get(value.key)
            keeps_rules = value.error and old and old.uid == value.uid
            self._set_record(Policy, value.key, replace(value, rules=old.rules) if old and keeps_rules else value)
        elif isinstance(value, Team):
            self._set_record(Team, value.key, value.after(self.all(Team).get(value.key)))
        else:
            self._set_record(type(value), value.key, value)

    def _set_device(self, kind: type, key: str, value: DeviceObject | None) -> None:
        self.devices.put(kind, key, value)
        if kind is DeviceClass:
            self.records.version += 1

    def _set_record(self, kind: type, key: str, value: Object | None) -> None:
        old = self.records.set(kind, key, value)
        if old == value:
            return
        if kind is NodeClaim:
            self.windows.version += 1
        if kind in (Team, Namespace):
            self.tenants.outdate()
        if kind is Policy and key == DEFAULT:
            self.devices.set_rules(value.rules.devices if isinstance(value, Policy) and value.rules else ())
        if kind is Namespace:
            self._outdate(self.reservations.share_again())
            self.notices.ask_again()
        self._forget_caches(self.gangs.of_controller.get(key, ()))
        for uid in list(self.daemons.naming.get(key, ())):
            self._see(self.pods[uid])
        for heir in self.inheritance.affected(key, old, value):
            self._see(heir)
        if kind is Job and _deadline(old) != _deadline(value):
            for row in self.node_pods.controlled.rows(key).tolist():
                self.profiles.outdate(row)

    def _forget_caches(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.workload_caches.pop(key, None)

    def _remove(self, kind: type[Object], key: str) -> None:
        if kind is Pod:
            self.usage.lose(key)
            self._remove_pod(key)
            self._forget_caches(self.gangs.remove(key))
        elif kind is Node:
            self._outdate([key])
            self.nodes.remove(key)
        elif kind is Reservation:
            if reservation := self.reservations.live.get(key):
                self._check_owners(reservation)
                self.notices.ask_again()
            self._outdate(self.reservations.remove(key))
            self.gangs.forget_plan(key)
        elif kind is Window:
            self.windows.remove(key)
        elif issubclass(kind, DeviceObject):
            self._set_device(kind, key, None)
        else:
            self._set_record(kind, key, None)

    def _see_pod(self, pod: Pod) -> None:
        old = self.pods.get(pod.uid)
        if pod.node and pod == old:
            return  # as most are, when everything is listed again
        self._forget_caches([pod.uid])
        if pod.scheduler in self.schedulers:
            self._forget_caches(self.gangs.see(pod))
        if pod.node:
            self.usage.see(pod, old)
        is_gone = pod.finished or (pod.terminating and not pod.node)
        if is_gone:
            self._remove_pod(pod.uid)
        if pod.node and (pod.finished or pod.terminating):
            self.history.left(pod)
            self.history.ran(pod)
        if is_gone:
            return
        if old is None or (not pod.node and old.requests != pod.requests):
            self.history.learn(pod)
        if old:
            self.daemons.remove(old)
        self.pods[pod.uid] = pod
        if pod.device_claims or (old and old.device_claims):
            self.devices.see_pod(pod, old)
        self.daemons.add(pod)
        self.inheritance.note_news(pod, old)
        self.notices.see(pod, old)
        if pod.node:
            self._see_bound(pod, old)
        else:
            self._see_waiting(pod, old)

    def _see_bound(self, pod: Pod, old: Pod | None) -> None:
        if pod.evicted and old and old.deleted_by != pod.deleted_by:
            self.evictions.forget(pod.uid)  # the pod itself now shows it
        if old and self._is_the_same_load(old, pod):
            self.node_pods.put(pod, pod.node)
            self.profiles.touch(self.nodes.rows[pod.node])
        else:
            self._put_on_node(pod, pod.node)
        self._forget(pod.uid)
        if pod.gang and (plan := self.reservations.live.get(pod.gang.key)) and self.gangs.is_whole(plan):
            self.gangs.whole.add(plan.key)
        if old is None or (old.started, old.annotations) != (pod.started, pod.annotations):
            self.deadlines.set(pod.uid, after(pod.started, self.run_time(pod)))

    def _is_the_same_load(self, old: Pod, pod: Pod) -> bool:
        """Labels count for a profile only by the bookings that select them."""
        is_same = replace(old, labels=pod.labels, starting=pod.starting) == pod
        return is_same and self.reservations.select_alike(old, pod)

    def _see_waiting(self, pod: Pod, old: Pod | None) -> None:
        if old and pod.uid in self.assumed:
            self.assumed[pod.uid].see_nomination(old.nominated, pod.nominated)
        is_ours = pod.scheduler in self.schedulers
        self.strays.discard(pod.uid)
        if pod.parked and not is_ours:
            self.strays.add(pod.uid)
        if is_ours and pod.rules.terms:
            self.with_rules.add(pod.uid)
        if (
            pod.uid in self.attempts
            or pod.uid in self.unschedulable
            or (is_ours and pod.unschedulable_since is not None)
        ):
            self.unschedulable[pod.uid] = pod

    def _remove_pod(self, uid: str) -> None:
        pod = self.pods.pop(uid, None)
        self.inheritance.remove(uid)
        if pod:
            self.daemons.remove(pod)
        if pod and pod.device_claims:
            self.devices.see_pod(None, pod)
        if pod and pod.node:
            self.history.left(pod)
        self._take_off_node(uid)
        self._forget(uid)
        self.evictions.forget(uid)
        self.deadlines.set(uid, FOREVER)
        self.notices.remove(uid)

    def _put_on_node(self, pod: Pod, node: str) -> None:
        before = self.node_pods.row_of(pod.uid)
        self.node_pods.put(pod, node)
        self.devices.moved(pod, node)
        if before is not None and self.nodes.names[before] != node:
            self.devices.moved(pod, self.nodes.names[before])
        for row in {before, self.node_pods.row_of(pod.uid)}:
            self._pods_changed_on(row)

    def _take_off_node(self, uid: str) -> None:
        for pod, row in self.node_pods.find([uid]):
            self.devices.moved(pod, self.nodes.names[row])
            self.node_pods.remove(uid)
            self._pods_changed_on(row)

    def _pods_changed_on(self, row: int | None) -> None:
        if row is not None:
            self.profiles.outdate(row)
            if self._index_expired(row):
                self.bounds.outdate(row)
            if (name := self.nodes.names[row]) in self.reservations.on:
                self.notices.nodes.set(name, 0)

    def _index_expired(self, row: int) -> bool:
        name = self.nodes.names[row]
        return name in self.reservations.expired_on and self.reservations.index_expired(name, self.node_pods.on(row))

    def _outdate(self, names: Iterable[str]) -> None:
        """The reservations on these nodes, or the nodes themselves, have changed."""
        for name in names:
            if (row := self.nodes.rows.get(name)) is not None:
                self._index_expired(row)
                self.profiles.outdate(row)
                self.bounds.outdate(row)
                self.notices.nodes.set(name, 0)

    def _forget(self, uid: str) -> None:
        self._release(uid)
        self.unschedulable.pop(uid, None)
        self.attempts.pop(uid, None)
        self.gainers.discard(uid)
        self.with_rules.discard(uid)
        self.strays.discard(uid)
        self.contest.forget(uid)
        self._forget_caches([uid])

    def _change_assumed(self, event: Assumed | Released | Forgotten | BindSent | Nominate | Unnominate) -> None:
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
            case Nominate(pod, node, at, is_turn):
                self._assume(AssumedPod(pod, node, at, steered=True, nominated=True, is_turn=is_turn))
            case Unnominate(pod) if pod.uid in self.pods:
                self._see_pod(replace(self.pods[pod.uid], nominated=""))

    def _assume(self, assumed: AssumedPod) -> None:
        if not self.is_bound(assumed.pod.uid):
            self._release(assumed.pod.uid)
            self.assumed[assumed.pod.uid] = assumed
            if assumed.node:
                assumed.duration = self.duration_on(assumed.pod, assumed.node, assumed.at)
                placed = replace(self.daemons.vetted(assumed.pod), started=assumed.at)
                placed = self.devices.claims.completed(lasting(placed, assumed.duration), assumed.node)
                self._put_on_node(placed, assumed.node)

    def _release(self, uid: str) -> None:
        if self.assumed.pop(uid, None) and not self.is_bound(uid):
            self._take_off_node(uid)

    def _change_plans(
        self, event: WriteReservation | DeleteReservation | WriteWindowStatus | Awaited | RoomShared | TermChanged
    ) -> None:
        match event:
            case WriteReservation(reservation):
                self._outdate(self.reservations.plan(reservation.key, reservation))
                if reservation.status.phase is Phase.EXPIRED:
                    self._check_owners(reservation)
            case DeleteReservation(key):
                self.gangs.forget_plan(key)
                self._outdate(self.reservations.plan(key, None))
            case WriteWindowStatus(key, progress):
                self.windows.plan(key, progress)
            case Awaited(keys):
                self.reservations.awaited = keys
            case RoomShared(uids):
                self.reservations.sharers = uids
            case TermChanged(at):
                self.started = at
                self.usage.reset()
                self.notices.start_over(self.nodes.rows)
                self._outdate(self.reservations.forget_plans())
                self.windows.forget_plans()
                for uid in list(self.evictions.asked):
                    self._change_eviction(EvictionForgotten(uid))

    def _check_owners(self, booking: Reservation) -> None:
        for row in self.nodes.find(booking.status.nodes).tolist():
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
        elif isinstance(event, Refused):
            self.gangs.came_to_filter(uid)
        elif isinstance(event, Cleared):
            self.gainers.add(uid)
        self.attempts.setdefault(uid, Attempts(at=0)).note(event)
        if uid in self.pods and not self.is_bound(uid):
            self.unschedulable[uid] = self.pods[uid]


def _deadline(job: Object | None) -> int:
    return job.deadline if isinstance(job, Job) else FOREVER


def _unspoken(pod: Pod) -> Pod:
    return replace(pod, message="", unschedulable_since=None)
