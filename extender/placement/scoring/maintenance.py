"""The ranking keys for maintenance."""

import numpy as np

from extender.model.maintenance import Mode
from extender.placement.filters.maintenance import run_end
from extender.placement.framework import PodContext
from extender.placement.queries.maintenance import maintenance_schedule
from extender.state.arrays import Ints, Rows

_TURN_BITS = 20


def modes(context: PodContext, rows: Rows) -> Ints:
    """Each node's mode for this pod. Maintenance beyond the horizon, or after the pod has ended, counts as none."""
    schedule = maintenance_schedule(context.state, context.now)
    matters = (schedule.start[rows] <= context.now + context.rules.maintenance_horizon) & (
        schedule.lead[rows] < run_end(context)
    )
    return np.where(schedule.draining[rows], Mode.DRAINING, matters * Mode.SCHEDULED)


def earliness(context: PodContext, rows: Rows) -> Ints:
    """Lowest for the latest start and, within one rolling drain, for the last in line."""
    schedule = maintenance_schedule(context.state, context.now)
    return -np.where(modes(context, rows), schedule.start[rows] << _TURN_BITS | schedule.turn[rows], 0)
