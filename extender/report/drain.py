"""What a rolling drain would do to the bookings, by Berth's own planning on a fork."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from extender.model.actions import WriteReservation
from extender.model.events import Upserted
from extender.model.listing import first_few
from extender.model.maintenance import Window
from extender.model.reservation import Kind, Reservation
from extender.placement.bookings.lifecycle import reconcile_bookings
from extender.placement.bookings.moves import moved
from extender.placement.bookings.risk import node_risks
from extender.placement.maintenance.lifecycle import in_turn_order
from extender.placement.planner import run_pass
from extender.placement.queries.maintenance import nodes_in
from extender.placement.steps import run_to_end
from extender.state.cluster import State

_LISTED = 5


class Fate(StrEnum):
    AT_RISK = "at risk"
    AT_RISK_IN_A_TURN = "at risk while its node is cordoned"
    MOVES = "moves"


class Impact(Struct, frozen=True):
    booking: Reservation
    """As it is before the drain."""
    fate: Fate
    detail: str


def impacts_of(state: State, window: Window, now: int) -> list[Impact]:
    """The worst first."""
    state = state.fork()
    run_to_end(run_pass(reconcile_bookings(state, now), state.apply))
    before = dict(state.reservations.by_kind[Kind.BOOKING])
    names = set(state.nodes.named(nodes_in(state, window)))
    state.apply(Upserted(window))
    run_to_end(run_pass(reconcile_bookings(state, now), state.apply))
    found = {}
    for key, booking in before.items():
        status = state.reservations.live[key].status
        crosses = status.starts_at < window.end and window.start < status.end and status.nodes & names
        if crosses and status.risk:
            found[key] = Impact(booking, Fate.AT_RISK, status.risk.message)
    for key, message in _risks_in_turns(state, window, names, now).items():
        found.setdefault(key, Impact(before[key], Fate.AT_RISK_IN_A_TURN, message))
    for key, booking in before.items():
        was, will_be = booking.status.nodes, state.reservations.live[key].status.nodes
        if key not in found and set(booking.status.assignments) != set(state.reservations.live[key].status.assignments):
            found[key] = Impact(booking, Fate.MOVES, f"From {_listed(was)} to {_listed(will_be)}.")
    fates = list(Fate)
    return sorted(
        found.values(), key=lambda each: (fates.index(each.fate), each.booking.status.starts_at, each.booking.key)
    )


def _risks_in_turns(state: State, window: Window, names: set[str], now: int) -> dict[str, str]:
    """A cordon has no known end, so it also troubles the bookings that begin after the window. It changes the state."""
    order = run_to_end(in_turn_order(state, names, now))
    at_once = window.drain.allowance(len(order)) if window.drain else 1
    risks: dict[str, str] = {}
    for first in range(0, len(order), at_once):
        nodes = [
            node for name in order[first : first + at_once] if (node := state.nodes.get(name)) and not node.cordoned
        ]
        later = {
            each.key
            for node in nodes
            for each in state.reservations.on_node(node.name)
            if each.kind is Kind.BOOKING and each.status.starts_at >= window.end
        }
        if not later:
            continue
        for node in nodes:
            state.apply(Upserted(replace(node, cordoned=True)))
        for key in sorted(later - risks.keys()):
            if message := _move(state, state.reservations.live[key], now):
                risks[key] = message
        for node in nodes:
            state.apply(Upserted(node))
    return risks


def _move(state: State, booking: Reservation, now: int) -> str:
    """Move it off its troubled nodes, or say why it stays."""
    if not (risks := node_risks(state, booking, set(), now)):
        return ""
    status = run_to_end(moved(state, booking, replace(booking.status, risk=None), risks, now))
    state.apply(WriteReservation(replace(booking, status=replace(status, risk=None))))
    return status.risk.message if status.risk else ""


def _listed(nodes: frozenset[str]) -> str:
    return first_few(sorted(nodes), _LISTED)
