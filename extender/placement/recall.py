"""Knowing when a search for a party need not be repeated."""

from collections.abc import Hashable

from extender.placement.queries.maintenance import outlook
from extender.placement.queries.workload import Party
from extender.state.cluster import State


def circumstances(state: State, party: Party, now: int) -> Hashable:
    """While they stay equal, time alone gives the party no room and no earlier start.

    Maintenance and dropped nodes depend on the time itself, so with either they equal nothing else.
    """
    troubled = state.setbacks.keys() & party.uids
    if not outlook(state, now).is_clear or any(state.setbacks[uid].drops for uid in troubled):
        return object()
    is_reported = any(state.setbacks[uid].reported for uid in troubled)
    return state.loads.at(now).version, state.nodes.version, state.records_version, state.claims.awaited, is_reported
