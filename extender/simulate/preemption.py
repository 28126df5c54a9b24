"""The candidates that kube-scheduler would bring to the preempt verb."""

from itertools import islice
from operator import attrgetter

import numpy as np

from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.placement.eviction.budgets import within_budgets
from extender.placement.eviction.preempt import Candidate
from extender.placement.eviction.victims import fewest, requests_of
from extender.placement.framework import pod_context
from extender.placement.stack import filter_as_kube_scheduler
from extender.state.cluster import State

_MOST_CANDIDATES = 100


def preemption_candidates(state: State, pod: Pod, now: int) -> list[Candidate]:
    """It preempts any pod of a lower priority where its own filters pass no node, but never for a slice's device."""
    if (
        pod.gang
        or pod.device_claims
        or not pod.preempts
        or pod.priority <= min(state.node_pods.priorities, default=pod.priority)
    ):
        return []
    verdict = filter_as_kube_scheduler(pod_context(state, pod, now))
    if verdict.feasible.any():
        return []
    full = [where for reason, where in verdict.refusals if reason.cause is Cause.FULL]
    if state.devices.inventory:
        asked = dict(pod.requests)
        sliced = state.nodes.column("only_sliced", attrgetter("only_sliced"))
        full = [
            where & sliced.where(pod.requests, lambda names: asked.keys().isdisjoint(names or ())) for where in full
        ]
    found = (_candidate(state, pod, row) for where in full for row in np.flatnonzero(where).tolist())
    return list(islice(filter(None, found), _MOST_CANDIDATES))


def _candidate(state: State, pod: Pod, row: int) -> Candidate | None:
    pods = [each for each in state.node_pods.on(row) if each.node]
    free = state.nodes.free_on(row)
    free.update(requests_of(each for each in pods if each.terminating))
    lacking = tuple((name, amount - free[name]) for name, amount in pod.requests if amount > free[name])
    lower = [each for each in pods if each.priority < pod.priority and not each.terminating]
    lower.sort(key=lambda each: (each.priority, -each.started))
    victims = [lower[index] for index in fewest(tuple(each.requests for each in lower), lacking)] if lacking else []
    if not victims:
        return None
    broken = len(victims) - len(within_budgets(state, victims))
    return Candidate(state.nodes.names[row], tuple(each.uid for each in victims), broken)
