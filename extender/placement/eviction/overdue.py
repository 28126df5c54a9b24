"""Telling a pod that it has become overdue."""

from collections.abc import Iterator

from extender.model.actions import Action, PostEventOnce, RequeueAt
from extender.model.events import EndChecked
from extender.model.pod import Pod
from extender.model.times import FOREVER, after, format_time
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, Step


def announce_overdue(state: State, now: int) -> Iterator[Action]:
    """It changes no decision, so the simulator leaves it out."""
    while True:
        time, uid = state.deadlines.first()
        if now < time:
            yield RequeueAt(time)
            return
        pod = state.pods.get(uid)
        if pod is None or not pod.node:
            yield EndChecked(uid, FOREVER)
            continue
        profile = state.profiles.at(now)[state.nodes.rows[pod.node]]
        pod_end, charged = profile.pod_ends.get(uid, STAYS), profile.charged_to.get(uid)
        yield EndChecked(uid, pod_end.time if pod_end.step is Step.ENDS else FOREVER)
        if pod_end.step is Step.OVERDUE:
            ended = (
                f"Reservation {charged.name} ended at {format_time(charged.status.end)}"
                if charged and not pod.annotations.runs_on
                else _own_end(state, pod)
            )
            yield PostEventOnce(
                pod, "Overdue", f"It is overdue: {ended}. It runs on, but may be evicted when its room is needed."
            )


def _own_end(state: State, pod: Pod) -> str:
    return f"its stated duration and grace period ended at {format_time(after(pod.started, state.run_time(pod)))}"
