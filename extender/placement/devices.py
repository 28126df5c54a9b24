"""Claims in a pass: giving stranded devices back, and telling pods what Berth cannot count."""

from collections.abc import Iterator

from extender.model.actions import Action, Deallocate, PostEventOnce
from extender.model.events import ClaimsTold
from extender.state.cluster import State

NOT_COUNTED = (
    "Berth cannot count the devices that one of its claims will take, so kube-scheduler judges whether they fit. "
    "Until the claim is allocated, it counts as all of a node's devices against reservations and limits."
)


def tend_claims(state: State) -> Iterator[Action]:
    devices = state.devices
    for key in [key for unused in devices.unused.values() for key in unused]:
        claim = devices.claims.claims.get(key)
        if claim and devices.claims.is_stranded(claim) and key not in devices.deallocating:
            yield Deallocate(claim)
    for uid in list(devices.untold):
        yield ClaimsTold(uid)
        if pod := state.pods.get(uid):
            yield PostEventOnce(pod, "ClaimNotCounted", NOT_COUNTED)
