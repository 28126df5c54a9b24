"""Which of kube-scheduler's candidates for preemption to approve."""

from collections.abc import Sequence
from typing import NamedTuple

from extender.model.pod import Pod
from extender.placement.stack import accepts
from extender.state.cluster import State

_PATIENCE = 30
"""Seconds that victims get to show as terminating, and to go once their grace periods have ended."""


class Candidate(NamedTuple):
    node: str
    victims: tuple[str, ...]
    """UIDs."""
    broken_budgets: int = 0


def approve(state: State, pod: Pod, candidates: Sequence[Candidate], now: int) -> Candidate | None:
    """The one least harmful candidate on which filter would then accept the pod.

    A gang member never preempts: it might evict for a gang that then cannot start. The planner does that instead.
    """
    # kube-scheduler tries again before its first victims show as terminating, and would evict more elsewhere.
    if pod.gang or pod.is_interruptible or open_approval(state, pod, now):
        return None
    for candidate in sorted(candidates, key=lambda candidate: _harm(state, candidate)):
        with state.without(candidate.victims):
            if candidate.victims and accepts(state, pod, candidate.node, now, offered=True):
                return candidate
    return None


def open_approval(state: State, pod: Pod, now: int) -> Candidate | None:
    """The pod's last approval, while its victims or the room that they left are there, up to a time limit."""
    attempts = state.attempts.get(pod.uid)
    approval = attempts.approval if attempts else None
    if approval is None:
        return None
    victims = [state.pods[uid] for uid in approval.victims if uid in state.pods]
    limit = max((victim.deleted_by or approval.at for victim in victims), default=approval.at) + _PATIENCE
    # kube-scheduler may still be working from a snapshot in which victims that have gone are there.
    is_open = now < limit and (victims or accepts(state, pod, approval.node, now))
    return Candidate(approval.node, approval.victims) if is_open else None


def _harm(state: State, candidate: Candidate) -> tuple[int, int, int, int, str]:
    victims = [state.pods[uid] for uid in candidate.victims if uid in state.pods]
    gangs = {victim.gang.key for victim in victims if victim.gang}
    highest = max((victim.priority for victim in victims), default=0)
    return candidate.broken_budgets, len(gangs), highest, len(candidate.victims), candidate.node
