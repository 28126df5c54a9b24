"""Telling pods when they end, and what is amiss with their bookings."""

from collections.abc import Iterator

from extender.model.actions import Action, PostEventOnce, RequeueAt, ShowEnd
from extender.model.events import AskerChecked, OwnersChecked
from extender.model.pod import Pod
from extender.model.reservation import Reservation
from extender.model.times import FOREVER, format_time
from extender.placement.queries.ends import booking_of, cut_short, end_to_show, misdirected
from extender.state.cluster import State

_NOTICE = 900
_DRIFT = 60
"""A pod starts a little after its binding. An end that is early by no more than this is not worth a write."""
_EVENT_LIFE = 3600
"""The API server keeps an Event this long by default, and only so long does its name prevent a second."""


def give_notices(state: State, now: int) -> Iterator[Action]:
    """It changes no decision, so the simulator leaves it out."""
    notices = state.notices
    while notices.nodes.first()[0] <= now:
        yield from _tell_ends(state, notices.nodes.first()[1], now)
    while notices.askers.first()[0] <= now:
        yield from _tell_asker(state, notices.askers.first()[1], now)
    yield RequeueAt(min(notices.nodes.first()[0], notices.askers.first()[0]))


def _tell_ends(state: State, node: str, now: int) -> list[Action]:
    """A list, since the state may change between one action and the next."""
    row = state.nodes.rows.get(node)
    pods = [] if row is None else state.node_pods.on(row)
    actions: list[Action] = []
    again = FOREVER
    for pod in pods:
        if not pod.node or pod.terminating:
            continue
        booking = booking_of(state, pod, now)
        actions += _new_end(state, pod, booking)
        if booking and now < booking.status.end < FOREVER:
            actions += [each for each in _warnings(state, pod, booking, now) if state.notices.is_news(each)]
            if now < (time := _warning_time(booking)):
                again = min(again, time)
    return [OwnersChecked(node, again), *actions]


def _new_end(state: State, pod: Pod, booking: Reservation | None) -> Iterator[ShowEnd]:
    shown = state.notices.shown_end(pod)
    if booking is None and shown >= FOREVER:
        return
    end = end_to_show(state, pod, booking)
    slack = 0 if booking and end == booking.status.end else _DRIFT
    if not shown <= end <= shown + slack:
        yield ShowEnd(pod, end)


def _warning_time(booking: Reservation) -> int:
    """A short booking's owners are warned halfway."""
    status = booking.status
    return status.end - min(_NOTICE, (status.end - status.starts_at + 1) // 2)


def _warnings(state: State, pod: Pod, booking: Reservation, now: int) -> Iterator[PostEventOnce]:
    end = format_time(booking.status.end)
    if message := cut_short(state, pod, booking):
        yield PostEventOnce(pod, "EndsWithBooking", message, occasion=end)
    if now >= _warning_time(booking):
        own_end = end_to_show(state, pod, booking)
        fate = "From then on the pod may be evicted. Save its work, or extend the booking."
        if own_end > booking.status.end:
            fate = f"The pod has room to run on until {format_time(own_end)}."
        yield PostEventOnce(pod, "BookingEnding", f"Reservation {booking.key} ends at {end}. {fate}", occasion=end)


def _tell_asker(state: State, uid: str, now: int) -> Iterator[Action]:
    yield AskerChecked(uid)
    pod = state.pods.get(uid)
    if pod is None or (pod.node and pod.started + _EVENT_LIFE < min(state.started, now)):
        return
    if message := misdirected(state, pod):
        event = PostEventOnce(pod, "NotAnOwner", message, occasion=message)
        if state.notices.is_news(event):
            yield event
