"""What follows when a node, or what stands on it, changes."""

from collections.abc import Iterable

from extender.model.node import Node
from extender.model.pod import Pod
from extender.state.contents import Contents


def put_node(state: Contents, node: Node) -> None:
    if state.nodes.put(node):
        outdate(state, [node.name])


def put_on_node(state: Contents, pod: Pod, node: str) -> None:
    before = state.node_pods.row_of(pod.uid)
    state.node_pods.put(pod, node)
    state.devices.moved(pod, node)
    if before is not None and state.nodes.names[before] != node:
        state.devices.moved(pod, state.nodes.names[before])
    for row in {before, state.node_pods.row_of(pod.uid)}:
        _pods_changed_on(state, row)


def take_off_node(state: Contents, uid: str) -> None:
    for pod, row in state.node_pods.find([uid]):
        state.devices.moved(pod, state.nodes.names[row])
        state.node_pods.remove(uid)
        _pods_changed_on(state, row)


def _pods_changed_on(state: Contents, row: int | None) -> None:
    if row is not None:
        state.profiles.outdate(row)
        if _index_expired(state, row):
            state.bounds.outdate(row)
        if (name := state.nodes.names[row]) in state.reservations.on:
            state.notices.nodes.set(name, 0)


def _index_expired(state: Contents, row: int) -> bool:
    name = state.nodes.names[row]
    return name in state.reservations.expired_on and state.reservations.index_expired(name, state.node_pods.on(row))


def outdate(state: Contents, names: Iterable[str]) -> None:
    """The reservations on these nodes, or the nodes themselves, have changed."""
    for name in names:
        if (row := state.nodes.rows.get(name)) is not None:
            _index_expired(state, row)
            state.profiles.outdate(row)
            state.bounds.outdate(row)
            state.notices.nodes.set(name, 0)
