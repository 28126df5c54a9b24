"""The ranking keys for soft balance."""

from collections.abc import Iterator

import numpy as np

from extender.model.balance import Strictness
from extender.placement.filters.balance import census, rules_for
from extender.placement.framework import PodContext
from extender.state.arrays import Floats, Ints, Rows


def soft_balance(context: PodContext, rows: Rows) -> Iterator[Floats]:
    """Two ranking keys: the sum of the soft scores, then the number of siblings."""
    rules = rules_for(context, Strictness.SOFT)
    if not rules:
        return
    score, siblings = np.zeros(len(rows)), np.zeros(len(rows))
    for rule in rules:
        column = context.nodes.domains(rule.label)
        counts, expected = census(context, rule, column)
        codes = column.codes[rows]
        score += np.where(codes == 0, 0, soft_scores(counts, expected)[codes])
        siblings += counts[codes]
    yield -score.round(9)
    yield siblings


def soft_scores(counts: Ints, expected: int) -> Floats:
    mean = -(-(int(counts.sum()) + 1) // max(expected, int(np.count_nonzero(counts)), 1))
    return np.maximum(0.0, (mean - counts) / mean)
