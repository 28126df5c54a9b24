"""The life of a booking: granted whole or not at all, kept, moved, extended and ended."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from extender.model.actions import Action, Granted, Pause, Revisit
from extender.model.claim import Claim, Grant, Kind, Phase
from extender.model.times import FOREVER, after, format_time
from extender.placement.ask import rules_of
from extender.placement.outlook import outlook
from extender.placement.slices import Sliced, unless_outdated
from extender.placement.slots import SlotSearch, suitable_for
from extender.placement.survey import PART, warm_up
from extender.placement.timeline import Timeline, View
from extender.state.cluster import State

_GAVE_UP = "The search for nodes gave up at its bound. Try fewer kinds of slot."
_LISTED = 3
_TRIES = 3


def keep_bookings(state: State, now: int) -> Iterator[Action]:
    """What is Booked is never displaced, so these come first. Where a node is overfilled, the youngest moves."""
    booked = [each for each in _by_age(state) if each.grant.shares and each.grant.phase is not Phase.EXPIRED]
    if not booked:
        return
    suspects = yield from _overfilled(state, now)
    for key in [booking.key for booking in reversed(booked)]:
        if (booking := state.claims.live.get(key)) and booking.grant.shares:
            yield from _decide(state, booking, _kept(state, booking, suspects, now), now)


def grant_bookings(state: State, now: int) -> Iterator[Action]:
    for key in [booking.key for booking in _by_age(state) if not booking.grant.shares]:
        for _ in range(_TRIES):
            if (yield from _grant(state, key, now)):
                break
        else:
            return  # the younger ones wait for the next pass too


def _grant(state: State, key: str, now: int) -> Sliced[bool]:
    booking = state.claims.live.get(key)
    if booking is None or booking.grant.shares:
        return True
    return (yield from _decide(state, booking, _granted(state, booking, now), now))


def _decide(state: State, booking: Claim, search: Sliced[Grant], now: int) -> Sliced[bool]:
    """False if events have cut the search short."""

    def is_unchanged() -> bool:
        live = state.claims.live.get(booking.key)
        return live is not None and replace(live, transitions=booking.transitions) == booking

    grant = yield from unless_outdated(state, search, is_unchanged)
    if grant:
        yield from _settle(state.claims.live[booking.key], grant, now)
    return grant is not None


def _by_age(state: State) -> list[Claim]:
    return sorted(state.claims.by_kind[Kind.BOOKING].values(), key=lambda booking: (booking.created, booking.key))


def _settle(booking: Claim, grant: Grant, now: int) -> Iterator[Action]:
    if grant.shares:
        started = Phase.ACTIVE if (grant.start or 0) <= now else Phase.BOOKED
        grant = replace(grant, phase=started) if now < grant.end else replace(grant, phase=Phase.EXPIRED, risk="")
    grant = replace(grant, generation=booking.generation)
    yield Granted(replace(booking, grant=grant)) if grant != booking.grant else Pause()
    for time in (grant.start or 0, grant.end if grant.shares else _wanted_end(booking)):
        if now < time < FOREVER:
            yield Revisit(time)


def _wanted_end(booking: Claim) -> int:
    start = booking.grant.start if booking.start is None else booking.start
    return FOREVER if start is None else after(start, booking.duration)


def _granted(state: State, booking: Claim, now: int) -> Sliced[Grant]:
    if booking.problem:
        return Grant(reason="Invalid", message=booking.problem)
    if (end := _wanted_end(booking)) <= now:
        message = f"spec.start and spec.duration: the end, {format_time(end)}, is in the past"
        return Grant(phase=Phase.EXPIRED, reason="EndInPast", message=message)
    search, start = SlotSearch(state, booking, now), max(booking.start or now, now)
    if booking.start is not None and (mapping := (yield from search.at(start, end))).nodes:
        return _booked(Grant(start=start, end=end, shares=search.shares(mapping)))
    fit = yield from search.earliest(start, booking.duration)
    if fit is None:
        return Grant(reason="NoRoom", message=_why_never(state, booking, now))
    if fit.mapping.gave_up:
        return Grant(reason="GaveUp", message=_GAVE_UP)
    if booking.start is not None:
        return Grant(
            reason="NoRoom", message=f"No room then. The earliest start that fits is {format_time(fit.start)}."
        )
    return _booked(Grant(start=fit.start, end=after(fit.start, booking.duration), shares=search.shares(fit.mapping)))


def _booked(grant: Grant) -> Grant:
    return replace(grant, reason="Booked", message="Every slot has its room.")


def _why_never(state: State, booking: Claim, now: int) -> str:
    for index, slot in enumerate(booking.slots):
        verdict = suitable_for(state, slot, now)
        if not verdict.feasible.any():
            causes = ", ".join(f"{count} {reason.text}" for reason, count in verdict.counts())
            causes = causes.replace("the pod's", "the slot's")
            return f"No node suits spec.slots[{index}]: {causes or 'the cluster has no nodes'}."
    return "No start fits: the nodes that suit it are too few, or are taken by pods, bookings or windows with no end."


def _kept(state: State, booking: Claim, suspects: set[str], now: int) -> Sliced[Grant]:
    grant = _booked(replace(booking.grant, risk=""))
    if booking.problem:
        grant = replace(grant, reason="InvalidEdit", message=f"It stays booked as it was. {booking.problem}")
    elif (end := _wanted_end(booking)) <= grant.end:
        # An end in the past would disown the pods that have started in it since, and they would never be overdue.
        grant = replace(grant, end=max(end, min(now + 1, grant.end)))
    elif now < grant.end:
        grant = yield from _extended(state, booking, grant, end, now)
    if now >= grant.end or grant.shares != booking.grant.shares:
        return grant
    troubles = _troubles(state, booking, suspects, now)
    return (yield from _moved(state, booking, grant, troubles, now)) if troubles else grant


def _extended(state: State, booking: Claim, grant: Grant, end: int, now: int) -> Sliced[Grant]:
    """Once it has started, its owners may be running, so it can be extended only where it is."""
    search, start = SlotSearch(state, booking, now), grant.start or 0
    mapping = yield from search.in_place(start, end)
    if not mapping.nodes and now < start:
        mapping = yield from search.at(start, end)
    if mapping.nodes:
        return replace(grant, end=end, shares=search.shares(mapping))
    message = f"spec.duration: the longer duration does not fit, so it still ends at {format_time(grant.end)}."
    return replace(grant, reason="NotExtended", message=message)


def _moved(state: State, booking: Claim, grant: Grant, troubles: dict[str, str], now: int) -> Sliced[Grant]:
    start = grant.start or 0
    sound = tuple(share for share in grant.shares if share.node not in troubles)
    for kept in [sound, ()] if sound and now < start else [sound]:
        search = SlotSearch(state, booking, now, kept)
        if (mapping := (yield from search.at(start, grant.end))).nodes:
            return replace(grant, shares=search.shares(mapping))
    listed = "; ".join(f"node {node} {trouble}" for node, trouble in sorted(troubles.items())[:_LISTED])
    return replace(grant, risk=f"No other node has room for its slots, and {listed}.")


def _unfit_nodes(state: State, booking: Claim, now: int) -> dict[str, str]:
    nodes, grant = state.nodes, booking.grant
    closures = [
        each for each in outlook(state, now).closures if each.start < grant.end and (grant.start or 0) < each.end
    ]
    suitable = {
        slot: suitable_for(state, booking.slots[slot], now).feasible for slot in {share.slot for share in grant.shares}
    }
    troubles = {}
    for share in grant.shares:
        if nodes.get(share.node) is None:
            troubles[share.node] = "is gone"
        elif any(closure.where[nodes.rows[share.node]] for closure in closures):
            troubles[share.node] = "has maintenance during it"
        elif not suitable[share.slot][nodes.rows[share.node]]:
            troubles[share.node] = "is cordoned or no longer suits it"
    return troubles


def _troubles(state: State, booking: Claim, suspects: set[str], now: int) -> dict[str, str]:
    """The booking's nodes that cannot keep the promise, each with the cause."""
    nodes, grant = state.nodes, booking.grant
    depends_on = (booking.key, nodes.version, outlook(state, now).key, rules_of(state))
    troubles = dict(state.claims.memo.get(depends_on, lambda: _unfit_nodes(state, booking, now)))
    if not suspects:
        return troubles
    doubtful = np.sort(nodes.find({share.node for share in grant.shares if share.node in suspects} - troubles.keys()))
    if len(doubtful):
        excess = _timeline(state, doubtful, now).excess(max(grant.start or 0, now), grant.end)
        whole = any(slot.whole_node for slot in booking.slots)
        booked = [nodes.resources.get(name, 0) for slot in booking.slots for name, _ in slot.room]
        overfilled = doubtful[(excess if whole else excess[booked]).any(axis=0)]
        troubles |= dict.fromkeys(nodes.named(overfilled), "is filled by pods that will not have ended")
    return troubles


def _overfilled(state: State, now: int) -> Sliced[set[str]]:
    """The claimed nodes that are promised more than they have, at any time."""
    names, found = list(state.claims.on), set[str]()
    for start in range(0, len(names), PART):
        part = names[start : start + PART]
        yield from warm_up(state, now, state.nodes.find(part))
        rows = np.sort(state.nodes.find(part))
        rows = rows[state.nodes.present[rows]]
        found.update(state.nodes.named(rows[_timeline(state, rows, now).excess(now, FOREVER).any(axis=0)]))
        yield Pause()
    return found


def _timeline(state: State, rows: np.ndarray, now: int) -> Timeline:
    """Overdue and terminating pods only delay an owner by a grace period, which is no cause to move."""
    view = View(
        {*state.claims.by_kind[Kind.HOLD], *state.claims.by_kind[Kind.GANG]},
        evicts_overdue=True,
        departed=state.nodes.present,
    )
    return Timeline(state, rows, now, view)
