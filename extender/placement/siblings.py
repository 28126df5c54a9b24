"""Counting a pod's siblings."""

import numpy as np

from extender.placement.framework import Ask
from extender.state.arrays import Ints
from extender.state.column import Column


def siblings_per_value(ask: Ask, column: Column[str]) -> Ints:
    """How many siblings run under each of the column's codes. Those on nodes without a value are not counted."""
    siblings, group = ask.state.residents.siblings, ask.pod.sibling_group
    counts = np.bincount(column.codes[siblings.rows(group)], siblings.counts(group), minlength=len(column.values))
    counts[0] = 0
    return counts.astype(np.int64)
