"""What a pod on a node is told of its end, and of the booking that it asks for."""

from msgspec.structs import replace

from extender.model.errors import quoted
from extender.model.pod import Pod
from extender.model.records import Job
from extender.model.reservation import Phase, Reservation
from extender.model.selectors import format_selector, matches
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.queries.ownership import home_of
from extender.state.cluster import State
from extender.state.pod_ends import owners_end, run_time, stated_duration


def booking_of(state: State, pod: Pod, now: int) -> Reservation | None:
    """The one that it runs in."""
    row = state.node_pods.row_of(pod.uid)
    if row is None or state.nodes.names[row] not in state.reservations.on or pod.ignores_reservations:
        return None
    return state.profiles.at(now)[row].charged_to.get(pod.uid)


def end_to_show(state: State, pod: Pod, booking: Reservation | None) -> int:
    """When it becomes overdue or, if that is sooner, when Kubernetes will have stopped it for its deadline."""
    jobs = state.all(Job)
    own_end = after(pod.started, run_time(pod, jobs))
    unstated = replace(pod, annotations=replace(pod.annotations, duration=None))
    stopped = after(pod.started, run_time(unstated, jobs))
    return min(owners_end(pod, own_end, booking) if booking else own_end, stopped)


def end_at_binding(state: State, uid: str, now: int) -> int:
    """Of an assumed pod, if it is bound now."""
    for pod, _ in state.node_pods.find([uid]):
        return end_to_show(state, replace(pod, started=now), booking_of(state, pod, now))
    return FOREVER


def cut_short(state: State, pod: Pod, booking: Reservation | None) -> str:
    """The warning for an owner that ends with its booking, although it states a longer duration."""
    duration = stated_duration(pod, state.all(Job))
    if booking is None or pod.annotations.runs_on or not booking.status.end < after(pod.started, duration) < FOREVER:
        return ""
    return (
        f"It states {format_duration(duration)}, but ends with Reservation {booking.key} at "
        f"{format_time(booking.status.end)}, and may be evicted from then on. "
        "Extend the booking, or save its work by then."
    )


def misdirected(state: State, pod: Pod) -> str:
    """Why its `berth.dev/booking` makes it no owner. What is not shared with it reads as what does not exist."""
    asked, home = pod.annotations.booking, home_of(pod)
    if not asked:
        return ""
    named = [each for each in state.reservations.bookings_in.get(home, {}).values() if each.is_named(asked)]
    visible = [each for each in named if pod.namespace == home or pod.namespace in each.guests]
    current = [
        each
        for each in visible
        if each.status.phase is not Phase.EXPIRED or (pod.node and pod.started < each.status.end)
    ]
    if any(matches(each.owners, pod.labels) for each in current):
        return ""
    if current:
        fault = f"whose owners are the pods labelled {quoted(format_selector(current[0].owners))}, and it is not one"
    elif visible:
        fault = "which has ended"
    elif pod.namespace == home:
        fault = "but there is no such booking"
    else:
        fault = f"but no such booking is shared with namespace {pod.namespace}"
    return f"Its berth.dev/booking names {asked}, {fault}. It is treated as a pod with no booking."
