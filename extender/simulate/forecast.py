"""When waiting pods will start, if every pod keeps its stated duration and nothing new arrives."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec.structs import replace

from extender.model.events import Upserted
from extender.model.pod import Pod
from extender.model.times import FOREVER
from extender.simulate.clock import Clock
from extender.state.cluster import State

_FEWEST_PASSES = 50
_BUDGET = 300_000
"""Passes times the cost of one. It is counted and not timed, so that two forecasts of one state agree."""
_PASS, _NODE, _POD_OF_A_TEAM = 200, 4, 3
"""What a pass costs in itself and for each node and pod, where a waiting pod with no Teams costs 1."""


class Forecast(NamedTuple):
    starts: dict[str, Pod]
    """By UID: those of the pods that start, each as it would be once bound."""
    after: int | None
    """If the budget ran out: the others do not start before this. If None, Berth knows no start for them."""


def forecast(
    state: State,
    uids: Collection[str],
    now: int,
    on_start: Callable[[State, Pod], object] | None = None,
    passes: int = 0,
) -> Forecast:
    """`on_start` sees the cluster at the moment when one of the pods starts. `passes` replaces the budget."""
    state = state.fork()

    def run_time(pod: Pod) -> int:
        """A pod that is already overdue has no known end."""
        stated = state.run_time(pod)
        return stated if pod.started + stated > now else FOREVER

    started: dict[str, Pod] = {}

    def note(pod: Pod) -> None:
        if pod.uid in uids and pod.uid not in started:
            started[pod.uid] = pod
            if on_start:
                on_start(state, pod)

    clock = Clock(state, now, run_time)
    clock.on_start = note
    for pod in [state.pods[uid] for uid in uids if uid in state.pods]:
        if pod.unschedulable_since is None and not pod.node:
            state.apply(Upserted(replace(pod, unschedulable_since=now)))
    if state.tenants:
        clock.run_pass()  # it finds out which teams are ahead
    clock.retry()
    for _ in range(passes or _passes(state)):
        clock.run_pass()
        if len(started) == len(uids) or (time := clock.next_time()) >= FOREVER:
            return Forecast(started, None)
        clock.advance(time)
    return Forecast(started, clock.now)


def _passes(state: State) -> int:
    cost = _PASS + _NODE * len(state.nodes.rows) + len(state.unschedulable) * (_POD_OF_A_TEAM if state.tenants else 1)
    return max(_BUDGET // cost, _FEWEST_PASSES)
