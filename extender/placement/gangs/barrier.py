"""When the members that have reached bind may all be bound."""

from collections.abc import Mapping

from extender.model.reservation import StatusReason
from extender.state.assumed import AssumedPod
from extender.state.cluster import State


def barrier_outcome(state: State, key: str, arrived: Mapping[str, AssumedPod]) -> str | None:
    """None while they must wait. Then empty if they may be bound, and otherwise the reason why not."""
    plan, stored = state.reservations.live.get(key), state.reservations.stored.get(key)
    current = {uid: assumed.node for uid, assumed in arrived.items() if state.assumed.get(uid) is assumed}
    if plan is None or plan.status.reason != StatusReason.PLANNED or not arrived or len(current) < len(arrived):
        return "its gang has lost a member, or is being planned again"
    # The stored plan is what lets a restarted Berth finish or undo a gang that is partly bound.
    if stored is None or stored.status.assignments != plan.status.assignments:
        return None
    awaited = (
        {uid: plan.status.node_of.get(uid) for uid in current} if key in state.gangs.in_waves else plan.status.node_of
    )
    if any(current.get(uid) != node and not _is_bound(state, key, uid) for uid, node in awaited.items()):
        return None
    return "" if all(map(state.nodes.get, current.values())) else "a node of its gang's plan is gone"


def _is_bound(state: State, key: str, uid: str) -> bool:
    member = state.gangs.members.get(key, {}).get(uid)
    if member is None or member.terminating or member.rejected:
        return False
    return bool(member.node) or (uid in state.assumed and state.assumed[uid].bind_sent)
