"""kopf's handlers for objects whose status the planner writes: they post an Event for each change."""

from typing import NamedTuple

import kopf
import msgspec

from extender.kube.decode.reservations import WireReservation
from extender.kube.decode.windows import WireWindow
from extender.kube.kinds import RESERVATIONS, WINDOWS
from extender.model.listing import first_few
from extender.model.maintenance import Turn, TurnState, Window
from extender.model.reservation import Reservation, ReservationStatus, StatusReason
from extender.model.times import FOREVER, after, format_time

_GRANTED = (StatusReason.BOOKED, StatusReason.HELD, StatusReason.PLANNED, StatusReason.ENDED)
_LISTED = 10


class News(NamedTuple):
    warning: bool
    reason: str
    message: str


def announce_reservation(event: kopf.RawEvent, body: kopf.Body, memo: kopf.Memo) -> None:
    try:
        reservation = RESERVATIONS.read(msgspec.convert(event["object"], WireReservation))
    except ValueError:
        return  # the feed logs what cannot be read
    _announce(event, body, memo, _reservation_news(reservation.status) | _idleness(reservation))


def announce_window(event: kopf.RawEvent, body: kopf.Body, memo: kopf.Memo) -> None:
    try:
        wire = msgspec.convert(event["object"], WireWindow)
        window = WINDOWS.read(wire)
    except ValueError:
        return  # the feed logs what cannot be read
    # A bad edit leaves `window.drain` empty, while the turns under way go on.
    news = _turn_news(window.progress.turns) if wire.spec.drain else set()
    if window.progress.generation != window.generation:
        # The status is about an earlier spec, so what was said of that still stands.
        news |= memo.get("announced", set())
    elif window.progress.message:
        news.add(_headline(window))
    _announce(event, body, memo, news)


def _announce(event: kopf.RawEvent, body: kopf.Body, memo: kopf.Memo, news: set[News]) -> None:
    """What is found at start-up has been announced before."""
    if event["type"] in ("ADDED", "MODIFIED"):
        for each in sorted(news - memo.get("announced", set())):
            kopf.event(body, type="Warning" if each.warning else "Normal", reason=each.reason, message=each.message)
    memo["announced"] = news


def _reservation_news(status: ReservationStatus) -> set[News]:
    news = set()
    if status.risk:
        news.add(News(True, "AtRisk", status.risk.message))
    if status.reason and status.reason not in _GRANTED:
        news.add(News(True, str(status.reason), status.message))
    if nodes := sorted({assignment.node for assignment in status.assignments}):
        start = "an unknown time" if status.start is None else format_time(status.start)
        end = "it is deleted" if status.end >= FOREVER else format_time(status.end)
        news.add(News(False, str(status.phase), f"On {first_few(nodes, _LISTED)}, from {start} until {end}."))
    return news


def _idleness(booking: Reservation) -> set[News]:
    since = booking.status.idle_since
    if since is None:
        return set()
    release = format_time(after(since, booking.longest_idle))
    return {
        News(
            True,
            "Idle",
            f"It has been idle since {format_time(since)}, and is released at {release} unless an owner starts.",
        )
    }


def _headline(window: Window) -> News:
    progress = window.progress
    selects_no_node = not progress.turns
    if window.error or selects_no_node:
        return News(True, "Invalid", progress.message)
    return News(False, str(progress.phase), f"It is {progress.phase}.")


def _turn_news(turns: tuple[Turn, ...]) -> set[News]:
    news = set()
    for turn in turns:
        if turn.state is not TurnState.WAITING:
            news.add(News(False, str(turn.state), f"Node {turn.node} is {turn.state}."))
        if turn.blocked_by:
            news.add(News(True, "Blocked", f"Node {turn.node} waits: {turn.message}."))
    return news
