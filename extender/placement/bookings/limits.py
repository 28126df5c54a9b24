"""A team's limits on its bookings."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from extender.model.reservation import Assignment, Kind, Reservation, ReservationStatus, Slot
from extender.model.resources import LARGEST, format_resources
from extender.model.team import Tenant
from extender.model.times import FOREVER, format_duration, format_time
from extender.placement.fit.pools import Budget
from extender.placement.fit.solver import PodSet
from extender.placement.queries.limits import (
    Allowance,
    Breach,
    Shape,
    allowances,
    booked_room,
    in_pool,
    limited_tenant,
    open_starts,
    sure_breach,
)
from extender.placement.queries.team_load import reservations_of
from extender.state.cluster import State

_HOUR = 3600


class Objection(NamedTuple):
    message: str
    until: int = FOREVER
    """When time alone lifts it."""


def objection_to_times(state: State, booking: Reservation, start: int, now: int) -> Objection | None:
    tenant = state.tenants.of(booking.namespace)
    limits = tenant.spec.bookings
    if booking.duration > limits.max_duration:
        fault = "has no end, and so is longer" if booking.duration >= FOREVER else "is longer"
        return Objection(f"It {fault} than {_limit(tenant, 'maxDuration', format_duration(limits.max_duration))}.")
    if start - now > limits.max_ahead and start != booking.status.start:
        limit, granted = _limit(tenant, "maxAhead", format_duration(limits.max_ahead)), start - limits.max_ahead
        return Objection(f"Its start is further ahead than {limit}, until {format_time(granted)}.", granted)
    return None


def objection_to_hours(state: State, booking: Reservation, status: ReservationStatus, now: int) -> Objection | None:
    """To its having this status. Hours that have passed no longer count."""
    tenant = state.tenants.of(booking.namespace)
    if not tenant.spec.bookings.max_hours:
        return None
    others = [each for each in reservations_of(state, tenant, Kind.BOOKING) if each.key != booking.key]
    wanted = replace(booking, status=status)
    rooms = [(booked_room(state, each, each.status.assignments), each.status) for each in (*others, wanted)]
    for name, most in tenant.spec.bookings.max_hours:
        spans = [(room[name], its.starts_at, its.end) for room, its in rooms if room[name]]
        fits = partial(_is_within, spans, most * _HOUR)
        if rooms[-1][0][name] and not fits(now):
            limit = _limit(tenant, "maxHours", f"{format_resources(((name, most),))[name]} {name} hours")
            wait = bisect_left(range(now, FOREVER), True, key=fits)
            return Objection(f"With all that is booked and still to come, it would pass {limit}.", now + wait)
    return None


def _is_within(spans: list[tuple[int, int, int]], most: int, time: int) -> bool:
    if any(end >= FOREVER for _, _, end in spans):
        return False
    return sum(amount * max(end - max(start, time), 0) for amount, start, end in spans) <= most


def _limit(tenant: Tenant, field: str, value: str) -> str:
    return f"the limit of {value} of team {tenant.name} (bookings.{field})"


class SlotLimits:
    """The team's limits on resources, for a search for some of a booking's slots beside those that it keeps."""

    def __init__(
        self,
        state: State,
        booking: Reservation,
        slots: tuple[Slot, ...],
        pod_sets: Sequence[PodSet],
        kept: Sequence[Assignment],
        now: int,
    ) -> None:
        self._wanted = replace(booking, asked_slots=slots, status=ReservationStatus())
        self._state, self._booking, self._pod_sets, self._kept, self._now = state, booking, pod_sets, kept, now

    def sure_breach(self, start: int, end: int) -> Breach | None:
        """Whichever nodes it got."""
        budgets = self._budgets(start, end, self._kept)
        limits, lefts = [each.allowance for each in budgets], [each.left for each in budgets]
        return sure_breach(self._shapes, limits, lefts) if budgets else None

    def check(self, assignments: Sequence[Assignment], start: int, end: int) -> tuple[Breach | None, list[Budget]]:
        """`assignments` has the kept ones too."""
        breaches = (
            allowance.breach(self._room(assignments, allowance), left)
            for allowance, left in self._budgets(start, end, ())
        )
        return next(filter(None, breaches), None), self._budgets(start, end, self._kept)

    def open_starts(self, earliest: int, duration: int) -> list[int]:
        limits = self._allowances()
        return open_starts(self._shapes, limits, earliest, duration).tolist() if limits else [earliest]

    def _allowances(self) -> list[Allowance]:
        tenant = limited_tenant(self._state, self._booking.namespace)
        return allowances(self._state, tenant, self._now, without=self._booking.key) if tenant else []

    def _budgets(self, start: int, end: int, spent: Sequence[Assignment]) -> list[Budget]:
        """For the time that it has been granted, it keeps what it has even if the limit has been lowered since."""
        status, start, found = self._booking.status, max(start, self._now), []
        spans = [(start, min(end, status.starts_at)), (max(start, status.end), end)]
        granted = max(start, status.starts_at), min(end, status.end)
        for each in self._allowances():
            lefts = [each.left(*span) for span in spans if span[0] < span[1]]
            if granted[0] < granted[1] or not lefts:
                lefts.append(np.maximum(each.left(*granted), each.vector(self._had(each))))
            found.append(Budget(each, np.minimum.reduce(lefts) - each.vector(self._room(spent, each))))
        return found

    def _room(self, assignments: Sequence[Assignment], allowance: Allowance) -> Counter[str]:
        return booked_room(self._state, self._wanted, in_pool(self._state, assignments, allowance.limit))

    def _had(self, allowance: Allowance) -> Counter[str]:
        booking = self._booking
        return booked_room(self._state, booking, in_pool(self._state, booking.status.assignments, allowance.limit))

    @cached_property
    def _shapes(self) -> list[Shape]:
        """A whole node counts as the least that any of its choices has."""
        nodes, found = self._state.nodes, []
        for each in self._pod_sets:
            capacity = np.zeros(len(nodes), dtype=np.int64)
            capacity[each.nodes] = each.capacity(nodes.allocatable)
            least = np.broadcast_to(each.demand, nodes.used.shape)[:, each.nodes].min(axis=1, initial=LARGEST)
            found.append(Shape(each.count, nodes.by_resource(least), capacity))
        return found
