"""Why a pod waits, in one sentence. `queue`, `explain` and the page all give this one."""

from collections import Counter
from collections.abc import Hashable, Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from extender.model.errors import quoted
from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.reservation import Kind, Reservation
from extender.model.resources import PODS
from extender.model.times import FOREVER, after, format_time
from extender.placement.framework import Verdict, pod_context
from extender.placement.gangs.hopeless import why_hopeless
from extender.placement.gangs.marks import lack_of_least_room
from extender.placement.queries.gang_waits import unknown_cause
from extender.placement.queries.gangs import gang_status, quota_in_the_way, starts_singly
from extender.placement.queries.limits import binding_limit, too_long
from extender.placement.queries.ownership import own_bookings
from extender.placement.queries.policy import rules_of, spec_error
from extender.placement.queries.volumes import volume_problem
from extender.placement.queries.workload import Workload, workload_of
from extender.placement.stack import filter_ignoring_gang
from extender.placement.steps import run_to_end
from extender.report.sight import Visible, may_see
from extender.report.words import amount_in_words, counted, lacking, nodes_refused, sentence
from extender.state.cluster import State


class Why(StrEnum):
    """The kinds of wait. None tells anything of the pod's spec."""

    OTHER_SCHEDULER = "OtherScheduler"
    GATED = "Gated"
    INVALID = "Invalid"
    CLAIM = "Claim"
    MEMBERS = "Members"
    QUOTA = "Quota"
    NO_NODE = "NoNode"
    REFUSED = "Refused"
    LIMIT = "Limit"
    MAINTENANCE = "Maintenance"
    RULES = "Rules"
    RESERVED = "Reserved"
    OWN_BOOKING = "OwnBooking"
    ROOM = "Room"
    TURN = "Turn"
    STARTING = "Starting"
    UNJUDGED = "Unjudged"


IN_GENERAL = {
    Why.OTHER_SCHEDULER: "Its scheduler is not Berth.",
    Why.GATED: "It has a scheduling gate, so no scheduler looks at it yet.",
    Why.INVALID: "Its spec has an error.",
    Why.CLAIM: "A claim of a volume or a device is not ready.",
    Why.MEMBERS: "Its gang lacks members.",
    Why.QUOTA: "A ResourceQuota has no room for its pods.",
    Why.NO_NODE: "No node suits it.",
    Why.REFUSED: "kube-scheduler refuses it.",
    Why.LIMIT: "Its team's limit keeps it waiting.",
    Why.MAINTENANCE: "Maintenance keeps it off the nodes that suit it.",
    Why.RULES: "Rules between pods keep it off the nodes that suit it.",
    Why.RESERVED: "The free room that suits it is reserved.",
    Why.OWN_BOOKING: "It waits for its booking to start.",
    Why.ROOM: "It waits for room.",
    Why.TURN: "There is room for it, but other work goes first.",
    Why.STARTING: "There is room for it now.",
    Why.UNJUDGED: "It is far back in the queue; berth explain says more.",
}
_NO_DEVICES = "cannot allocate all claims"
_LASTING = {Cause.TOO_SMALL, Cause.SELECTOR, Cause.DRIVER}
_BETWEEN_PODS = (Cause.BALANCE, Cause.PORT, Cause.ANTI_AFFINITY, Cause.AFFINITY, Cause.SPREAD, Cause.GANG)


class Wait(NamedTuple):
    why: Why
    text: str
    is_blocked: bool = False
    """Whether it needs more than time. Then no start is given, whatever a forecast says."""

    @classmethod
    def plain(cls, why: Why, *, is_blocked: bool = False) -> "Wait":
        return cls(why, IN_GENERAL[why], is_blocked)

    def given(self, start: int | None, now: int) -> "Wait":
        """Only the forecast knows whether free room goes to this pod or to another."""
        if start is not None and start <= now and not self.is_blocked:
            return Wait.plain(Why.STARTING)
        return self


class Judge:
    """Of one state at one moment. It judges each class of equal workloads once, and `most` classes in all."""

    def __init__(self, state: State, now: int, visible: Visible, most: int = FOREVER) -> None:
        self._state, self._now, self._visible, self._left = state, now, visible, most
        self._known: dict[Hashable, Wait] = {}

    def wait_of(self, pod: Pod) -> Wait:
        if wait := _own_fault(self._state, pod):
            return wait
        workload = workload_of(self._state, pod)
        if workload is None:
            return _lack_of_members(self._state, pod)
        if note := workload.gang and run_to_end(lack_of_least_room(self._state, workload, self._now)):
            return Wait(Why.ROOM, note)
        wait = self._of_its_class(workload)
        return wait if wait.is_blocked else _refusal_by_kube_scheduler(workload, wait) or wait

    def _of_its_class(self, workload: Workload) -> Wait:
        key = bool(workload.gang), frozenset(Counter(map(self._class_of, workload.members)).items())
        if workload.hold_key not in self._state.reservations.live and key in self._known:
            return self._known[key]
        if self._left <= 0:
            return Wait.plain(Why.UNJUDGED)
        self._left -= 1
        if cause := workload.gang and run_to_end(why_hopeless(self._state, workload, self._now)):
            return Wait(Why.NO_NODE, f"Its gang {cause}.", is_blocked=True)  # it names a member, so is not shared
        wait = _teams_objection(self._state, workload, self._now) or self._by_the_filters(workload)
        if workload.hold_key not in self._state.reservations.live:
            self._known[key] = wait
        return wait

    def _class_of(self, pod: Pod) -> Hashable:
        """Each Job has labels of its own, so those count only where something reads them."""
        state, own = self._state, pod.annotations
        is_related = own.balance or own.constraints or rules_of(state, own.policy).balance
        if is_related or pod.rules.terms or state.node_pods.anti_affinity or (pod.gang and starts_singly(state, pod)):
            return pod.equivalence_key
        bookings = tuple(each.key for each in own_bookings(state, pod, self._now))
        needs = pod.requests, pod.node_requirements, pod.ports, pod.volume_claims, pod.devices
        return pod.namespace, pod.priority, pod.controller_kind, own, needs, state.run_time(pod), bookings

    def _by_the_filters(self, workload: Workload) -> Wait:
        """The last filter to refuse a node tells of the nodes on which it came closest to starting."""
        state, pod, now = self._state, workload.first, self._now
        verdict = filter_ignoring_gang(pod_context(state, pod, now))
        last = None if verdict.feasible.any() or not verdict.refusals else verdict.refusals[-1]
        if last is None and not verdict.feasible.any():
            return Wait(Why.NO_NODE, "The cluster has no nodes.")
        if last and last.reason.cause not in (Cause.FULL, Cause.BOOKED, Cause.HELD):
            return _no_node(verdict)
        bookings = own_bookings(state, pod, now)
        if bookings and not bookings[0].has_begun(now) and (last or workload.gang):
            start = format_time(bookings[0].status.starts_at)
            return Wait(Why.OWN_BOOKING, f"It waits for its booking {bookings[0].name}, which starts at {start}.")
        if last and last.reason.cause is not Cause.FULL:
            return self._reserved(pod, state.nodes.names[int(np.argmax(last.where))])
        if workload.gang:
            return Wait(Why.ROOM, f"It waits for room for all {counted(len(workload.members), 'pod')} at once.")
        return _no_room(pod, verdict) if last else Wait.plain(Why.TURN)

    def _reserved(self, pod: Pod, node: str) -> Wait:
        state, now = self._state, self._now
        first = min(reservations_against(state, pod, node, now), key=lambda each: each.status.starts_at, default=None)
        if first is None:
            return Wait.plain(Why.RESERVED)
        if first.kind is Kind.BOOKING and first.selects(pod):
            return Wait(Why.RESERVED, f"Its booking {first.name} has too little left for it.")
        is_named = may_see(self._visible, first.namespace)
        if first.kind is not Kind.BOOKING:
            text = "The free room that suits it is kept for work that is ahead of it"
        else:
            text = f"The free room that suits it is booked by {first.key if is_named else 'another namespace'}"
        if first.status.starts_at > now:
            is_endless = state.run_time(pod) >= FOREVER
            fault = "it states no berth.dev/duration" if is_endless else "it would not end by then"
            text += f" from {format_time(first.status.starts_at)}, and {fault}"
        return Wait(Why.RESERVED, f"{text}.")


def reservations_against(state: State, pod: Pod, node: str, now: int) -> Iterator[Reservation]:
    """Those on a node that take something that the pod asks for, while it would run."""
    end = now + 1 if pod.is_interruptible else after(now, state.run_time(pod))
    asked = {name for name, _ in pod.requests} - {PODS}
    for key, assignments in state.reservations.on.get(node, {}).items():
        each = state.reservations.live[key]
        is_met = each.status.starts_at < end and now < each.status.end and pod.uid not in each.status.node_of
        if is_met and (each.takes_whole_node(assignments) or asked & each.room_of(assignments).keys()):
            yield each


def for_another_scheduler(name: str) -> Wait:
    return Wait(Why.OTHER_SCHEDULER, f"Its scheduler is {name}, not Berth.", is_blocked=True)


def _own_fault(state: State, pod: Pod) -> Wait | None:
    if pod.scheduler not in state.schedulers:
        return for_another_scheduler(pod.scheduler)
    if pod.gated:
        return Wait.plain(Why.GATED, is_blocked=True)
    if error := spec_error(state, pod):
        return Wait(Why.INVALID, sentence(error), is_blocked=True)
    if problem := volume_problem(state, pod) or pod.devices.problem.removeprefix("its "):
        return Wait(Why.CLAIM, f"Its {problem}.", is_blocked=True)
    return None


def _lack_of_members(state: State, pod: Pod) -> Wait:
    gang = gang_status(state, pod.gang.key) if pod.gang else None
    if gang is None:
        return Wait.plain(Why.MEMBERS, is_blocked=True)
    if gang.size_error:
        return Wait(Why.MEMBERS, sentence(gang.size_error), is_blocked=True)
    text = f"Its gang has {len(gang.waiting)} of the {gang.size} pods that must exist at once"
    if len(gang.waiting) >= gang.size:
        text = "Its gang lacks pods of a task that its PodGroup asks for"
    if shortage := quota_in_the_way(state, gang):
        text += f", and ResourceQuota {quoted(shortage.quota)} has no room for the rest"
    return Wait(Why.MEMBERS, f"{text}.", is_blocked=True)


def _teams_objection(state: State, workload: Workload, now: int) -> Wait | None:
    if not state.tenants:
        return None
    if not own_bookings(state, workload.first, now) and (objection := too_long(state, workload.first)):
        return Wait(Why.LIMIT, f"It {objection}, so no wait will help.", is_blocked=True)
    if breach := binding_limit(state, workload, now):
        return Wait(Why.LIMIT, f"It {breach}{', so no wait will help' * breach.is_beyond}.", breach.is_beyond)
    return None


def _refusal_by_kube_scheduler(workload: Workload, wait: Wait) -> Wait | None:
    """For a cause that Berth does not model, and so cannot see the end of. It does count devices."""
    cause = next(filter(None, map(unknown_cause, workload.members)), "")
    if _NO_DEVICES in cause and not (wait.why is Why.TURN and workload.first.devices.is_picky):
        return None
    return Wait(Why.REFUSED, f"kube-scheduler refuses it: {cause}.", is_blocked=True) if cause else None


def _no_room(pod: Pod, verdict: Verdict) -> Wait:
    short = {lacking(reason) for reason, _ in verdict.refusals if reason.cause is Cause.FULL}
    amounts = [
        "a place for a pod" if name == PODS else amount_in_words(name, amount)
        for name, amount in pod.requests
        if name in short
    ]
    return Wait(Why.ROOM, f"It waits for room: no node that it may use has {' and '.join(amounts)} free.")


def _no_node(verdict: Verdict) -> Wait:
    cause = verdict.refusals[-1].reason.cause
    listed = "; ".join(nodes_refused(reason, count) for reason, count in reversed(verdict.counts()))
    if cause in _BETWEEN_PODS:
        return Wait(Why.RULES, f"No node takes it now: {listed}.")
    if cause in (Cause.MAINTENANCE, Cause.LIMIT):
        return Wait(Why.LIMIT if cause is Cause.LIMIT else Why.MAINTENANCE, f"No node takes it now: {listed}.")
    is_lasting = all(reason.cause in _LASTING for reason, _ in verdict.refusals)
    return Wait(Why.NO_NODE, f"No node suits it: {listed}.", is_lasting)
