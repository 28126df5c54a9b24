"""Whether a namespace's ResourceQuotas let more pods be created."""

from typing import NamedTuple

from extender.model.pod import Pod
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
    charged = {"count/pods": 1, **dict(like.requests)}
    charged |= {f"requests.{name}": amount for name, amount in like.requests}
    charged |= {f"limits.{name}": amount for name, amount in like.limits}
    return sorted(
        Shortage(quota.name, name, quota.left[name] // amount)
        for quota in quotas.values()
        for name, amount in charged.items()
        if name in quota.left and quota.left[name] < amount * count
    )
