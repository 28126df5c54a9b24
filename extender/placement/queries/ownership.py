"""What a pod is to each reservation: an owner, or a stranger that the reservation does or does not keep out."""

from collections import Counter
from collections.abc import Iterator

from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase, Reservation
from extender.placement.queries.caches import StateCache, on_bookings
from extender.placement.queries.gangs import planned_node
from extender.state.arrays import Mask
from extender.state.charging import fits_in
from extender.state.cluster import State

_OWNERS_KEYS: StateCache[str, list[str]] = StateCache(4096, on_bookings)
_SELECTING: StateCache[tuple[str | None, ...], list[Reservation]] = StateCache(4096, on_bookings)


def own_room(state: State, pod: Pod, now: int) -> list[tuple[Reservation, Mask]]:
    """The pod's reservations, each with the nodes on which it has room for the pod."""
    found = []
    for hold in state.reservations.by_kind[Kind.HOLD].values():
        if held := hold.status.node_of.get(pod.uid):
            found.append((hold, state.nodes.mask(state.nodes.find([held]))))
    gang = pod.gang.key if pod.gang else ""
    if node := planned_node(state, pod):
        found.append((state.reservations.live[gang], state.nodes.mask(state.nodes.find([node]))))
    taken: set[int] = set()
    for booking in own_bookings(state, pod, now):
        rows = state.nodes.find(booking.status.nodes & {node} if node else booking.status.nodes).tolist()
        # On each node only the first with room counts, as that is the one that the pod will be charged to.
        with_room = [row for row in rows if row not in taken and fits_in(pod, spare_in(state, booking, row, now, gang))]
        taken.update(with_room)
        found.append((booking, state.nodes.mask(with_room)))
    return found


def spare_in(state: State, booking: Reservation, row: int, now: int, gang: str = "") -> Counter[str]:
    """What a booking has left on a node, once the planned members of gangs other than `gang` have come."""
    spare = state.profiles.at(now)[row].spare[booking.key]
    if not state.reservations.by_kind[Kind.GANG]:
        return spare
    spare = spare.copy()
    for key, assignments in state.reservations.on[state.nodes.names[row]].items():
        if key != gang and key in state.reservations.by_kind[Kind.GANG]:
            coming = (state.pods.get(uid) for assignment in assignments for uid in assignment.pods)
            for pod in coming:
                if pod and booking.selects(pod) and state.node_pods.row_of(pod.uid) is None:
                    spare.subtract({name: amount for name, amount in pod.requests if name in spare})
    return spare


def own_bookings(state: State, pod: Pod, now: int) -> list[Reservation]:
    """Those that have room and have not ended, earliest first."""
    return [
        booking
        for booking in bookings_that_select(state, pod)
        if booking.status.end > now and booking.status.phase in (Phase.BOOKED, Phase.ACTIVE)
    ]


def bookings_that_select(state: State, pod: Pod) -> list[Reservation]:
    if not (pod.annotations.booking or state.reservations.bookings_in.get(pod.namespace)):
        return []
    bookings = state.reservations.bookings_in.get(home_of(pod), {}).values()
    # Each Job has labels of its own, but few of them are ever selected by.
    keys = _OWNERS_KEYS.get(state, home_of(pod), lambda: list({rule.key for each in bookings for rule in each.owners}))
    return _SELECTING.get(
        state,
        (pod.namespace, pod.annotations.booking, *map(pod.labels.get, keys)),
        lambda: sorted(
            (each for each in bookings if each.selects(pod)), key=lambda each: (each.status.starts_at, each.key)
        ),
    )


def home_of(pod: Pod) -> str:
    """The namespace of the bookings that it may own."""
    return pod.annotations.booking.partition("/")[0] or pod.namespace


def holders(state: State, reservation: Reservation) -> Iterator[Pod]:
    """The pods that one of Berth's own reservations is still for."""
    return (pod for uid in reservation.status.node_of if (pod := state.pods.get(uid)) and not pod.node)
