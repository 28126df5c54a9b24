"""Which of kube-scheduler's candidates for preemption to approve."""

from collections.abc import Sequence
from typing import NamedTuple

from extender.model.events import Deleted
from extender.model.pod import Pod
from extender.placement.framework import Verdict, pod_context
from extender.placement.stack import CAPACITY_FILTERS, accepts, filter_ignoring_capacity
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
        if candidate.victims and _would_accept(state, pod, candidate, now):
            return candidate
    return None


def _would_accept(state: State, pod: Pod, candidate: Candidate, now: int) -> bool:
    """With the victims gone. Only siblings among them matter beyond their own node."""
    node = state.nodes.get(candidate.node)
    if node is None:
        return False
    victims = [victim for victim, _ in state.node_pods.find(candidate.victims)]
    if pod.sibling_group and any(victim.sibling_group == pod.sibling_group for victim in victims):
        fork = state.fork()
        for victim in victims:
            fork.apply(Deleted(Pod, victim.uid))
        return accepts(fork, pod, node.name, now, offered=True)
    only = state.nodes.mask([state.nodes.rows[node.name]])
    if not filter_ignoring_capacity(pod_context(state, pod, now, only), only).feasible.any():
        return False
    fork = state.fork_node(node, without=candidate.victims)
    context = pod_context(fork, pod, now, fork.nodes.present)
    return bool(Verdict(fork.nodes.present).after_filters(context, CAPACITY_FILTERS).feasible.any())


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
