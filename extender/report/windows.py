"""Each maintenance window's nodes, their turns, and the pods and bookings that it will hit."""

from msgspec import Struct

from extender.model.maintenance import Turn, TurnState, Window, WindowPhase
from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase
from extender.model.resources import CPU, MEMORY, is_accelerator
from extender.model.selectors import Selector
from extender.model.times import FOREVER
from extender.placement.maintenance.occupants import why_it_blocks
from extender.placement.queries.maintenance import nodes_in
from extender.report.calendar import Booking, describe_booking
from extender.report.drain import impacts_of
from extender.report.lanes import pod_end
from extender.report.words import amount_in_words
from extender.state.cluster import State


class PodHit(Struct, gc=False):
    name: str
    size: str
    end: int | None
    blocks: bool
    """Whether a drain cannot evict it, and must wait for it."""


class NodeTurn(Struct, gc=False):
    node: str
    state: TurnState
    since: int | None
    message: str
    pods: list[PodHit]
    """Those that will not have ended when the window starts, daemons aside."""


class WindowReport(Struct):
    name: str
    phase: WindowPhase | None
    message: str
    start: int
    end: int | None
    rolling: bool
    nodes: list[NodeTurn]
    """In the order of their turns."""
    bookings: list[Booking]


class Windows(Struct):
    now: int
    windows: list[WindowReport]


def list_windows(state: State, selector: Selector, now: int) -> Windows:
    """Those that are not over, by start. With a selector, those that touch one of its nodes."""
    windows = sorted(state.windows.live.values(), key=lambda window: (window.start, window.name))
    selected = state.nodes.matching(selector)
    shown = [each for each in windows if not selector or (nodes_in(state, each) & selected).any()]
    return Windows(now, [_report(state, window, now) for window in shown if not _is_over(window, now)])


def _is_over(window: Window, now: int) -> bool:
    has_ended = window.end <= now or window.progress.phase is WindowPhase.COMPLETED
    return has_ended and not any(turn.is_under_way for turn in window.progress.turns)


def _report(state: State, window: Window, now: int) -> WindowReport:
    turns = {turn.node: turn for turn in window.progress.turns}
    for name in sorted(state.nodes.named(nodes_in(state, window))):
        turns.setdefault(name, Turn(name))
    coming = {name for name, turn in turns.items() if turn.state is not TurnState.FINISHED and not window.error}
    return WindowReport(
        name=window.name,
        phase=window.progress.phase,
        message=window.error or window.progress.message,
        start=window.start,
        end=window.end if window.end < FOREVER else None,
        rolling=window.drain is not None,
        nodes=[
            NodeTurn(name, turn.state, turn.since, turn.message, _pods(state, window, turn, now) * (name in coming))
            for name, turn in turns.items()
        ],
        bookings=_bookings(state, window, coming, now),
    )


def _pods(state: State, window: Window, turn: Turn, now: int) -> list[PodHit]:
    if (row := state.nodes.rows.get(turn.node)) is None:
        return []
    profile, found = state.profiles.at(now)[row], []
    for pod in state.node_pods.on(row):
        end, _ = pod_end(state, pod, profile, now)
        if not pod.is_daemon and (end is None or end > window.start):
            blocks = bool(window.drain and why_it_blocks(pod, max(now, window.start), turn.since))
            found.append(PodHit(pod.path, _size_of(pod), end, blocks or pod.path in turn.blocked_by))
    return sorted(found, key=lambda each: each.name)


def _size_of(pod: Pod) -> str:
    shown = [(name, amount) for name, amount in pod.requests if is_accelerator(name)]
    shown = shown or [(name, amount) for name, amount in pod.requests if name in (CPU, MEMORY)]
    return ", ".join(amount_in_words(name, amount) for name, amount in shown)


def _bookings(state: State, window: Window, nodes: set[str], now: int) -> list[Booking]:
    """Those that cross it and, as `berth drain --dry-run` tells, the later ones that a turn's cordon will trouble."""
    on_its_nodes = {each.key: each for name in nodes for each in state.reservations.on_node(name)}
    booked = [
        each
        for each in on_its_nodes.values()
        if each.kind is Kind.BOOKING and each.status.phase is not Phase.EXPIRED
        if max(window.start, now) < each.status.end
    ]
    found = {each.key: describe_booking(each) for each in booked if each.status.starts_at < window.end}
    if window.drain and len(found) < len(booked):
        for impact in impacts_of(state, window, now):
            if impact.booking.key not in found:
                found[impact.booking.key] = later = describe_booking(impact.booking)
                later.message = f"{impact.fate.capitalize()}. {impact.detail}"
    return sorted(found.values(), key=lambda each: (each.start or 0, each.name))
