"""The ranking keys for maintenance."""

import numpy as np

from extender.model.maintenance import Mode
from extender.placement.filters.maintenance import run_end
from extender.placement.framework import Ask
from extender.placement.queries.maintenance import outlook
from extender.state.arrays import Ints, Rows

_TURN_BITS = 20


def modes(ask: Ask, rows: Rows) -> Ints:
    """Each node's mode for this pod. Maintenance beyond the horizon, or after the pod has ended, counts as none."""
    ahead = outlook(ask.state, ask.now)
    matters = (ahead.start[rows] <= ask.now + ask.rules.maintenance_horizon) & (ahead.lead[rows] < run_end(ask))
    return np.where(ahead.draining[rows], Mode.DRAINING, matters * Mode.SCHEDULED)


def earliness(ask: Ask, rows: Rows) -> Ints:
    """Lowest for the latest start and, within one rolling drain, for the last in line."""
    ahead = outlook(ask.state, ask.now)
    return -np.where(modes(ask, rows), ahead.start[rows] << _TURN_BITS | ahead.turn[rows], 0)
