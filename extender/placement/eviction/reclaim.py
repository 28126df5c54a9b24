"""Clearing the room of a reservation that is due, for an owner that waits."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from extender.model.actions import Action, Pause, RequeueAt
from extender.model.events import Awaited
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation
from extender.model.times import FOREVER
from extender.placement.eviction.budgets import refuse_beyond_budgets
from extender.placement.eviction.for_gangs import clear_for_gang
from extender.placement.eviction.notices import Clearance, evict_or_report
from extender.placement.eviction.obstacles import Arrivals
from extender.placement.eviction.room import next_change, victims_for_room
from extender.placement.fit.solver import how_many_fit
from extender.placement.framework import pod_context
from extender.placement.queries.caches import StateCache, on_reservations
from extender.placement.queries.capacity import demand_of
from extender.placement.queries.order import pod_order
from extender.placement.queries.ownership import home_of, own_bookings, own_room
from extender.placement.queries.pod_rules import RuleCounts, is_ruled
from extender.placement.queries.visibility import rights_of
from extender.placement.queries.waiting import favoured, late_members, waiting_pods
from extender.placement.stack import filter_ignoring_capacity
from extender.placement.steps import Steps, unless_outdated
from extender.state.arrays import Rows
from extender.state.charging import fits_in
from extender.state.cluster import State

_RULED_NODES = 8
_BINDING = 2
"""Seconds in which a pod that has been given a node is nearly always bound."""

_DUE: StateCache[None, tuple[range, set[str]]] = StateCache(1, on_reservations)
"""With the times for which that holds."""


class HeldRoom(NamedTuple):
    """How a pass has shared out the room of the single pods' holds."""

    sharers: dict[str, list[Pod]]
    """By hold: the pods that its victims are chosen for too, since that takes no more of them."""
    counted: set[str]
    """The UIDs of all the pods that were given a part."""

    def is_outdated(self, state: State, now: int) -> bool:
        """Whether one of them has just found a node. Its part may then serve another, with no eviction."""
        return any(
            uid not in state.unschedulable or (uid in state.assumed and now < state.assumed[uid].at + _BINDING)
            for uid in self.counted
        )


class _Option(NamedTuple):
    reservation: Reservation
    node: str
    owners: list[Pod]
    """All that wait for this reservation on this node."""
    victims: list[Pod] | None
    """For all of them together. None if no eviction would make room."""


def clear_due_reservations(state: State, held_room: HeldRoom, now: int) -> Iterator[Action]:
    """Each owner picks a node. Then each node's victims are chosen once, for all who have picked it."""
    awaited: set[str] = set()
    picked: dict[str, _Option] = {}
    due = _namespaces_with_room_due(state, now) if state.unschedulable else set()
    for key in list(state.reservations.by_kind[Kind.GANG]):
        awaited.add(key)
        yield from clear_for_gang(state, key, now)
        yield Pause()
    for owner in (yield from _waiting_owners(state, due, now)):
        options = (yield from _options(state, owner, picked, now)) if owner.uid in state.unschedulable else []
        awaited.update(option.reservation.key for option in options)
        if clearable := [option for option in options if option.victims is not None]:
            best = min(clearable, key=lambda option: _preference(state, option, picked.get(option.node)))
            picked[best.node] = best
        if options:
            yield RequeueAt(next_change(state, [option.node for option in options], now))
        yield Pause()
    for option in picked.values():
        if option.victims and option.reservation.kind is Kind.HOLD and held_room.is_outdated(state, now):
            yield RequeueAt(now + 1)
        else:
            yield from _clear(state, option, held_room.sharers.get(option.reservation.key, []), now)
        yield Pause()
    if awaited != state.reservations.awaited:
        yield Awaited(frozenset(awaited))


def _waiting_owners(state: State, namespaces: set[str], now: int) -> Steps[list[Pod]]:
    """Of reservations in these namespaces, in the order of service."""
    if not namespaces:
        return []
    pods = favoured(state) + late_members(state)
    for alike in (yield from waiting_pods(state)).by_form.values():
        if own_bookings(state, alike[0].workload.first, now):
            pods += [each.workload.first for each in alike]
    owners = {pod.uid: pod for pod in pods if pod.namespace in namespaces or home_of(pod) in namespaces}
    return sorted(owners.values(), key=pod_order)


def _namespaces_with_room_due(state: State, now: int) -> set[str]:
    def read() -> tuple[range, set[str]]:
        live = state.reservations.live.values()
        times = [time for each in live for time in (each.status.starts_at, each.status.end) if time > now]
        return range(now, min(times, default=FOREVER)), {each.namespace for each in live if each.is_due(now)}

    found = _DUE.find(state, None)
    if found is None or now not in found[0]:
        _DUE.put(state, None, found := read(), _DUE.stamp(state))
    return found[1]


def _preference(state: State, option: _Option, earlier: _Option | None) -> tuple[bool, bool, int, bool, str]:
    """Room that takes no further victim, then its booking, then the fewest victims, then where it has evicted."""
    more = len(option.victims or ()) - len(earlier.victims or () if earlier else ())
    attempts = state.attempts.get(option.owners[-1].uid)
    has_evicted = attempts is not None and option.node in attempts.cleared
    return more > 0, option.reservation.kind is not Kind.BOOKING, more, not has_evicted, option.node


def _clear(state: State, option: _Option, sharers: list[Pod], now: int) -> Iterator[Action]:
    """Worked out afresh, since there have been pauses."""
    reservation, node = option.reservation, option.node
    owners, sharers = ([pod for pod in pods if _still_waits(state, pod)] for pods in (option.owners, sharers))
    if not (
        option.victims and owners and state.nodes.get(node) and reservation.key in state.reservations.on.get(node, ())
    ):
        return
    row, layout = state.nodes.rows[node], state.nodes.layout
    for_all = (yield from _victims(state, reservation, owners + sharers, row, now)) if sharers else None
    victims = (yield from _victims(state, reservation, owners, row, now)) if state.nodes.layout == layout else None
    # Another node's victims may have spent a budget since the room was shared out.
    if victims and for_all and len(for_all) <= len(victims):
        victims = for_all
    if victims := [victim for victim in victims or () if victim.uid in state.pods]:
        # A single victim is tried anyway, since a budget that allows nothing may still let an unhealthy pod go.
        refusals = refuse_beyond_budgets(state, victims, now) if len(victims) > 1 else []
        yield from refusals or evict_or_report(state, reservation, [Clearance(owners, node, victims)], now)


def _still_waits(state: State, pod: Pod) -> bool:
    return pod.uid in state.unschedulable and pod.uid not in state.assumed


def _options(state: State, owner: Pod, picked: Mapping[str, _Option], now: int) -> Steps[list[_Option]]:
    """Each node on which a due reservation has room for the owner."""
    due = [(reservation, where) for reservation, where in own_room(state, owner, now) if reservation.is_due(now)]
    if not due or owner.uid in state.assumed:
        return [_Option(reservation, "", [owner], None) for reservation, _ in due]
    acceptable = filter_ignoring_capacity(pod_context(state, owner, now)).feasible
    options, layout = [], state.nodes.layout
    looks = [(each, _worth_a_look(state, owner, np.flatnonzero(where & acceptable), picked)) for each, where in due]
    for reservation, names in looks:
        for node in names:
            if state.nodes.layout != layout or reservation.key not in state.reservations.on.get(node, ()):
                return []  # that change brings another pass
            earlier, row = picked.get(node), state.nodes.rows[node]
            owners = [*earlier.owners, owner] if earlier else [owner]
            if earlier and earlier.reservation.key != reservation.key:
                options.append(_Option(reservation, node, [owner], None))  # one reservation at a time clears a node
            elif _has_place(state, reservation, owners, row, now):
                victims = yield from _victims(state, reservation, owners, row, now)
                options.append(_Option(reservation, node, owners, victims))
    return options


def _worth_a_look(state: State, owner: Pod, rows: Rows, picked: Collection[str]) -> list[str]:
    """Rules are costly to judge, so a pod under them looks at the few nodes where the fewest bar it."""
    if len(rows) > _RULED_NODES and is_ruled(state, owner):
        counts, nodes = RuleCounts.now(state, owner), state.nodes
        rows = rows[~counts.lacks_an_anchor(rows)]
        is_full = (
            how_many_fit(nodes.all_free()[:, rows] + nodes.leaving[:, rows], demand_of(nodes, owner.requests)) == 0
        )
        rows = rows[np.lexsort([is_full, np.isin(rows, nodes.find(picked)), counts.in_the_way(rows)])[:_RULED_NODES]]
    return state.nodes.named(rows)


def _has_place(state: State, reservation: Reservation, owners: list[Pod], row: int, now: int) -> bool:
    """Whether a booking holds the last of these owners beside the others that are waiting for this node."""
    if reservation.kind is not Kind.BOOKING:
        return True
    spare = state.profiles.at(now)[row].spare[reservation.key].copy()
    for other in owners[:-1]:
        spare.subtract({name: amount for name, amount in other.requests if name in spare})
    return fits_in(owners[-1], spare)


def _victims(
    state: State, reservation: Reservation, arriving: list[Pod], row: int, now: int
) -> Steps[list[Pod] | None]:
    """Those that bar the pods by a rule, and those whose room they need. It pauses only if there are rules."""
    for_room = victims_for_room(state, reservation, arriving, row, now)
    if not any(is_ruled(state, pod) for pod in arriving):
        return for_room
    name = state.nodes.names[row]

    def under_rules() -> Steps[list[Pod] | None]:
        arrivals = yield from Arrivals.build(state, [(pod, row) for pod in arriving])
        rights = rights_of(state, arriving, now)
        if (barring := (yield from arrivals.victims(rights, now, {pod.uid for pod in for_room or ()}))) is None:
            return None
        others = victims_for_room(state, reservation, arriving, row, now, {pod.uid for pod in barring})
        if others is None or not (yield from arrivals.hold_without(barring + others, rights, now)):
            return None
        return barring + others

    def is_wanted() -> bool:
        return reservation.key in state.reservations.on.get(name, ()) and all(
            _still_waits(state, pod) for pod in arriving
        )

    return (yield from unless_outdated(state, under_rules(), is_wanted))
