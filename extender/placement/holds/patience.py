"""How long a hold with no known start may keep others out."""

import math

from extender.model.actions import RequeueAt
from extender.model.events import Progressed
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload
from extender.placement.steps import Steps
from extender.state.cluster import State


def is_patient(state: State, workload: Workload, shortfall: float, now: int) -> Steps[bool]:
    """A hold whose shortfall has not shrunk for `patience` lapses for as long again."""
    patience, attempts = rules_of(state).holds.patience, state.attempts.get(workload.first.uid)
    least, since = attempts.progress if attempts and attempts.progress else (math.inf, now)
    if now >= since + 2 * patience or (shortfall < least and now < since + patience):
        since = now
        yield Progressed(workload.first, shortfall, now)
    holding = now < since + patience
    yield RequeueAt(since + (patience if holding else 2 * patience))
    return holding
