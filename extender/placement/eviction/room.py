"""Whom a due reservation may evict from one of its nodes, and when that changes."""

from collections.abc import Collection

from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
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
    victims = site.victims(asked)
    # A booking learns that it must move only from a refusal.
    return (
        site.victims(asked, despite_budgets=True) if victims is None and reservation.kind is Kind.BOOKING else victims
    )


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
