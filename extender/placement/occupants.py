"""The pods that stand between a node and its maintenance."""

from typing import NamedTuple

from extender.model.pod import Pod
from extender.state.cluster import State


class Occupants(NamedTuple):
    """All but the node's daemons."""

    movable: list[Pod]
    jobs: list[Pod]
    """They get `jobWait` to finish."""
    blockers: list[Pod]
    leaving: list[Pod]

    @property
    def cost(self) -> tuple[bool, bool, int]:
        """The cheapest node has no blocker, then no job to wait for, then the fewest pods."""
        return bool(self.blockers), bool(self.jobs), len(self.movable) + len(self.jobs)


def occupants(state: State, node: str, since: int | None = None) -> Occupants:
    """`since` is when the node's turn began."""
    found = Occupants([], [], [], [])
    for pod in sorted(state.residents.on(state.nodes.rows[node]), key=lambda pod: pod.path):
        choice = state.choices.get(pod.uid)
        if pod.is_daemon or (choice and choice.steered):
            continue
        if pod.terminating or not pod.node:
            found.leaving.append(pod)
        elif why_it_blocks(pod, since):
            found.blockers.append(pod)
        else:
            (found.jobs if pod.is_batch else found.movable).append(pod)
    return found


def why_it_blocks(pod: Pod, since: int | None = None) -> str:
    if pod.controller is None:
        return "has no controller"
    if pod.undisruptable:
        return "is marked against disruption"
    if since is not None and pod.created > since and pod.reach.tolerates_cordon:
        return "tolerates the cordon and came back"
    return ""
