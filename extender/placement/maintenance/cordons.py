"""The cordon, label and marks that a rolling drain puts on a node, and takes off again."""

from collections.abc import Iterator
from typing import NamedTuple

from extender.model.actions import Action, Cordon, Pause
from extender.model.maintenance import Turn, TurnState, Window
from extender.model.names import CORDON_MARK, DRAINED_LABEL, TURN_MARK
from extender.model.node import Node, NodeChange
from extender.placement.queries.caches import StateCache, on_windows
from extender.state.cluster import State


class _UnderWay(NamedTuple):
    """For each node whose turn is under way, its first such window and the turn."""

    planned: dict[str, tuple[str, Turn]]
    stored: dict[str, tuple[str, Turn]]


_UNDER_WAY: StateCache[None, _UnderWay] = StateCache(1, on_windows)


def reconcile_cordons(state: State) -> Iterator[Action]:
    nodes = state.nodes
    marked = nodes.named(nodes.annotated(TURN_MARK))
    for name in {*marked, *_under_way(state).planned}:
        if (node := nodes.get(name)) and (change := cordon_change(state, node)):
            yield Cordon(name, change)
        else:
            yield Pause()


def cordon_change(state: State, node: Node) -> NodeChange | None:
    """A node follows its window's status only once that is stored, so that a restart finds the two in step."""
    planned, stored = (turns.get(node.name) for turns in _under_way(state))
    mark = node.annotations.get(TURN_MARK)
    if mark is not None and not any(found and found[0] == mark for found in (planned, stored)):
        ours = CORDON_MARK in node.annotations
        return NodeChange({TURN_MARK: None, CORDON_MARK: None}, {DRAINED_LABEL: None}, False if ours else None)
    if not planned or not stored or planned[0] != stored[0]:
        return None
    window, turn = stored
    if mark is None and turn.state is TurnState.DRAINING and node.created <= (turn.since or 0):
        return NodeChange({TURN_MARK: window, CORDON_MARK: None if node.cordoned else window}, {}, True)
    if turn.state is TurnState.DRAINED and mark and node.cordoned and DRAINED_LABEL not in node.labels:
        return NodeChange({}, {DRAINED_LABEL: "drained"})
    return None


def _under_way(state: State) -> _UnderWay:
    def by_node(windows: dict[str, Window]) -> dict[str, tuple[str, Turn]]:
        turns = ((window.name, turn) for window in reversed(windows.values()) for turn in window.progress.turns)
        return {turn.node: (name, turn) for name, turn in turns if turn.is_under_way}

    windows = state.windows
    return _UNDER_WAY.get(state, None, lambda: _UnderWay(by_node(windows.live), by_node(windows.stored)))
