"""Evicting the chosen victims or, if the policy says so, only reporting them. Either way each is told why."""

from collections.abc import Iterator
from typing import NamedTuple

from extender.model.actions import Action, Evict, PostEventOnce, RequeueAt
from extender.model.events import Cleared, Reported
from extender.model.pod import EXIT_MARGIN, LONGEST_GRACE, Pod
from extender.model.policy import Evictions
from extender.model.reservation import Kind, Reservation
from extender.placement.queries.policy import rules_of
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, Step

_LISTED = 5


class Clearance(NamedTuple):
    """Who must leave one node for whom."""

    gainers: list[Pod]
    node: str
    victims: list[Pod]


def only_reports(state: State) -> bool:
    return rules_of(state).evictions is Evictions.REPORTED


def report(victim: Pod, why: str) -> PostEventOnce:
    return PostEventOnce(
        victim, "WouldEvict", f"It would have been evicted {why}. The policy has evictions: Reported, so it stays."
    )


def evict_or_report(state: State, reservation: Reservation, clearances: list[Clearance], now: int) -> list[Action]:
    """Worked out at once, since the state may change between two actions."""
    clearances = [each for each in clearances if each.victims and each.gainers]
    if not clearances:
        return []
    return list((_reports if only_reports(state) else _evictions)(state, reservation, clearances, now))


def _evictions(state: State, reservation: Reservation, clearances: list[Clearance], now: int) -> Iterator[Action]:
    for gainers, node, victims in clearances:
        for victim in victims:
            # An overdue pod has had its grace period once already, as a part of its run.
            is_slow = victim.terminating or (victim.grace > LONGEST_GRACE and _step(state, victim, now) is Step.OVERDUE)
            grace = LONGEST_GRACE if is_slow and _is_booked(state, gainers[0], node, now) else None
            message = f"Evicted {_why(state, reservation, gainers[0], victim, now)}."
            yield Evict(victim, message, reservation=reservation.key, grace=grace, room_on=node)
        until = now + max(victim.grace for victim in victims) + EXIT_MARGIN
        yield from (Cleared(pod, node, until) for pod in gainers)


def _reports(state: State, reservation: Reservation, clearances: list[Clearance], now: int) -> Iterator[Action]:
    for gainers, _, victims in clearances:
        yield from (report(victim, _why(state, reservation, gainers[0], victim, now)) for victim in victims)
        yield from map(Reported, gainers)
    first = clearances[0].gainers[0]
    listed = _listed([victim for each in clearances for victim in each.victims], first.namespace)
    yield PostEventOnce(
        first,
        "WouldEvictOthers",
        f"Berth would have evicted {listed} for it. The policy has evictions: Reported, so it waits.",
    )
    yield RequeueAt(now)


def _listed(victims: list[Pod], namespace: str) -> str:
    """Only those of the reader's own namespace are named."""
    named = [pod.name for pod in victims if pod.namespace == namespace][:_LISTED]
    rest = len(victims) - len(named)
    if not named:
        return f"{rest} pod(s) of other namespaces"
    return ", ".join(named) + (f" and {rest} more" if rest else "")


def _why(state: State, reservation: Reservation, gainer: Pod, victim: Pod, now: int) -> str:
    """Only what is in the victim's own namespace is named."""
    if reservation.namespace != victim.namespace:
        whose, who = (
            "a Reservation",
            f"a {'pod' if reservation.kind is Kind.HOLD else reservation.kind} of another namespace",
        )
    elif reservation.kind is Kind.GANG and gainer.gang:
        whose, who = f"Reservation {reservation.name}", f"gang {gainer.gang.name}"
    else:
        whose, who = f"Reservation {reservation.name}", f"pod {gainer.name}"
    return f"for {whose}, since {_cause(state, gainer, victim, now)}. That makes room for {who}"


def _cause(state: State, gainer: Pod, victim: Pod, now: int) -> str:
    if _step(state, victim, now) is Step.ENDS:
        return f"its priority, {victim.priority}, is below the gang's {gainer.priority}"
    return "it is interruptible" if victim.is_interruptible else "it is overdue"


def _step(state: State, victim: Pod, now: int) -> Step:
    return state.profiles.at(now)[state.nodes.rows[victim.node]].pod_ends.get(victim.uid, STAYS).step


def _is_booked(state: State, gainer: Pod, node: str, now: int) -> bool:
    reservations = state.reservations.on_node(node)
    return any(reservation.selects(gainer) and reservation.is_due(now) for reservation in reservations)
