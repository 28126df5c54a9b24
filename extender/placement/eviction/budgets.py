"""What the disruption budgets, as last seen, let Berth evict."""

from collections import Counter
from collections.abc import Iterable, Iterator

from extender.model.actions import Action, RequeueAt
from extender.model.events import EvictionForgotten, EvictionRefused
from extender.model.pod import Pod
from extender.model.records import DisruptionBudget
from extender.model.selectors import matches
from extender.state.cluster import State

_RETRY = 10
"""Seconds before an eviction is tried again, unless a budget refused it and now allows it."""
_RETRY_IN_A_DRAIN = 30
"""Whatever the budgets say, since one that allows nothing may still let an unhealthy pod go."""
_RETRY_UNTRIED = 600
"""For a pod that its budgets would let go alone but not with others, while they stay as they are."""


def budgets_over(state: State, pod: Pod) -> list[DisruptionBudget]:
    return [
        budget
        for budget in state.all(DisruptionBudget).values()
        if budget.namespace == pod.namespace and budget.selector is not None and matches(budget.selector, pod.labels)
    ]


def within_budgets(state: State, pods: Iterable[Pod], spent: Counter[DisruptionBudget] | None = None) -> list[Pod]:
    """Those that may go if the earlier ones do. The Eviction API lets no pod go that is under two budgets."""
    spent = Counter() if spent is None else spent
    allowed = []
    for pod in pods:
        budgets = [] if pod.terminating else budgets_over(state, pod)
        if len(budgets) < 2 and all(spent[budget] < budget.allowed for budget in budgets):
            spent.update(budgets)
            allowed.append(pod)
    return allowed


def budgets_allow(state: State, pods: list[Pod], spent: Counter[DisruptionBudget] | None = None) -> bool:
    return len(within_budgets(state, pods, Counter(spent))) == len(pods)


def refuse_beyond_budgets(state: State, pods: list[Pod], now: int) -> list[Action]:
    """Those that may not go with the rest then count as endless, so that their reservation is planned again."""
    allowed = {pod.uid for pod in within_budgets(state, pods)}
    refusals = [
        EvictionRefused(pod.uid, now, tuple(budgets_over(state, pod))) for pod in pods if pod.uid not in allowed
    ]
    return [*refusals, RequeueAt(now)] if refusals else []


def why_budgets_keep(state: State, pod: Pod) -> str:
    """What follows the pod's name in a message. Empty if they let it go."""
    names = sorted(budget.key.partition("/")[2] for budget in budgets_over(state, pod))
    if len(names) > 1:
        return f"is under several PodDisruptionBudgets ({', '.join(names[:3])}), so Kubernetes never evicts it"
    return (
        "" if budgets_allow(state, [pod]) else f"cannot be evicted yet, since PodDisruptionBudget {names[0]} forbids it"
    )


def retry_refused_evictions(state: State, now: int) -> Iterator[Action]:
    """A pod whose eviction was refused becomes evictable again when its budgets allow."""
    for uid, refusal in list(state.evictions.refused.items()):
        pod = state.pods.get(uid)
        if pod and budgets_allow(state, [pod]):
            budgets = tuple(budgets_over(state, pod))
            retry = refusal.at + (_RETRY_UNTRIED if budgets == refusal.budgets else 1 if budgets else _RETRY)
            if now < retry:
                yield RequeueAt(retry)
            else:
                yield EvictionForgotten(uid)


def next_try_in_a_drain(state: State, pod: Pod) -> int:
    refusal = state.evictions.refused.get(pod.uid)
    return refusal.at + _RETRY_IN_A_DRAIN if refusal else 0
