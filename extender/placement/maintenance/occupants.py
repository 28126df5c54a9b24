"""The pods that stand between a node and its maintenance."""

from typing import NamedTuple

from extender.model.pod import Pod
from extender.model.times import FOREVER, after, format_time
from extender.state.cluster import State


class Occupants(NamedTuple):
    """All but the node's daemons."""

    movable: list[Pod]
    jobs: list[Pod]
    """They get `jobWait` to finish."""
    blockers: list[Pod]
    leaving: list[Pod]

    def next_change(self, now: int) -> int:
        """When time alone makes a blocker of one of them, or ends a blocker's protection."""
        times = [pod.outstays_at for pod in self.leaving]
        times += [after(pod.started, pod.undisruptable_for) for pod in self.blockers]
        return min((time for time in times if time > now), default=FOREVER)

    @property
    def cost(self) -> tuple[bool, bool, int]:
        """The cheapest node has no blocker, then no job to wait for, then the fewest pods."""
        return bool(self.blockers), bool(self.jobs), len(self.movable) + len(self.jobs)


def occupants(state: State, node: str, now: int, since: int | None = None) -> Occupants:
    """`since` is when the node's turn began."""
    found = Occupants([], [], [], [])
    for pod in sorted(state.node_pods.on(state.nodes.rows[node]), key=lambda pod: pod.path):
        assumed = state.assumed.get(pod.uid)
        if pod.is_daemon or (assumed and assumed.steered):
            continue
        if why_it_blocks(pod, now, since):
            found.blockers.append(pod)
        elif pod.terminating or not pod.node:
            found.leaving.append(pod)
        else:
            (found.jobs if pod.is_batch else found.movable).append(pod)
    return found


def why_it_blocks(pod: Pod, now: int, since: int | None = None) -> str:
    if pod.deleted_by is not None and now >= pod.outstays_at:
        return f"is still terminating, although its grace period ended at {format_time(pod.deleted_by)}"
    if pod.terminating or not pod.node:
        return ""
    if pod.controller is None:
        return "has no controller"
    if pod.undisruptable_for and now < (until := after(pod.started, pod.undisruptable_for)):
        return "is marked against disruption" + (f" until {format_time(until)}" if until < FOREVER else "")
    if since is not None and pod.created > since and pod.node_requirements.tolerates_cordon:
        return "tolerates the cordon and came back"
    return ""
