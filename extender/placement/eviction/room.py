"""Whom a due reservation may evict from one of its nodes, and when that changes."""

from collections import Counter
from collections.abc import Collection

from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase, Reservation
from extender.model.times import FOREVER
from extender.placement.eviction.victims import Site, requests_of
from extender.placement.queries.ownership import own_room
from extender.placement.queries.visibility import rights_of
from extender.state.cluster import State
from extender.state.pod_ends import Step


def victims_for_room(
    state: State, reservation: Reservation, arriving: list[Pod], row: int, now: int, going: Collection[str] = ()
) -> list[Pod] | None:
    if reservation.kind is Kind.BOOKING:
        rights = rights_of(state, arriving, now, is_booked=True)
    elif reservation.kind is Kind.GANG:
        is_booked = all(_has_due_booking(state, pod, row, now) for pod in arriving)
        rights = rights_of(state, arriving, now, is_gang=True, is_booked=is_booked)
    else:
        rights = rights_of(state, arriving, now)
    site, asked = Site(state, row, rights, now, going), requests_of(arriving)
    if reservation.kind is Kind.GANG:
        asked += kept_for_replacements(state, reservation, row)
    victims = site.victims(asked)
    # A booking learns that it must move only from a refusal.
    return (
        site.victims(asked, despite_budgets=True) if victims is None and reservation.kind is Kind.BOOKING else victims
    )


def kept_for_replacements(state: State, plan: Reservation, row: int) -> Counter[str]:
    """The room that other plans keep on a node for members that have gone. It looks free, and nobody evicts for it."""
    reservations, kept = state.reservations, Counter[str]()
    for key, assignments in reservations.on.get(state.nodes.names[row], {}).items():
        other = reservations.by_kind[Kind.GANG].get(key)
        if other and key != plan.key and other.status.phase is not Phase.EXPIRED and key not in state.gangs.whole:
            present = [state.pods[uid] for each in assignments for uid in each.pods if uid in state.pods]
            kept += other.room_of(assignments) - requests_of(present)
    return kept


def _has_due_booking(state: State, pod: Pod, row: int, now: int) -> bool:
    own = own_room(state, pod, now)
    return any(
        reservation.kind is Kind.BOOKING and reservation.is_due(now) and where[row] for reservation, where in own
    )


def next_change(state: State, names: list[str], now: int) -> int:
    """When the next pod on these nodes becomes overdue, or outstays its grace period."""
    profiles, times = state.profiles.at(now), []
    for row in state.nodes.find(names).tolist():
        times += [each.time for each in profiles[row].pod_ends.values() if each.step is Step.ENDS]
        times += [pod.outstays_at for pod in state.node_pods.on(row) if now < pod.outstays_at]
    return min(times, default=FOREVER)
