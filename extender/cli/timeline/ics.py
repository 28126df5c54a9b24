"""Bookings and maintenance windows, for a calendar program."""

from collections.abc import Iterable
from datetime import UTC, datetime

from icalendar import Calendar, Event

from extender.cli.terminal import one_line, printable
from extender.model.listing import first_few
from extender.model.maintenance import Window, WindowPhase
from extender.model.node import Node
from extender.model.reservation import Kind, Phase, Reservation, size_of
from extender.model.selectors import Selector, format_selector, matches
from extender.model.times import FOREVER, after

_LISTED = 20


def calendar_of(
    reservations: Iterable[Reservation], windows: Iterable[Window], nodes: list[Node] | None, now: int
) -> bytes:
    """With `nodes`, only what concerns one of them."""
    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//berth.dev//Berth//EN")
    for booking in sorted(reservations, key=lambda each: each.key):
        if _is_shown(booking) and (nodes is None or _may_lie_on(booking, nodes)):
            calendar.add_component(_booking(booking, now))
    for window in sorted(windows, key=lambda each: each.key):
        is_over = window.progress.phase is WindowPhase.COMPLETED and window.end >= FOREVER
        if not window.error and not is_over and (nodes is None or _selects(window.selector, nodes)):
            calendar.add_component(_window(window, now))
    return bytes(calendar.to_ical())


def _is_shown(booking: Reservation) -> bool:
    """One that has had no room is left out if its times are unreadable or past."""
    may_get_room = not booking.error and booking.status.phase is not Phase.EXPIRED
    return booking.kind is Kind.BOOKING and (bool(booking.status.assignments) or may_get_room)


def _may_lie_on(booking: Reservation, nodes: list[Node]) -> bool:
    if booking.status.assignments:
        return any(node.name in booking.status.nodes for node in nodes)
    return any(_selects(slot.node_requirements.selector, nodes) for slot in booking.slots)


def _selects(selector: Selector, nodes: list[Node]) -> bool:
    return any(matches(selector, node.labels) for node in nodes)


def _booking(booking: Reservation, now: int) -> Event:
    status = booking.status
    remarks = ["at risk"] if status.risk else []
    if status.assignments:
        start, end = status.starts_at, status.end
    elif booking.start is None:
        start, end, remarks = booking.created, booking.created, ["Pending", "no start yet"]
    else:
        start, end, remarks = booking.start, after(booking.start, booking.duration), ["Pending"]
    event = _event(booking, f"{booking.key}: {size_of(booking.slots)}", remarks, start, end, now)
    event.add("status", "CONFIRMED" if status.assignments else "TENTATIVE")
    event.add("categories", ["booking"])
    event.add(
        "description", printable(f"Owners: {one_line(format_selector(booking.owners))}\n{status.message}".strip())
    )
    if nodes := sorted(status.nodes):
        event.add("location", first_few(nodes, _LISTED))
    return event


def _window(window: Window, now: int) -> Event:
    event = _event(window, f"Maintenance: {window.name}", [], window.start, window.end, now)
    event.add("status", "CONFIRMED")
    event.add("categories", ["maintenance"])
    event.add("description", printable(f"Nodes: {format_selector(window.selector)}\n{window.progress.message}".strip()))
    return event


def _event(source: Reservation | Window, title: str, remarks: list[str], start: int, end: int, now: int) -> Event:
    """iCalendar has no open end, so such an event marks the start and says so."""
    remarks = [*remarks, "no end"] if end >= FOREVER else remarks
    event = Event()
    event.add("uid", f"{source.uid}@berth.dev")
    event.add("sequence", source.generation)
    event.add("dtstamp", datetime.fromtimestamp(now, UTC))
    event.add("summary", one_line(f"{title} ({', '.join(remarks)})" if remarks else title))
    event.add("dtstart", datetime.fromtimestamp(start, UTC))
    if start < end < FOREVER:
        event.add("dtend", datetime.fromtimestamp(end, UTC))
    return event
