"""The simulator's clock, with a store behind it and a Berth that can be killed between any two writes."""

import asyncio
import heapq
from itertools import count

from msgspec.structs import replace

from extender.kube.usage_store import UsageStore
from extender.model.actions import Cordon, Evict, SyncScaleDownGuards, WriteReservation, WriteWindowStatus
from extender.model.events import Deleted, TermChanged, Upserted
from extender.model.reservation import Kind
from extender.model.selectors import Labels
from extender.model.times import FOREVER
from extender.operator.bookkeeper import Bookkeeper
from extender.simulate.clock import Clock
from extender.state.cluster import State
from tests.usage_api import Api

_MOST_PASSES = 30


class KilledError(Exception):
    pass


class _Memory(State):
    """Berth's state. What the simulator shows it goes into the store too."""

    store = None

    def apply(self, change):
        if self.store:
            self.store.apply(change)
        super().apply(change)


class Cluster(Clock):
    """Pods end when their kubelets say, and a gang's plan stays until Berth deletes it."""

    def __init__(self, store, checker):
        super().__init__(_Memory(), store.now, lambda _: FOREVER)
        self.state.store = self.store = store
        self.repeats_until = FOREVER
        self.is_slow_to_start = lambda _: False
        self.on_node_change = lambda _: None
        self.usage_api, self.is_up = Api(), False
        self.loop = asyncio.new_event_loop()
        self._checker, self._agenda, self._serial = checker, [], count()
        self._writes_left, self._on_death = FOREVER, None
        self._bookkeeper, self._may_retry = None, False

    def after(self, seconds, act, *arguments):
        heapq.heappush(self._agenda, (self.now + seconds, next(self._serial), act, arguments))

    def put(self, *values):
        for value in values:
            self.state.apply(Upserted(value))

    def delete(self, value):
        self.state.apply(Deleted(type(value), value.key))

    def create(self, pod):
        try:
            if self.is_up and not pod.gang and not pod.node:
                self.submit(pod)
        finally:
            if not self.state.is_bound(pod.uid):
                self.put(replace(pod, unschedulable_since=None if pod.node else self.now))

    def retry_soon(self):
        """kube-scheduler has seen room come free."""
        self._may_retry = True

    def kill_after(self, writes, on_death):
        self._writes_left, self._on_death = writes, on_death

    def start_berth(self, listing):
        """With no memory but the stored objects, in this order."""
        self.state = _Memory()
        self.state.is_simulated = True
        self.put(*listing)
        self.state.apply(TermChanged(self.now))
        self.state.store, self.is_up = self.store, True
        self._bookkeeper = Bookkeeper(self.state, UsageStore(self.usage_api))
        self._keep_books(self.now)
        self._checker.on_restart()

    def run_until(self, end):
        while (now := min(self._agenda[0][0] if self._agenda else FOREVER, self._revisit)) <= end:
            self._step(now)
        self._step(end)

    def has_agenda(self):
        return bool(self._agenda)

    def _step(self, now):
        if self.is_up and now > self.now:
            self._keep_books(now - 1)
        self.now = self.store.now = now
        self._checker.on_time()
        changes, is_due = self.store.changes, self._revisit <= now
        try:
            while self._agenda and self._agenda[0][0] <= now:
                _, _, act, arguments = heapq.heappop(self._agenda)
                act(*arguments)
            if self.is_up and (is_due or self.store.changes > changes or self.state.started == now):
                self._settle()
        except KilledError:
            self.is_up, self._writes_left, self._revisit = False, FOREVER, FOREVER
            self._checker.on_death()
            self._on_death()
        self._checker.on_rest(is_up=self.is_up)

    def _settle(self):
        """Each write brings another pass."""
        if self._may_retry:
            self._may_retry = False
            self._meter()
            self.retry()
        for _ in range(_MOST_PASSES):
            changes = self.store.changes
            self.run_pass()
            self._checker.on_pass()
            if self.store.changes == changes:
                return
        self._checker.findings.fail("writes without end", f"{_MOST_PASSES} passes in one second")

    def _keep_books(self, now):
        self.loop.run_until_complete(self._bookkeeper.keep_up(lambda: now))

    def _risk_death(self):
        self._writes_left -= 1
        if self._writes_left < 0:
            raise KilledError

    def _carry_out(self, change):
        if isinstance(change, Evict | WriteReservation):
            self._risk_death()
        victim = self.store.pods[change.pod.uid] if isinstance(change, Evict) else None
        super()._carry_out(change)
        match change:
            case Evict() if not victim.terminating and self.store.pods[victim.uid].terminating:
                self._checker.on_eviction(victim, change.reservation, change.room_on)
            case WriteReservation(reservation):
                self._write_reservation(reservation)
            case WriteWindowStatus(key, progress):
                self.put(replace(self.store.windows[key], progress=progress))
            case Cordon(name, patch) | SyncScaleDownGuards(name, patch):
                self.put(_patched(self.store.nodes[name], patch))
                self.on_node_change(name)

    def _write_reservation(self, reservation):
        if reservation.kind is not Kind.BOOKING:
            self.put(reservation)
            return
        old = self.store.reservations[reservation.key]
        self.put(new := replace(old, status=reservation.status))
        self._checker.on_grant(old, new)

    def _start_gang(self, key, planned):
        for uid, node in planned.items():
            if uid in self.state.pods and not self.state.is_bound(uid):
                self._bind(self.state.pods[uid], node)

    def _bind(self, pod, node):
        self._risk_death()
        super()._bind(replace(pod, starting=self.is_slow_to_start(pod)), node)
        self._checker.on_binding(self.store.pods[pod.uid])

    def _end_at(self, pod, time):
        pass


def _patched(node, patch):
    def merged(old, changes):
        return Labels({key: value for key, value in {**old, **changes}.items() if value is not None})

    return replace(
        node,
        annotations=merged(node.annotations, patch.annotations),
        labels=merged(node.labels, patch.labels),
        cordoned=node.cordoned if patch.cordoned is None else patch.cordoned,
    )
