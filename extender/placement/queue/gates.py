"""Letting a few pods through Berth's gate before they have a node.

kube-scheduler never sees a gated pod, so it preempts nobody for it, and no autoscaler adds a node. So one pod of each
form goes ahead as a scout, and the next follows once that one has a node or a nomination. Holders go too.
"""

from collections.abc import Iterator

from extender.model.actions import Action, Pause, Ungate
from extender.model.pod import Pod
from extender.placement.queries.waiting import Waiting, favoured, late_members
from extender.placement.queue.refusals import place_as_its_like
from extender.state.cluster import State


def send_scouts(state: State, waiting: Waiting, now: int) -> Iterator[Action]:
    def is_idle(pod: Pod) -> bool:
        return pod.uid in state.unschedulable and pod.uid not in state.assumed and not pod.nominated

    yield from (Ungate(pod) for pod in (*favoured(state), *late_members(state)) if pod.parked and is_idle(pod))
    for alike in list(waiting.by_form.values()):
        idle = filter(is_idle, (each.workload.first for each in alike))
        shortest = next(idle, None)
        if shortest and shortest.parked and all(pod.parked for pod in idle):
            yield Ungate(shortest) if _may_be_helped(state, shortest, now) else Pause()


def _may_be_helped(state: State, pod: Pod, now: int) -> bool:
    """Not if only Berth refuses it. kube-scheduler would then try it again at every event, to no end."""
    verdict = place_as_its_like(state, pod, None, now).verdict
    return not verdict.own_reasons() or any(reason.cause.yields_to_preemption for reason, _ in verdict.refusals)
