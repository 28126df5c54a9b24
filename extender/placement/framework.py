"""What a filter is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from extender.model.pod import Pod
from extender.model.policy import Rules
from extender.model.reasons import Reason
from extender.model.reservation import Reservation
from extender.placement.queries.ownership import own_room
from extender.placement.queries.policy import rules_of
from extender.state.arrays import Ints, Mask
from extender.state.cluster import State
from extender.state.nodes import Nodes


class PodContext(NamedTuple):
    """Where may this pod go now?"""

    state: State
    nodes: Nodes
    pod: Pod
    rules: Rules
    now: int
    offered: Mask
    """The nodes that have just passed kube-scheduler's own filters."""
    resource_rows: Ints
    """Where the pod's resources are in the node table."""
    amounts: Ints
    """The pod's requests, as a column."""
    own_reservations: list[tuple[Reservation, Mask]]
    """The pod's reservations, each with the nodes on which it has room for the pod."""
    wants_reasons: bool = True
    """Whether the reasons will be read. If not, a filter may lump them."""
    limits_from: int = 0
    """A hold's search judges the team's limits for a start at this time, if it is later than now."""


def pod_context(state: State, pod: Pod, now: int, offered: Mask | None = None) -> PodContext:
    nodes, pod = state.nodes, state.daemons.vetted(pod)
    offered = nodes.mask([]) if offered is None else offered
    rules, own = rules_of(state, pod.annotations.policy), own_room(state, pod, now)
    return PodContext(state, nodes, pod, rules, now, offered, *nodes.vector(pod.requests), own)


class Refusal(NamedTuple):
    reason: Reason
    where: Mask


Filter = Callable[[PodContext, Mask], Iterable[Refusal]]
"""The mask has the nodes that no earlier filter has refused. A costly filter looks at no others."""


@dataclass(slots=True, frozen=True)
class Verdict:
    """Each node under the first refusal that met it, and the nodes that remain."""

    feasible: Mask
    refusals: tuple[Refusal, ...] = ()

    def after(self, refusals: Iterable[Refusal]) -> "Verdict":
        verdict = self
        for reason, where in refusals:
            met = where & verdict.feasible
            if np.count_nonzero(met):
                verdict = Verdict(verdict.feasible ^ met, (*verdict.refusals, Refusal(reason, met)))
        return verdict

    def after_filters(self, context: PodContext, filters: Iterable[Filter]) -> "Verdict":
        verdict = self
        for refuse in filters:
            verdict = verdict.after(refuse(context, verdict.feasible))
        return verdict

    def own_reasons(self) -> frozenset[Reason]:
        """The reasons that kube-scheduler could not have given."""
        return frozenset(reason for reason, _ in self.refusals if not reason.cause.is_built_in)

    def counts(self) -> list[tuple[Reason, int]]:
        return [(reason, int(np.count_nonzero(where))) for reason, where in self.refusals]
