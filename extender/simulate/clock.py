"""The virtual clock. It plays the parts of kube-scheduler, the kubelets and the API server."""

import heapq
from collections.abc import Callable, Hashable, Iterator, Mapping

from msgspec.structs import replace

from extender.model.actions import Action, Change, DeleteReservation, Evict, Nominate, RequeueAt, SyncCron
from extender.model.cron import CronChanges, CronReservation
from extender.model.events import Approved, Deleted, EvictionRefused, Released, Upserted
from extender.model.gang import Membership
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
from extender.model.times import FOREVER, after
from extender.placement.bookings.running_on import as_placed
from extender.placement.eviction.budgets import budgets_allow, budgets_over
from extender.placement.eviction.preempt import approve, open_approval
from extender.placement.holds.lifecycle import withdraw_spent_holds
from extender.placement.planner import plan, run_pass
from extender.placement.queries.gangs import starts_singly
from extender.placement.queries.likeness import likeness
from extender.placement.queries.order import SortKey, pod_order
from extender.placement.queries.waiting import favoured, late_members, waiting_pods
from extender.placement.queue.metering import meter_usage
from extender.placement.queue.refusals import place_as_its_like
from extender.placement.queue.rivals import must_give_way
from extender.placement.queue.shortlists import might_start
from extender.placement.steps import run_to_end
from extender.simulate.preemption import preemption_candidates
from extender.state.cluster import State
from extender.state.durations import lasting


class Clock:
    def __init__(self, state: State, now: int, run_time: Callable[[Pod], int]) -> None:
        """It changes the state, so give it a fork of any that is needed again."""
        self.state, self.now = state, now
        self.on_start: Callable[[Pod], object] = lambda _: None
        self.on_eviction: Callable[[Pod], object] = lambda _: None
        self.repeats_until = now
        """After this, CronReservations stop once no running pod has an end. Else time would never stop."""
        self.timers: set[int] = set()
        """Each time that the last pass asked for."""
        self._run_time = run_time
        self._ends: list[tuple[int, str]] = []
        self._revisit = FOREVER
        state.is_simulated = True
        for node in list(state.devices.unused):
            self._deallocate_on(node)
        for pod in state.pods.values():
            if pod.node:
                self._end_at(pod, pod.deleted_by or after(pod.started, run_time(pod)))

    def next_time(self) -> int:
        """FOREVER once nothing more can happen: holds alone would go on lapsing and returning."""
        state = self.state
        ends = [reservation.status.end for reservation in state.reservations.by_kind[Kind.BOOKING].values()]
        ends += [window.end for window in state.windows.live.values()]
        end = self.next_end()
        is_live = end < FOREVER or any(self.now < each < FOREVER for each in ends)
        return min(end, self._revisit) if is_live else FOREVER

    def next_end(self) -> int:
        return self._ends[0][0] if self._ends else FOREVER

    def postpone(self, seconds: int) -> None:
        """The present and the next pass both come that much later."""
        self.now += seconds
        self._revisit = after(self._revisit, seconds)

    def advance(self, now: int) -> bool:
        """Whether any pod has ended."""
        self.now, last = now, None
        if self._revisit <= now:
            self._revisit = FOREVER
        while self._ends and self._ends[0][0] <= now:
            if pod := self.state.pods.get(heapq.heappop(self._ends)[1]):
                if last is None or last.controller != pod.controller:  # one pod shows how long a whole job took
                    self.state.apply(Upserted(replace(pod, finished=True, succeeded=True, stopped=now)))
                self.state.apply(Deleted(Pod, pod.uid))
                self._deallocate_on(pod.node)
                last = pod
        if last:
            self._meter()
            self.retry()
        return last is not None

    def submit(self, pod: Pod) -> None:
        self.state.apply(Upserted(pod))
        pod = self.state.completed(pod)
        if not pod.gang and not self._attempt(pod):
            self.state.apply(Upserted(replace(pod, unschedulable_since=self.now)))

    def run_pass(self) -> None:
        """One planning pass. Every write and bind takes no time."""
        self._revisit = max(run_to_end(run_pass(self._plan(), self._carry_out)), self.now + 1)

    def _plan(self) -> Iterator[Action]:
        self.timers.clear()
        for action in plan(self.state, self.now):
            if isinstance(action, RequeueAt):
                self.timers.add(action.at)
            yield action

    def retry(self) -> None:
        """As a pod ends, kube-scheduler retries the waiting ones, ahead of any pass."""
        state, refused = self.state, set[Hashable]()
        line = self._in_line_after(())
        while line:
            pod = line.pop()
            alike = likeness(state, pod, self.now) or pod.equivalence_key
            if pod.uid in state.assumed or alike in refused:
                continue
            if self._attempt(pod):
                line = self._in_line_after(pod_order(pod))
            elif not open_approval(state, pod, self.now):
                refused.add(alike)

    def _in_line_after(self, place: SortKey) -> list[Pod]:
        """The pods that are worth a retry, with the next one last."""
        state = self.state
        singles = (each.first for each in might_start(state, run_to_end(waiting_pods(state)), self.now))
        pods = {pod_order(pod): pod for pod in (*singles, *favoured(state), *late_members(state))}
        return [pods[each] for each in sorted(pods, reverse=True) if each > place]

    def _attempt(self, pod: Pod) -> bool:
        """One scheduling cycle. Whether it bound the pod."""
        state, now = self.state, self.now
        if node := place_as_its_like(state, pod, None, now).node:
            if must_give_way(state, pod, node, now):
                return False
            self._bind_single(pod, node)
            return True
        if approved := approve(state, pod, preemption_candidates(state, pod, now), now):
            state.apply(Approved(pod.uid, approved.node, approved.victims, now))
            for uid in approved.victims:
                self._terminate(state.pods[uid], state.pods[uid].grace, evicted=False)
        return False

    def _carry_out(self, change: Change) -> None:
        state = self.state
        state.apply(change)
        match change:
            case Nominate(Pod(gang=Membership(key=key)) as pod) if not starts_singly(state, pod):
                planned = state.reservations.live[key].status.node_of
                if all(state.node_pods.row_of(uid) is not None for uid in reversed(list(planned))):
                    self._start_gang(key, planned)
            case Nominate(pod, node):
                self._bind_single(pod, node)
            case DeleteReservation(key):
                state.apply(Deleted(Reservation, key))
            case SyncCron(key, changes):
                self._sync_cron(key, changes)
            case Evict(pod, grace=grace):
                self._evict(pod, grace or pod.grace)

    def _sync_cron(self, key: str, changes: CronChanges) -> None:
        state = self.state
        if changes.make and not self._ends and self.now > self.repeats_until:
            state.apply(Deleted(CronReservation, key))
            return
        state.apply(Upserted(replace(state.all(CronReservation)[key], status=changes.status)))
        for booking in changes.remove:
            state.apply(Deleted(Reservation, booking.key))
        for booking in (*changes.edit, *changes.make):
            state.apply(Upserted(booking))

    def _evict(self, pod: Pod, grace: int) -> None:
        """As the Eviction API would. Nothing replaces a victim here, so its budget does not recover."""
        state = self.state
        if not budgets_allow(state, [pod]):
            state.apply(EvictionRefused(pod.uid, self.now))
            return
        for budget in [] if pod.terminating else budgets_over(state, pod):
            state.apply(Upserted(replace(budget, allowed=budget.allowed - 1)))
        self._terminate(pod, grace, evicted=True)

    def _terminate(self, pod: Pod, grace: int, *, evicted: bool) -> None:
        self.state.apply(Upserted(replace(pod, deleted_by=self.now + grace, evicted=evicted)))
        self._end_at(pod, self.now + grace)
        self.on_eviction(pod)

    def _start_gang(self, key: str, planned: Mapping[str, str]) -> None:
        self.state.apply(Deleted(Reservation, key))
        for uid, node in planned.items():
            if uid in self.state.pods and not self.state.is_bound(uid):
                self._bind(self.state.pods[uid], node)
        self._meter()

    def _bind_single(self, pod: Pod, node: str) -> None:
        self._bind(pod, node)
        self._meter()
        for change in withdraw_spent_holds(self.state):
            self._carry_out(change)

    def _bind(self, pod: Pod, node: str) -> None:
        assumed = self.state.assumed.get(pod.uid)
        duration = assumed.duration if assumed else self.state.duration_on(pod, node, self.now)
        if node in self.state.reservations.on:
            self.state.apply(Released(pod.uid))
            pod = as_placed(self.state, pod, node, self.now)
        bound = replace(lasting(pod, duration), node=node, started=self.now, unschedulable_since=None)
        self.state.apply(Upserted(bound))
        self._end_at(bound, after(self.now, self._run_time(bound)))
        self.on_start(bound)

    def _deallocate_on(self, node: str) -> None:
        for claim in self.state.devices.left_behind(node):
            self.state.apply(Upserted(claim))

    def _meter(self) -> None:
        for event in meter_usage(self.state, self.now):
            self.state.apply(event)

    def _end_at(self, pod: Pod, time: int) -> None:
        if time < FOREVER:
            heapq.heappush(self._ends, (max(time, self.now), pod.uid))
