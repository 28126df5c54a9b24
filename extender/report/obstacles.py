"""What is in a waiting workload's way: reservations, and the pods that have the room it needs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, islice

from msgspec import Struct

from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.records import DisruptionBudget
from extender.model.reservation import Kind, Reservation
from extender.model.resources import PODS, is_accelerator
from extender.model.times import FOREVER, format_time
from extender.placement.eviction.budgets import budgets_allow, budgets_over, why_budgets_keep
from extender.placement.eviction.notices import only_reports
from extender.placement.framework import Verdict
from extender.placement.queries.ends import booking_of, end_to_show
from extender.placement.queries.ownership import holders, own_bookings
from extender.report.owners import Owner, owner_of
from extender.report.sight import Visible, may_see
from extender.report.waits import reservations_against
from extender.report.words import amount_in_words, counted, lacking
from extender.state.cluster import State

_LISTED = 5
_MOST_NODES = 200

Names = Collection[str] | None
"""Of some nodes. None stands for all."""


class Obstacle(Struct):
    kind: str
    """That of the workload, or Reservation."""
    namespace: str | None
    name: str | None
    """Both are None if the caller may not see it."""
    nodes: list[str]
    text: str


class Obstacles:
    """For one waiting pod, whose `verdict` tells why each node refuses it."""

    def __init__(self, state: State, pod: Pod, verdict: Verdict, visible: Visible, now: int) -> None:
        self._state, self._pod, self._verdict, self._visible, self._now = state, pod, verdict, visible, now

    def reservations(self, asked: Names, full: Names, start: int = FOREVER) -> list[Obstacle]:
        """Those that close free room to it, the earliest first.

        A node that is full refuses it for that alone. So of the nodes in `full`, others' bookings that begin
        before `start` are added.
        """
        state, found = self._state, defaultdict[str, list[str]](list)
        for name in self._refused(Cause.BOOKED, Cause.HELD, among=asked):
            for reservation in reservations_against(state, self._pod, name, self._now):
                found[reservation.key].append(name)
        for name in self._refused(Cause.FULL, among=full):
            for each in reservations_against(state, self._pod, name, self._now):
                if each.kind is Kind.BOOKING and each.status.starts_at < start and not each.selects(self._pod):
                    found[each.key].append(name)
        earliest = sorted(found, key=lambda key: (state.reservations.live[key].status.starts_at, key))
        return [self._of_reservation(state.reservations.live[key], found[key]) for key in earliest[:_LISTED]]

    def pods_gone_by(self, then: State, nodes: Collection[str], start: int) -> list[Obstacle]:
        """Those that leave the nodes on which it is expected to start."""
        gone = [each for name in nodes for each in self._rivals_on(name) if each.uid not in then.pods]
        return self._of_pods(gone, start)

    def pods_on_full_nodes(self, asked: Names) -> list[Obstacle]:
        return self._of_pods(list(chain(*map(self._rivals_on, self._refused(Cause.FULL, among=asked)))), None)

    def _refused(self, *causes: Cause, among: Names) -> Iterator[str]:
        masks = (where for reason, where in self._verdict.refusals if reason.cause in causes)
        names = chain.from_iterable(map(self._state.nodes.named, masks))
        return islice((name for name in names if among is None or name in among), _MOST_NODES)

    def _rivals_on(self, node: str) -> list[Pod]:
        resource = self._scarce_on(node)
        pods = self._state.node_pods.on(self._state.nodes.rows[node])
        return [each for each in pods if each.node and not each.is_daemon and resource in dict(each.requests)]

    def _scarce_on(self, node: str) -> str:
        """A gang's member may fit by itself where its gang does not. Then its accelerators are the best guess."""
        row = self._state.nodes.rows[node]
        short = [lacking(why) for why, where in self._verdict.refusals if why.cause is Cause.FULL and where[row]]
        asked = [name for name, _ in self._pod.requests]
        return next(chain(short, filter(is_accelerator, asked), asked), PODS)

    def _of_reservation(self, reservation: Reservation, nodes: list[str]) -> Obstacle:
        status = reservation.status
        is_seen = may_see(self._visible, reservation.namespace) or reservation.selects(self._pod)
        holder = next(holders(self._state, reservation), None)
        if reservation.kind is Kind.BOOKING:
            who = f"booking {reservation.key}" if is_seen else "a booking of another namespace"
        elif is_seen and holder:
            who = f"room kept for {owner_of(holder)} in {holder.namespace}"
        else:
            who = "room kept for other waiting work"
        start = f", from {format_time(status.starts_at)}" if status.starts_at > self._now else ""
        end = f"until {format_time(status.end)}" if status.end < FOREVER else "with no end"
        text = f"{who}, on {_some(nodes)}{start}" + f", {end}" * (reservation.kind is Kind.BOOKING)
        namespace, name = (reservation.namespace, reservation.name) if is_seen else (None, None)
        return Obstacle("Reservation", namespace, name, nodes, text)

    def _of_pods(self, pods: list[Pod], start: int | None) -> list[Obstacle]:
        """Work that only a budget keeps comes first, since someone can act on that."""
        groups: defaultdict[Owner, list[Pod]] = defaultdict(list)
        for each in sorted(pods, key=lambda each: (not self._is_kept_by_a_budget(each), self._end(each), each.path)):
            groups[owner_of(each)].append(each)
        return [self._of_workload(owner, group, start) for owner, group in islice(groups.items(), _LISTED)]

    def _of_workload(self, owner: Owner, pods: list[Pod], start: int | None) -> Obstacle:
        is_seen, nodes = may_see(self._visible, owner.namespace), sorted({each.node for each in pods})
        resource, taken = self._scarce_on(pods[0].node), Counter[str]()
        for each in pods:
            taken.update(dict(each.requests))
        who = f"{owner} in {owner.namespace}" if is_seen else "work of another namespace"
        last = max(pods, key=lambda each: (self._is_kept_by_a_budget(each), self._end(each)))
        text = f"{who}, with {amount_in_words(resource, taken[resource])} on {_some(nodes)}, "
        text += self._until(last) + self._fate(last, start, is_seen=is_seen)
        if not is_seen:
            return Obstacle("Pod", None, None, nodes, text)
        return Obstacle(owner.kind, owner.namespace, owner.name, nodes, text)

    def _until(self, pod: Pod) -> str:
        end = self._end(pod)
        if pod.terminating:
            return "terminating"
        if end <= self._now:
            return f"overdue since {format_time(end)}"
        until = f"until {format_time(end)}" if end < FOREVER else "with no stated end"
        return f"interruptible, {until}" if pod.is_interruptible else until

    def _fate(self, pod: Pod, start: int | None, *, is_seen: bool) -> str:
        """With a `start`, the forecast has the pod gone by then."""
        if start is not None and not pod.terminating and not self._now < self._end(pod) <= start:
            return self._how_it_goes(pod)
        if self._is_kept_by_a_budget(pod):
            budget = why_budgets_keep(self._state, pod) if is_seen else "is protected by a PodDisruptionBudget"
            return f"; it {budget}"
        if self._would_berth_evict(pod) and only_reports(self._state):
            return "; the policy has evictions: Reported, so Berth does not evict it"
        if start is None and (tight := self._rationing(pod)):
            name = f"PodDisruptionBudget {tight.key.partition('/')[2]}" if is_seen else "a PodDisruptionBudget"
            return f"; {name} lets only {tight.allowed} of the pods there go at once"
        return ""

    def _how_it_goes(self, pod: Pod) -> str:
        """kube-scheduler preempts for a single pod whatever the budgets say. Berth, for a gang, does not."""
        is_spared = only_reports(self._state) or not budgets_allow(self._state, [pod])
        if self._outranks(pod) and (is_spared or not self._is_expendable(pod)):
            despite = "" if budgets_allow(self._state, [pod]) else ", despite its PodDisruptionBudget"
            return f"; its priority, {pod.priority}, is lower, so it is expected to be preempted{despite}"
        return "; it is expected to be evicted"

    def _is_expendable(self, pod: Pod) -> bool:
        return pod.is_interruptible or self._end(pod) <= self._now

    def _outranks(self, pod: Pod) -> bool:
        return self._pod.preempts and not self._pod.is_interruptible and pod.priority < self._pod.priority

    def _would_berth_evict(self, pod: Pod) -> bool:
        """For the waiting pod, if the budgets and the policy let it."""
        if pod.terminating or self._pod.is_interruptible:
            return False
        if self._pod.gang and self._outranks(pod):
            return True
        is_booked = any(pod.node in each.status.nodes for each in own_bookings(self._state, self._pod, self._now))
        return self._is_expendable(pod) and (is_booked or pod.priority <= self._pod.priority)

    def _is_kept_by_a_budget(self, pod: Pod) -> bool:
        return self._would_berth_evict(pod) and not budgets_allow(self._state, [pod])

    def _rationing(self, pod: Pod) -> DisruptionBudget | None:
        """One that would let the pod go, but not with all of its neighbours that it covers."""
        budgets = budgets_over(self._state, pod) if self._would_berth_evict(pod) else []
        if not budgets:
            return None
        victims = filter(self._would_berth_evict, self._rivals_on(pod.node))
        covered = sum(budgets[0] in budgets_over(self._state, each) for each in victims)
        return budgets[0] if covered > budgets[0].allowed else None

    def _end(self, pod: Pod) -> int:
        return pod.deleted_by or end_to_show(self._state, pod, booking_of(self._state, pod, self._now))


def _some(nodes: list[str]) -> str:
    return ", ".join(nodes) if len(nodes) <= 3 else counted(len(nodes), "node")
