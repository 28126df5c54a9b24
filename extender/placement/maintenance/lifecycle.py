"""The life of a maintenance window, and the turns of its rolling drain."""

from collections.abc import Iterator

from msgspec.structs import replace

from extender.model.actions import Action, Evict, EvictionCause, Pause, RequeueAt, WriteWindowStatus
from extender.model.maintenance import Drain, Progress, Turn, TurnState, Window, WindowPhase
from extender.model.names import CORDON_MARK, TURN_MARK
from extender.model.node import Node
from extender.model.resources import is_accelerator
from extender.model.times import format_time
from extender.placement.eviction.budgets import next_try_in_a_drain, why_budgets_keep
from extender.placement.maintenance.occupants import occupants, why_it_blocks
from extender.placement.queries.caches import on_nodes, on_windows
from extender.placement.queries.maintenance import end_of_era, era_of, nodes_in
from extender.placement.routines import Agenda
from extender.placement.steps import Steps, T, map_in_steps, sort_in_steps, unless_outdated
from extender.state.cluster import State

_LISTED = 5
_NODES_AT_ONCE = 25
_WINDOWS = Agenda(on_nodes, on_windows)


def advance_windows(state: State, now: int) -> Iterator[Action]:
    yield from _WINDOWS.run(
        state,
        now,
        keys=lambda: sorted(state.windows.live, key=lambda key: (state.windows.live[key].created, key)),
        work=lambda key: _advance(state, key, now),
        may_rest=lambda key: not _watches_pods(state, key),
        inputs=era_of(state, now),
    )
    yield RequeueAt(end_of_era(state, now))


def _watches_pods(state: State, key: str) -> bool:
    """Only a turn that is under way, or a node that is cordoned for it, depends on what runs there."""
    window = state.windows.live.get(key)
    if window is None:
        return False
    draining = [turn for turn in window.progress.turns if turn.state in (TurnState.DRAINING, TurnState.DRAINED)]
    rows = state.nodes.find(turn.node for turn in draining)
    return any(turn.is_under_way for turn in draining) or bool(state.nodes.cordoned[rows].any())


def _advance(state: State, key: str, now: int) -> Iterator[Action]:
    if window := state.windows.live.get(key):
        progress = yield from _while_unchanged(state, window, _progress_of(state, window, now))
        if progress and progress != window.progress:
            yield WriteWindowStatus(key, progress)
        yield Pause()
    if window := state.windows.live.get(key):
        yield from _while_unchanged(state, window, _evictions(state, window, now))


def _while_unchanged(state: State, window: Window, work: Steps[T]) -> Steps[T | None]:
    return unless_outdated(state, work, lambda: state.windows.live.get(window.key) == window)


def _progress_of(state: State, window: Window, now: int) -> Steps[Progress]:
    names = state.nodes.named(nodes_in(state, window))
    if window.error:
        old = window.progress.turns
        followed = yield from _follow(state, window, [turn for turn in old if turn.is_under_way], now)
        turns = [*followed, *(turn for turn in old if not turn.is_under_way)]
        return replace(window.progress, turns=tuple(turns), message=window.error, generation=window.generation)
    if window.drain:
        turns = yield from _rolled(state, window, window.drain, names, now)
    else:
        turns = yield from map_in_steps(
            lambda name: Turn(name, _state_without_drain(state, window, name, now)), sorted(names), _NODES_AT_ONCE
        )
    finished = sum(turn.state is TurnState.FINISHED for turn in turns)
    is_over = (now >= window.end or 0 < finished == len(turns)) and not any(turn.is_under_way for turn in turns)
    started = WindowPhase.COMPLETED if is_over else WindowPhase.IN_PROGRESS
    phase = WindowPhase.SCHEDULED if now < window.start else started
    message = f"{finished} of {len(turns)} nodes finished" if turns else "spec.nodeSelector matches no node"
    if window.drain and window.drain.paused and not is_over:
        message += ", paused"
    return Progress(phase=phase, turns=tuple(turns), message=message, generation=window.generation)


def _state_without_drain(state: State, window: Window, name: str, now: int) -> TurnState:
    if now >= window.end:
        return TurnState.FINISHED
    if now < window.start - window.lead_time:
        return TurnState.WAITING
    is_drained = state.nodes.cordoned[state.nodes.rows[name]] and not any(occupants(state, name, now))
    return TurnState.DRAINED if is_drained else TurnState.DRAINING


def _rolled(state: State, window: Window, drain: Drain, names: list[str], now: int) -> Steps[list[Turn]]:
    old = window.progress
    if old.phase is WindowPhase.COMPLETED and all(turn.state is TurnState.FINISHED for turn in old.turns):
        return list(old.turns)
    # The line is drawn up when the window is made and again when it starts. Later arrivals join its end.
    starting = old.phase is WindowPhase.SCHEDULED and now >= window.start
    selected = set(names)
    staying = [
        turn
        for turn in old.turns
        if turn.state is TurnState.FINISHED
        or (turn.is_under_way and (turn.node in selected or not state.nodes.get(turn.node)))
        or (turn.node in selected and not starting)
    ]
    turns = yield from _follow(state, window, staying, now)
    turns += map(Turn, (yield from in_turn_order(state, selected - {turn.node for turn in turns}, now)))
    if window.start <= now < window.end and not drain.paused:
        yield Pause()
        _begin_turns(state, replace(window, progress=Progress(turns=tuple(turns))), turns, now)
    return turns


def in_turn_order(state: State, names: set[str], now: int) -> Steps[list[str]]:
    """A node that someone else has cordoned goes last, since its turn lasts until they uncordon it."""
    nodes = state.nodes
    return sort_in_steps(
        list(names),
        lambda name: (bool(nodes.cordoned[nodes.rows[name]]), occupants(state, name, now).cost, name),
        _NODES_AT_ONCE,
    )


def _begin_turns(state: State, window: Window, turns: list[Turn], now: int) -> None:
    """A turn begins only if every running drain that selects the node can spare another."""
    nodes = state.nodes
    windows = [each for each in (state.windows.live | {window.key: window}).values() if each.drain]
    marked = nodes.annotated(CORDON_MARK)
    busy = nodes.find(turn.node for each in windows for turn in each.progress.turns if turn.is_under_way)
    out = nodes.mask(busy) | (marked & nodes.cordoned)
    pools = [
        (nodes_in(state, each), each.drain.allowance(len(each.progress.turns)))
        for each in windows
        if each.drain and each.start <= now and each.progress.phase is not WindowPhase.COMPLETED
    ]
    full = [pool for pool, allowed in pools if (pool & out).sum() >= allowed]
    ready = nodes_in(state, window) & ~out
    for index, turn in enumerate(turns):
        node = nodes.get(turn.node) if turn.state is TurnState.WAITING else None
        row = nodes.rows.get(turn.node, 0)
        if node and ready[row] and not any(pool[row] for pool in full) and TURN_MARK not in node.annotations:
            had = tuple((name, amount) for name, amount in node.allocatable if is_accelerator(name))
            turns[index] = Turn(turn.node, TurnState.DRAINING, since=now, boot_id=_boot_id(node), accelerators=had)
            out[row] = True
            full = [pool for pool, allowed in pools if (pool & out).sum() >= allowed]


def _follow(state: State, window: Window, turns: list[Turn], now: int) -> Steps[list[Turn]]:
    return map_in_steps(lambda turn: _followed(state, window, turn, now), turns, _NODES_AT_ONCE)


def _followed(state: State, window: Window, turn: Turn, now: int) -> Turn:
    if not turn.is_under_way:
        return turn if turn.state is TurnState.FINISHED else Turn(turn.node)
    node = state.nodes.get(turn.node)
    if node is None or _is_finished(window, turn, node):
        return Turn(turn.node, TurnState.FINISHED)
    if not _is_cordoned_for(window, node):
        return turn
    missing = _missing_since_reboot(turn, node)
    if turn.state is TurnState.DRAINED:
        return replace(turn, message=missing)
    left = occupants(state, turn.node, now, turn.since)
    held_back = [pod for pod in (*left.movable, *left.jobs) if pod.uid in state.evictions.refused]
    notes = [missing] if missing else []
    notes += [f"{pod.path} {why_it_blocks(pod, now, turn.since)}" for pod in left.blockers]
    notes += [f"{pod.path} {why_budgets_keep(state, pod) or 'cannot be evicted yet'}" for pod in held_back]
    if left.jobs and now < (deadline := _job_deadline(window, turn)):
        notes.insert(0, f"pods of Jobs and gangs may run until {format_time(deadline)}")
    return replace(
        turn,
        state=TurnState.DRAINING if any(left) else TurnState.DRAINED,
        blocked_by=tuple(pod.path for pod in left.blockers + held_back),
        message="; ".join(notes[:_LISTED]),
    )


def _is_finished(window: Window, turn: Turn, node: Node) -> bool:
    """Uncordoned, replaced by a new node of its name, or back from a reboot with all that it had."""
    uncordoned = not node.cordoned and (
        node.annotations.get(TURN_MARK) == window.name or turn.state is TurnState.DRAINED
    )
    rebooted = _boot_id(node) != turn.boot_id and not _missing_since_reboot(turn, node)
    return uncordoned or rebooted or node.created > (turn.since or 0)


def _missing_since_reboot(turn: Turn, node: Node) -> str:
    """A kubelet is Ready before its device plugins are, and whether or not the new driver works."""
    if _boot_id(node) == turn.boot_id:
        return ""
    if not node.ready:
        return "it has rebooted, but is not Ready"
    has = dict(node.allocatable)
    short = [f"{has.get(name, 0)} of its {had} {name}" for name, had in turn.accelerators if has.get(name, 0) < had]
    return f"it has rebooted, but has only {', '.join(short)}" if short else ""


def _boot_id(node: Node) -> str:
    return node.info.get("bootID", "")


def _is_cordoned_for(window: Window, node: Node) -> bool:
    return node.cordoned and node.annotations.get(TURN_MARK) == window.name


def _job_deadline(window: Window, turn: Turn) -> int:
    return (turn.since or 0) + (window.drain.job_wait if window.drain else 0)


def _evictions(state: State, window: Window, now: int) -> Steps[None]:
    """The API server keeps the budgets: it refuses an eviction that would break one."""
    if window.drain is None:
        return
    for turn in window.progress.turns:
        node = state.nodes.get(turn.node) if turn.state is TurnState.DRAINING else None
        if node is None or not _is_cordoned_for(window, node):
            continue
        left, deadline = occupants(state, turn.node, now, turn.since), _job_deadline(window, turn)
        yield RequeueAt(left.next_change(now))
        if window.drain.paused:
            continue
        if left.jobs and now < deadline:
            yield RequeueAt(deadline)
        for pod in left.movable + (left.jobs if now >= deadline else []):
            if now < (retry := next_try_in_a_drain(state, pod)):
                yield RequeueAt(retry)
            elif pod.uid not in state.evictions.asked:
                yield Evict(
                    pod,
                    f"Evicted for MaintenanceWindow {window.name}, since its node is being drained.",
                    EvictionCause.MAINTENANCE,
                )
        yield Pause()
