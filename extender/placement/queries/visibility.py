"""What each kind of work may ignore or evict. Every timeline takes its assumptions from here.

| For | Ignores | Counts as absent |
|---|---|---|
| a pod | its own hold and plan, and holds of a lower priority | interruptible pods |
| an interruptible pod | also every reservation that no owner waits for | nobody |
| an owner, in its booking | that booking and all holds | interruptible pods |
| a hold | all holds, and the plans of interruptible gangs that it may evict | those that its `Rights` let it evict |
| a gang | as a pod, by its lowest priority | those that its `Rights` let it evict |
| a gang, in its booking | that booking, its plan and all holds | those that its `Rights` let it evict |
| a booking | itself and all holds | interruptible pods and, once it is booked, overdue ones |
| a booking's risk | all holds and plans | interruptible, overdue and terminating pods |
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from extender.model.pod import Pod
from extender.model.pod_rules import Term
from extender.model.policy import Evictions
from extender.model.reservation import Kind, Reservation
from extender.placement.queries.gangs import planned_node
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.queries.ownership import holders
from extender.placement.queries.policy import rules_of
from extender.placement.queries.volumes import volume_problem
from extender.placement.queries.workload import Workload
from extender.placement.timeline.timeline import ANY_PRIORITY, Assumptions, Blackout
from extender.state.arrays import Ints, Mask
from extender.state.attempts import Attempts
from extender.state.cluster import State


class Rights(NamedTuple):
    may_evict: int
    """The highest priority of the interruptible and overdue pods that may go."""
    spares: frozenset[str] = frozenset()
    """The kin that never goes, since evicting it would gain the workload nothing."""
    preempts_below: int = -ANY_PRIORITY
    """Any pod below this priority may go too, as a last resort."""
    is_booked: bool = False
    needs: frozenset[tuple[Term, ...]] = frozenset()
    """The workload's pod affinities. A pod that satisfies one never goes."""


NO_RIGHTS = Rights(-ANY_PRIORITY)


def rights_of(state: State, pods: Sequence[Pod], now: int, *, is_gang: bool = False, is_booked: bool = False) -> Rights:
    """Of a hold, or of a gang's plan. `is_booked` tells that the room is in a due booking of theirs."""
    attempts = [state.attempts[pod.uid] for pod in pods if pod.uid in state.attempts]
    is_reported = rules_of(state).evictions is Evictions.REPORTED and any(each.reported for each in attempts)
    was_in_vain = not is_booked and (
        any(now < each.evicts_from for each in attempts) or _has_had_its_round(state, pods, attempts)
    )
    # Only kube-scheduler knows whether a victim's devices would suit a claim with selectors of its own.
    is_a_guess = not is_booked and any(pod.devices.is_picky for pod in pods)
    if (
        is_reported
        or was_in_vain
        or is_a_guess
        or any(pod.is_interruptible or volume_problem(state, pod) for pod in pods)
    ):
        return NO_RIGHTS
    priority = min(pod.priority for pod in pods)
    preempts_below = priority if is_gang and all(pod.preempts for pod in pods) else -ANY_PRIORITY
    needs = frozenset(pod.rules.affinity for pod in pods if pod.rules.affinity)
    if is_booked:
        return Rights(ANY_PRIORITY, frozenset(), preempts_below, is_booked=True, needs=needs)
    spares = _kin_at_work(state, pods).union(_starting_gangs(state))
    return Rights(priority, spares, preempts_below, needs=needs)


def for_pod(state: State, pod: Pod, departed: Mask) -> Assumptions:
    """A pod evicts nobody as it binds. But the room of interruptible pods is nobody's from then on."""
    ignored = _yielding_to(state, pod.priority, pod.uid) | _own_plan(state, pod)
    if pod.is_interruptible:
        return Assumptions(ignored | state.reservations.open_to_guests(), -ANY_PRIORITY, departed=departed)
    return Assumptions(ignored, departed=departed)


def for_owner(state: State, pod: Pod, bookings: Ints, departed: Mask) -> Assumptions:
    """`bookings` has, for each node, the number of the pod's booking there."""
    return Assumptions(_holds(state) | _own_plan(state, pod), departed=departed, ignored_on=bookings)


def for_hold(state: State, rights: Rights, blackouts: Sequence[Blackout] = ()) -> Assumptions:
    ignored = _holds(state) | _plans_of_guests(state, rights.may_evict)
    return Assumptions(ignored, rights.may_evict, evicts_overdue=True, spares=rights.spares, blackouts=blackouts)


def for_gang(
    state: State, gang: Workload, rights: Rights, freed: Ints | None, inside: Reservation | None = None
) -> Assumptions:
    """`freed` is what preemption would free. `inside` is the booking in which it would run."""
    ignored = {gang.gang}
    if inside:
        ignored |= _holds(state) | {inside.key}
    else:
        ignored |= _yielding_to(state, gang.priority, gang.first.uid)
        if gang.is_interruptible:
            ignored |= state.reservations.open_to_guests()
    return Assumptions(ignored, rights.may_evict, evicts_overdue=True, spares=rights.spares, freed=freed)


def for_any_gang(state: State, priority: int) -> Assumptions:
    """No gang of this priority sees more room, unless it holds, preempts, has a booking or is interruptible."""
    return Assumptions(_yielding_to(state, priority), evicts_overdue=True)


def for_booking(state: State, booking: Reservation, now: int) -> Assumptions:
    """A new booking is no promise to evict an overdue pod, but one that must move may count on that."""
    schedule, is_booked = maintenance_schedule(state, now), bool(booking.status.assignments)
    ignored = _holds(state) | {booking.key}
    return Assumptions(ignored, evicts_overdue=is_booked, blackouts=schedule.blackouts, outages=schedule.outages)


def for_risk(state: State) -> Assumptions:
    """Overdue and terminating pods only delay an owner by a grace period, which is no cause to move."""
    ignored = _holds(state) | state.reservations.by_kind[Kind.GANG].keys()
    return Assumptions(ignored, evicts_overdue=True, ignores_leavers=True)


def _has_had_its_round(state: State, pods: Sequence[Pod], attempts: list[Attempts]) -> bool:
    """A gang that kube-scheduler has turned away evicts nobody more, since the cause may lie on every node."""
    gang = pods[0].gang
    return gang is not None and (state.gangs.is_in_doubt(gang.key) or any(each.was_rejected for each in attempts))


def _holds(state: State) -> set[str]:
    return set(state.reservations.by_kind[Kind.HOLD])


def _plans_of_guests(state: State, priority: int) -> set[str]:
    """Of interruptible gangs, up to that priority. They may take held room, and must not drive the hold off."""
    return {
        key
        for key, plan in state.reservations.by_kind[Kind.GANG].items()
        if all(pod.is_interruptible and pod.priority <= priority for pod in holders(state, plan))
    }


def _own_plan(state: State, pod: Pod) -> set[str]:
    """A planned member's own plan, and the holds, which come after plans."""
    return _holds(state) | {pod.gang.key} if pod.gang and planned_node(state, pod) else set()


def _yielding_to(state: State, priority: int, uid: str = "") -> set[str]:
    """That pod's own hold, those of a lower priority, and the holds and plans whose pods have bound or gone."""
    found = state.gangs.whole & state.reservations.live.keys()
    for key, hold in state.reservations.by_kind[Kind.HOLD].items():
        if uid in hold.status.node_of or all(holder.priority < priority for holder in holders(state, hold)):
            found.add(key)
    return found


def _kin_at_work(state: State, pods: Sequence[Pod]) -> frozenset[str]:
    """Only the kin that has pods on nodes, so that most workloads share one timeline."""
    samples = {(pod.controller, pod.gang): pod for pod in pods}.values()
    return frozenset(key for pod in samples for key in pod.kin if key in state.node_pods.kin)


def _starting_gangs(state: State) -> Iterator[str]:
    """Their plans would keep a victim's room for its replacement. Holds look past the plans of interruptible gangs."""
    for key, plan in state.reservations.by_kind[Kind.GANG].items():
        if key in state.node_pods.kin and key not in state.gangs.whole:
            members = filter(None, map(state.pods.get, plan.status.node_of))
            if not all(pod.is_interruptible for pod in members):
                yield key
