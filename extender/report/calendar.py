"""The calendar: nodes against time, and every booking, with room or without."""

from msgspec import Struct

from extender.model.reservation import Kind, Phase, Reservation, size_of
from extender.model.resources import CPU, MEMORY, is_accelerator
from extender.model.selectors import Selector
from extender.model.times import FOREVER, after
from extender.report.lanes import Lane, Lanes
from extender.report.usage import unit_of
from extender.state.cluster import State

_LONGEST_LABEL = 32


class Booking(Struct, rename="camel"):
    name: str
    phase: Phase
    at_risk: bool
    size: str
    start: int | None
    """While it is Pending, the one that it asks for, if any."""
    end: int | None
    nodes: list[str]
    message: str
    """Why it is Pending or at risk."""


class Calendar(Struct):
    now: int
    resource: str
    unit: str
    """Of a lane's `size`."""
    resources: list[str]
    """Those that could be drawn."""
    nodes: list[Lane]
    bookings: list[Booking]
    """Those in trouble first, then by start."""


def draw_calendar(state: State, selector: Selector, resource: str | None, group_by: str, now: int) -> Calendar:
    selected = state.nodes.matching(selector)
    nodes = [node for name in sorted(state.nodes.named(selected)) if (node := state.nodes.get(name))]
    offered = {name for node in nodes for name in (*dict(node.allocatable), *node.lost)}
    resources = [*(name for name in state.nodes.resources if name in offered and is_accelerator(name)), CPU, MEMORY]
    resource = resource or resources[0]
    drawer, rows = Lanes(state, selected, resource, now), state.nodes.rows
    lanes = [
        drawer.lane(rows[node.name], node, node.labels.get(group_by, ""))
        for node in nodes
        if drawer.is_of_interest(rows[node.name], node)
    ]
    for lane, label in zip(lanes, short_names([lane.node for lane in lanes]), strict=True):
        lane.label = label
    bookings = _bookings(state, {node.name for node in nodes} if selector else None, now)
    return Calendar(now, resource, unit_of(resource).name, list(dict.fromkeys([*resources, resource])), lanes, bookings)


def short_names(names: list[str]) -> list[str]:
    """Long names lose a part in which they do not differ."""
    for head in (_LONGEST_LABEL // 3, _LONGEST_LABEL - 2, 0):
        tail = _LONGEST_LABEL - 1 - head
        cut = [name if len(name) <= _LONGEST_LABEL else f"{name[:head]}…{name[-tail:]}" for name in names]
        if len(set(cut)) == len(names):
            return cut
    return names


def describe_booking(booking: Reservation) -> Booking:
    status = booking.status
    if status.assignments:
        start, end = status.start, status.end
        message = status.risk.message if status.risk else ""
    else:
        start = booking.start
        end = FOREVER if start is None else after(start, booking.duration)
        message = status.message or booking.error or "Berth has not yet answered it."
    return Booking(
        name=booking.key,
        phase=status.phase,
        at_risk=status.risk is not None,
        size=size_of(booking.slots),
        start=start,
        end=end if end < FOREVER else None,
        nodes=sorted(status.nodes),
        message=message,
    )


def _bookings(state: State, nodes: set[str] | None, now: int) -> list[Booking]:
    """With `nodes`, less those that have room elsewhere."""
    found = [
        describe_booking(each)
        for each in state.reservations.live.values()
        if each.kind is Kind.BOOKING and each.status.phase is not Phase.EXPIRED and now < each.status.end
        if nodes is None or not each.status.nodes or nodes & each.status.nodes
    ]
    return sorted(found, key=lambda each: (not each.at_risk, bool(each.nodes), each.start or 0, each.name))
