"""Whether a namespace's ResourceQuotas let more pods be created."""

from collections import Counter
from typing import NamedTuple

from extender.model.pod import Pod
from extender.model.resources import CPU, DISK, MEMORY
from extender.state.cluster import State


class Shortage(NamedTuple):
    quota: str
    resource: str
    """As the quota names it."""
    admitted: int
    """How many more such pods it allows."""


def quota_shortage(state: State, like: Pod, count: int) -> Shortage | None:
    """The quota that allows the fewest, if any refuses some of `count` more pods like this one."""
    return min(quota_shortages(state, like, count), key=lambda each: each.admitted, default=None)


def quota_shortages(state: State, like: Pod, count: int) -> list[Shortage]:
    """In the order of their names."""
    quotas = state.records.quotas_in.get(like.namespace)
    if not quotas:
        return []
    return sorted(
        Shortage(quota.name, name, quota.left[name] // amount)
        for quota in quotas.values()
        for name, amount in _charged(like).items()
        if name in quota.left and quota.left[name] < amount * count
    )


def _charged(pod: Pod) -> dict[str, int]:
    """A quota enforces an extended resource only as `requests.NAME`. It refuses no pod for its claims."""
    requests = Counter(dict(pod.requests)) - Counter(dict(pod.devices.added))
    charged = {"count/pods": 1} | {name: amount for name, amount in requests.items() if "/" not in name}
    charged |= {f"requests.{name}": amount for name, amount in requests.items()}
    return charged | {f"limits.{name}": amount for name, amount in pod.limits if name in (CPU, MEMORY, DISK)}
