"""Nodes against time, as data for the terminal and the page."""

from msgspec import Struct

from extender.model.maintenance import Window
from extender.model.pod import Pod
from extender.model.reservation import Phase, Reservation
from extender.model.resources import CPU, format_resources, is_accelerator
from extender.model.selectors import Selector
from extender.model.times import FOREVER, after
from extender.placement.queries.maintenance import maintenance_schedule
from extender.placement.queries.order import pod_order
from extender.placement.stack import place
from extender.simulate.forecast import forecast
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, Step

_LONGEST_QUEUE = 500


class Bar(Struct):
    kind: str
    """pod, booking, hold, gang or maintenance."""
    name: str
    start: int
    end: int | None
    share: float
    """Of the node's resource."""
    note: str = ""


class Lane(Struct):
    node: str
    group: str
    capacity: str
    bars: list[Bar]


class Waiter(Struct, rename="camel"):
    pod: str
    since: int
    reasons: list[str]
    expected_start: int | None = None


class Chart(Struct):
    now: int
    resource: str
    nodes: list[Lane]
    waiting: list[Waiter]
    unlisted: int
    """Waiting pods beyond those in `waiting`."""


def draw_up(state: State, selector: Selector, resource: str | None, group_by: str, now: int) -> Chart:
    nodes = state.nodes
    selected = nodes.matching(selector)
    present = (name for name, place in nodes.resources.items() if nodes.allocatable[place][selected].any())
    resource = resource or next(filter(is_accelerator, present), CPU)
    capacities = nodes.allocatable[nodes.resources.get(resource, 0)]
    lanes = []
    for name in sorted(nodes.named(selected & (capacities > 0))):
        row, node = nodes.rows[name], nodes.get(name)
        capacity = int(capacities[row])
        pods = [
            _pod(state, pod, row, dict(pod.requests).get(resource, 0) / capacity, now)
            for pod in state.node_pods.on(row)
        ]
        reservations = [
            _reservation(state, state.reservations.live[key], name, resource, capacity)
            for key in state.reservations.on.get(name, ())
        ]
        bars = sorted((bar for bar in pods if bar.share), key=lambda bar: -(bar.end or FOREVER))
        bars += [bar for bar in reservations if bar and bar.share] + _maintenance(state, row, now)
        lanes.append(
            Lane(
                name,
                node.labels.get(group_by, "") if node else "",
                format_resources(((resource, capacity),))[resource],
                bars,
            )
        )
    queue = sorted(state.unschedulable.values(), key=pod_order)
    waiting = {pod.uid: _waiter(state, pod, now) for pod in queue[:_LONGEST_QUEUE]}
    for uid, pod in forecast(state, waiting, now).starts.items():
        waiting[uid].expected_start = pod.started
    return Chart(now, resource, lanes, list(waiting.values()), len(queue) - len(waiting))


def _pod(state: State, pod: Pod, row: int, share: float, now: int) -> Bar:
    pod_end = state.profiles.at(now)[row].pod_ends.get(pod.uid, STAYS)
    step, end = pod_end.step, pod_end.time
    if step is Step.INTERRUPTIBLE:
        end = max(after(pod.started, state.run_time(pod)), now)
    note = {
        Step.OVERDUE: "overdue",
        Step.INTERRUPTIBLE: "interruptible",
        Step.LEAVES: "terminating",
        Step.CLEARING: "terminating",
    }.get(step, "")
    return Bar("pod", pod.path, pod.started, _finite(end), round(share, 4), note)


def _reservation(state: State, reservation: Reservation, node: str, resource: str, capacity: int) -> Bar | None:
    status, assignments = reservation.status, state.reservations.on[node][reservation.key]
    if status.phase is Phase.EXPIRED:
        return None
    share = 1 if reservation.takes_whole_node(assignments) else reservation.room_of(assignments)[resource] / capacity
    note = status.risk.message if status.risk else "its start is unknown" if status.start is None else ""
    return Bar(
        reservation.kind.value,
        reservation.key,
        status.start or reservation.created,
        _finite(status.end),
        round(share, 4),
        note,
    )


def _maintenance(state: State, row: int, now: int) -> list[Bar]:
    schedule = maintenance_schedule(state, now)
    windows: list[Window] = [
        w
        for w, blackout in zip(schedule.windows, schedule.blackouts[-len(schedule.windows) :], strict=False)
        if blackout.where[row]
    ]
    bars = [Bar("maintenance", window.name, window.start, _finite(window.end), 1) for window in windows]
    if state.nodes.cordoned[row] or (schedule.draining[row] and not bars):
        bars.append(Bar("maintenance", "cordoned" if state.nodes.cordoned[row] else "draining", now, None, 1))
    elif schedule.start[row] < schedule.window_start[row]:
        start = int(schedule.start[row])
        bars.append(
            Bar("maintenance", "signalled", max(start, now), None, 0.2, "" if start else "its start is unknown")
        )
    return bars


def _waiter(state: State, pod: Pod, now: int) -> Waiter:
    counts = place(state, pod, None, now).verdict.counts()
    return Waiter(pod.path, pod.created, [f"{count} {reason.text}" for reason, count in counts])


def _finite(time: int) -> int | None:
    return time if time < FOREVER else None
