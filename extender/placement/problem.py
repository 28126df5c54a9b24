"""A party as a mapping problem, and its mapping as a claim."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from extender.model.claim import Claim, Grant, Kind, Share, Slot
from extender.model.reasons import Cause
from extender.placement.ask import ask_for
from extender.placement.fitting import demand_of, rows_of
from extender.placement.mapping import Chunks, Effort, Mapping, find_mapping
from extender.placement.party import Party
from extender.placement.stack import judge_apart_from_room
from extender.state.arrays import Ints, Scores
from extender.state.cluster import State

Keys = Callable[[int], list[Scores]]
"""For a set of chunks, by its index: keys over all nodes, the weightiest last."""


class Problem:
    def __init__(self, state: State, party: Party, now: int) -> None:
        self._nodes, self._party = state.nodes, party
        verdict = judge_apart_from_room(ask_for(state, party.lead, now))
        self.chunks = [Chunks(1, demand_of(state.nodes, party.lead.requests), np.flatnonzero(verdict.feasible))]
        self.rows = rows_of(state.nodes, self.chunks)
        self.lacks_only_room = len(self.rows) > 0 or any(why.cause is Cause.TOO_SMALL for why, _ in verdict.refusals)

    def solve(self, room: Ints, keys: Keys, effort: Effort | None = None) -> Mapping:
        ordered = [
            chunks.on(chunks.nodes[np.lexsort([key[chunks.nodes] for key in keys(index)])])
            for index, chunks in enumerate(self.chunks)
        ]
        return find_mapping(room, ordered, None, effort)

    def claim(self, kind: Kind, mapping: Mapping, grant: Grant) -> Claim:
        pod = self._party.lead
        shares = (Share(0, self._nodes.names[mapping.nodes[0][0]], 1, (pod.uid,)),)
        name, slots = self._party.claim_name(kind), (Slot(requests=pod.requests),)
        return Claim(name=name, namespace=pod.namespace, kind=kind, slots=slots, grant=replace(grant, shares=shares))
