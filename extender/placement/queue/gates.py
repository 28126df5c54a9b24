"""Letting a few pods through Berth's gate before they have a node.

kube-scheduler never sees a gated pod, so it preempts nobody for it, and no autoscaler adds a node. So one pod of each
kind goes ahead as a scout, and the next follows once that one has a node or a nomination. Holders go too.
"""

from collections.abc import Hashable, Iterator

from extender.model.actions import Action, Pause, Ungate
from extender.model.pod import Pod
from extender.placement.filters.static import refusal_everywhere
from extender.placement.framework import pod_context
from extender.placement.queries.waiting import Waiting, favoured, late_members
from extender.placement.queue.refusals import place_as_its_like
from extender.placement.stack import filter_as_kube_scheduler
from extender.state.cluster import State


def send_scouts(state: State, waiting: Waiting, now: int) -> Iterator[Action]:
    def is_idle(pod: Pod) -> bool:
        """kube-scheduler never clears the nomination of a pod that is still gated."""
        return pod.uid in state.unschedulable and pod.uid not in state.assumed and (pod.parked or not pod.nominated)

    yield from [Ungate(state.pods[uid]) for uid in state.strays]
    if not any(pod.parked for pod in state.unschedulable.values()):
        return
    yield from (Ungate(pod) for pod in (*favoured(state), *late_members(state)) if pod.parked and is_idle(pod))
    idle = [list(filter(is_idle, (each.workload.first for each in alike))) for alike in waiting.by_form.values()]
    scouted = {_kind(pods[0]) for pods in idle if not all(pod.parked for pod in pods)}
    for pod in (pods[0] for pods in idle if pods):
        if _kind(pod) not in scouted and is_idle(pod) and _may_be_helped(state, pod, now):
            scouted.add(_kind(pod))
            yield Ungate(pod)
        yield Pause()


def _kind(pod: Pod) -> Hashable:
    """What kube-scheduler and autoscalers see. Forms can be far finer."""
    return pod.namespace, pod.priority, pod.requests, pod.node_requirements, pod.rules, pod.volume_claims


def _may_be_helped(state: State, pod: Pod, now: int) -> bool:
    """Not if only Berth refuses it. kube-scheduler would then try it again at every event, to no end."""
    verdict = place_as_its_like(state, pod, None, now).verdict
    if not verdict.own_reasons() or any(reason.cause.yields_to_preemption for reason, _ in verdict.refusals):
        return True
    if refusal_everywhere(state, pod, now):
        return False
    # Berth's own reason may hide that the nodes are full too.
    return not filter_as_kube_scheduler(pod_context(state, pod, now)).feasible.any()
