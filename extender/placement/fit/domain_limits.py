"""Hard balance and `distinct_property` for a gang's identical members, as a limit for each node."""

import numpy as np

from extender.model.balance import Strictness
from extender.placement.filters.balance import census, rules_for
from extender.placement.filters.constraints import distinctions, siblings_per_value
from extender.placement.fit.solver import Chunks
from extender.placement.framework import PodContext
from extender.state.arrays import Ints


def limit_per_domain(context: PodContext, chunks: Chunks, room: Ints) -> Chunks:
    """Each value of a label gets a limit, which goes to its best nodes."""
    rules, distinct = rules_for(context, Strictness.HARD), distinctions(context)
    if chunks.count == 1 or not context.pod.sibling_group or not (rules or distinct):
        return chunks
    seats = chunks.capacity(room)
    for _, constraint in distinct:
        column = context.nodes.attribute(constraint.key)
        seats = _ration(seats, column.codes[chunks.nodes], int(constraint.value) - siblings_per_value(context, column))
    for rule in rules:
        column = context.nodes.domains(rule.label)
        counts, expected = census(context, rule, column)
        codes = column.codes[chunks.nodes]
        level, extra = divmod(int(counts.sum()) + chunks.count, max(expected, 1))
        roomiest = np.argsort(-(np.bincount(codes, seats, len(counts)) + counts), kind="stable")
        per_value = level - counts
        per_value[roomiest[:extra]] += 1
        per_value[roomiest[expected:]] = 0
        seats = _ration(seats, codes, per_value)
    limit = np.zeros(room.shape[1], dtype=np.int64)
    limit[chunks.nodes] = seats
    return Chunks(chunks.count, chunks.demand, chunks.nodes, limit, chunks.wanted)


def _ration(seats: Ints, codes: Ints, per_value: Ints) -> Ints:
    order = np.argsort(codes, kind="stable")
    before = seats[order].cumsum() - seats[order]
    before -= before[codes[order].searchsorted(codes[order])]
    rationed = np.empty_like(seats)
    rationed[order] = np.minimum(seats[order], (per_value[codes[order]] - before).clip(0))
    return rationed
