"""The record of which nodes were refused, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from extender.model.reasons import Reason
from extender.state.arrays import Mask


class Refusal(NamedTuple):
    reason: Reason
    where: Mask


@dataclass(slots=True, frozen=True)
class Verdict:
    """Each node under the first refusal that met it, and the nodes that remain."""

    feasible: Mask
    refusals: tuple[Refusal, ...] = ()

    def after(self, refusals: Iterable[Refusal]) -> "Verdict":
        verdict = self
        for reason, where in refusals:
            met = where & verdict.feasible
            if met.any():
                verdict = Verdict(verdict.feasible ^ met, (*verdict.refusals, Refusal(reason, met)))
        return verdict

    def own_reasons(self) -> frozenset[Reason]:
        """The reasons that kube-scheduler could not have given."""
        return frozenset(reason for reason, _ in self.refusals if not reason.cause.is_built_in)

    def counts(self) -> list[tuple[Reason, int]]:
        return [(reason, int(np.count_nonzero(where))) for reason, where in self.refusals]
