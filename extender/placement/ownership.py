"""What a pod is to each claim: an owner, or a stranger that the claim does or does not keep out."""

from extender.model.claim import Claim, Kind
from extender.model.pod import Pod
from extender.state.arrays import Mask
from extender.state.cluster import State
from extender.state.loads import fits_in


def own_room(state: State, pod: Pod, now: int) -> list[tuple[Claim, Mask]]:
    """The pod's claims, each with the nodes on which it has room for the pod."""
    found = []
    for hold in state.claims.by_kind[Kind.HOLD].values():
        if names := [share.node for share in hold.grant.shares if pod.uid in share.pods]:
            found.append((hold, state.nodes.mask(state.nodes.find(names))))
    for booking in own_bookings(state, pod, now):
        loads = state.loads.at(now)
        rows = state.nodes.find({share.node for share in booking.grant.shares}).tolist()
        found.append((booking, state.nodes.mask([row for row in rows if fits_in(pod, loads[row].spare[booking.key])])))
    return found


def own_bookings(state: State, pod: Pod, now: int) -> list[Claim]:
    """Those that have room and have not ended, earliest first."""
    claims = state.claims
    if not claims.bookings_in.get(pod.namespace):
        return []
    selecting = claims.memo.get(
        (pod.namespace, pod.labels),
        lambda: sorted(
            (each for each in claims.bookings_in[pod.namespace].values() if each.grant.shares and each.selects(pod)),
            key=lambda each: (each.grant.start, each.key),
        ),
    )
    return [booking for booking in selecting if booking.grant.end > now]


def holders(state: State, claim: Claim) -> list[Pod]:
    """The pods that one of Berth's own claims is still for."""
    return [pod for uid in claim.pods if (pod := state.pods.get(uid)) and not pod.node]


def holds_that_yield(state: State, pod: Pod) -> set[str]:
    """The pod's own hold, those of a lower priority, and those whose pods have bound or gone."""
    return {
        key
        for key, hold in state.claims.by_kind[Kind.HOLD].items()
        if all(holder.priority < pod.priority for holder in holders(state, hold)) or pod.uid in hold.pods
    }
