"""Which of a booking's nodes cannot keep its promise, and which slots must stay on them even so."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from extender.model.actions import Pause
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.reservation import Assignment, Kind, Reservation, RiskReason
from extender.model.resources import PODS, is_accelerator
from extender.model.times import FOREVER
from extender.placement.bookings.search import suitable_for
from extender.placement.queries.caches import StateCache, on_bookings, on_nodes, on_records, on_windows
from extender.placement.queries.maintenance import era_of, maintenance_schedule
from extender.placement.queries.visibility import for_risk
from extender.placement.steps import Steps
from extender.placement.timeline.reader import PART, warm_up
from extender.placement.timeline.timeline import Timeline
from extender.state.cluster import State

PATIENCE = 120
"""How long a node that falters gets to come back, from when the booking was first at risk."""
_LIFECYCLE_TAINTS = {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}


class NodeRisk(NamedTuple):
    text: str
    """What follows the node's name in a message."""
    may_pass: bool = False


class Stay(NamedTuple):
    """The slots that do not leave a troubled node."""

    assignments: list[Assignment]
    reason: RiskReason
    until: int = FOREVER
    """When time alone may free them."""


_UNFIT_NODES: StateCache[tuple[str, int], dict[str, str]] = StateCache(
    4096, on_bookings, on_nodes, on_windows, on_records
)
_OVERFILLED: StateCache[None, tuple[int, set[str]]] = StateCache(1, on_nodes)
"""With the profiles' `load_version` at which they were found."""


def overfilled_nodes(state: State, now: int) -> Steps[set[str]]:
    """The reserved nodes that are promised more than they have at some time, or were when their load last changed."""
    stamp, load = _OVERFILLED.stamp(state), state.profiles.at(now).load_version
    names, found = list(state.reservations.on), set[str]()
    if last := _OVERFILLED.find(state, None):
        changed = {state.nodes.names[row] for row in state.profiles.loaded_since(last[0])}
        names, found = list(changed & state.reservations.on.keys()), last[1] - changed
    for start in range(0, len(names), PART):
        part = names[start : start + PART]
        yield from warm_up(state, now, state.nodes.find(part))
        rows = np.sort(state.nodes.find(part))
        rows = rows[state.nodes.present[rows]]
        found.update(
            state.nodes.named(rows[Timeline(state, rows, now, for_risk(state)).excess(now, FOREVER).any(axis=0)])
        )
        yield Pause()
    _OVERFILLED.put(state, None, (load, found), stamp)
    return found


def node_risks(state: State, booking: Reservation, overfilled: set[str], now: int) -> dict[str, NodeRisk]:
    """By node."""
    nodes, status = state.nodes, booking.status
    key = booking.key, era_of(state, now)
    causes = dict(_UNFIT_NODES.get(state, key, lambda: _unfit_nodes(state, booking, now)))
    suspects = (
        overfilled
        and {assignment.node for assignment in status.assignments if assignment.node in overfilled} - causes.keys()
    )
    if len(doubtful := np.sort(nodes.find(suspects))):
        excess = Timeline(state, doubtful, now, for_risk(state)).excess(max(status.starts_at, now), status.end)
        whole = any(slot.whole_node for slot in booking.slots)
        booked = [nodes.resources.get(name, 0) for slot in booking.slots for name, _ in slot.room]
        short = doubtful[(excess if whole else excess[booked]).any(axis=0)]
        causes |= dict.fromkeys(nodes.named(short), "is filled by pods that will not have ended")
    return {name: _faltering(state, booking, name, now) or NodeRisk(cause) for name, cause in causes.items()}


def stay_on(state: State, booking: Reservation, name: str, risk: NodeRisk, at_risk_since: int, now: int) -> Stay | None:
    node = state.nodes.get(name)
    if node is None:
        return None
    assignments, owners = state.reservations.on[name][booking.key], owners_on(state, booking, name, now)
    in_use = _in_use(booking, assignments, owners) if owners else []
    patient_until = max(at_risk_since, node.down_since or 0) + PATIENCE
    if risk.may_pass and now < patient_until:
        staying = in_use if _has_waiting_owner(state, booking, now) else assignments
        return Stay(staying, RiskReason.NODE_MAY_RETURN, patient_until) if staying else None
    lost_at = FOREVER if node.down_since is None else node.down_since + PATIENCE
    return Stay(in_use, RiskReason.OWNER_RUNS, lost_at) if in_use and now < lost_at else None


def _unfit_nodes(state: State, booking: Reservation, now: int) -> dict[str, str]:
    nodes, status, schedule = state.nodes, booking.status, maintenance_schedule(state, now)
    start = max(status.starts_at, now)
    closed = nodes.mask([])
    for blackout in schedule.blackouts:
        closed |= blackout.where & (blackout.start < status.end and start < blackout.end)
    for starts, ends in schedule.outages:
        closed |= (starts < status.end) & (start < ends)
    slots = {assignment.slot for assignment in status.assignments}
    suitable = {slot: suitable_for(state, booking.slots[slot], now).feasible for slot in slots}
    causes = {}
    for assignment in status.assignments:
        if nodes.get(assignment.node) is None:
            causes[assignment.node] = "is gone"
        elif closed[nodes.rows[assignment.node]]:
            causes[assignment.node] = "has maintenance during it"
        elif not suitable[assignment.slot][nodes.rows[assignment.node]]:
            causes[assignment.node] = "is cordoned or no longer suits it"
    return causes


def _faltering(state: State, booking: Reservation, name: str, now: int) -> NodeRisk | None:
    """A node that is down, or whose devices have vanished, usually comes back."""
    node = state.nodes.get(name)
    if node is None or node.cordoned:
        return None
    # The taint outlasts the condition by some seconds.
    if node.down_since is not None or any(taint.key in _LIFECYCLE_TAINTS for taint in node.taints):
        return NodeRisk("is not Ready", may_pass=True)
    if lost := _lost_devices(state, booking, node, now):
        return NodeRisk(f"has lost {', '.join(lost)}", may_pass=True)
    return None


def _lost_devices(state: State, booking: Reservation, node: Node, now: int) -> list[str]:
    nodes, has = state.nodes, dict(node.allocatable)
    used = dict(zip(nodes.resources, nodes.used[:, nodes.rows[node.name]].tolist(), strict=True))
    booked: Counter[str] = Counter()
    for key, assignments in state.reservations.on[node.name].items():
        other = state.reservations.live[key]
        if other.kind is Kind.BOOKING and other.is_due(max(booking.status.starts_at, now)):
            booked += other.room_of(assignments)
    needed = booked | Counter(used)
    short = {name for name, amount in needed.items() if is_accelerator(name) and amount > has.get(name, 0)}
    return sorted(short.union(node.lost))


def owners_on(state: State, booking: Reservation, name: str, now: int) -> list[Pod]:
    """Those that run in the booking, which those that are terminating do not."""
    row = state.nodes.rows[name]
    charged_to = state.profiles.at(now)[row].charged_to
    return [pod for pod in state.node_pods.on(row) if pod.uid in charged_to and charged_to[pod.uid].key == booking.key]


def _has_waiting_owner(state: State, booking: Reservation, now: int) -> bool:
    return booking.is_due(now) and any(booking.selects(pod) and not pod.gated for pod in state.unschedulable.values())


def _in_use(booking: Reservation, assignments: list[Assignment], owners: list[Pod]) -> list[Assignment]:
    """As few of a node's slots as hold these owners."""
    if booking.takes_whole_node(assignments):
        return assignments
    spare = booking.room_of(assignments)
    for pod in owners:
        spare.subtract({name: amount for name, amount in pod.requests if name in spare and name != PODS})
    spare[PODS] -= 1  # owners that ask for nothing that it names still keep one slot
    kept = []
    for assignment in assignments:
        room = booking.slots[assignment.slot].room
        idle = max(min(assignment.count, *(spare[name] // amount for name, amount in room)), 0)
        spare.subtract({name: amount * idle for name, amount in room})
        if idle < assignment.count:
            kept.append(replace(assignment, count=assignment.count - idle))
    return kept
