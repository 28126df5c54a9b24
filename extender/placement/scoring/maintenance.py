"""The ranking keys for maintenance."""

import numpy as np

from extender.model.maintenance import Mode
from extender.placement.filters.maintenance import run_end
from extender.placement.framework import PodContext
from extender.placement.queries.maintenance import outlook
from extender.state.arrays import Ints, Rows

_TURN_BITS = 20


def modes(context: PodContext, rows: Rows) -> Ints:
    """Each node's mode for this pod. Maintenance beyond the horizon, or after the pod has ended, counts as none."""
    ahead = outlook(context.state, context.now)
    matters = (ahead.start[rows] <= context.now + context.rules.maintenance_horizon) & (
        ahead.lead[rows] < run_end(context)
    )
    return np.where(ahead.draining[rows], Mode.DRAINING, matters * Mode.SCHEDULED)


def earliness(context: PodContext, rows: Rows) -> Ints:
    """Lowest for the latest start and, within one rolling drain, for the last in line."""
    ahead = outlook(context.state, context.now)
    return -np.where(modes(context, rows), ahead.start[rows] << _TURN_BITS | ahead.turn[rows], 0)
