"""Usage: how much of each resource a namespace has had, and for how long."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from extender.model.times import format_time

DAY = 86400
DAYS_KEPT = 400


class Amounts(NamedTuple):
    """Of one resource: in its own units as a rate, and in those times seconds as a total."""

    used: float = 0
    """What bound pods request."""
    booked: float = 0
    idle: float = 0
    """The part of `booked` in which no owner runs."""

    def plus(self, other: "Amounts", times: float = 1) -> "Amounts":
        return Amounts(
            self.used + other.used * times, self.booked + other.booked * times, self.idle + other.idle * times
        )


NOTHING = Amounts()

Subject = tuple[str, str]
"""A namespace and a resource."""


class RateChange(Struct, frozen=True, gc=False):
    at: int
    namespace: str
    resource: str
    by: Amounts

    @property
    def subject(self) -> Subject:
        return self.namespace, self.resource


class DailyTotal(Struct, frozen=True, kw_only=True, gc=False):
    """What a namespace had of one resource, on one day, while it was in one team."""

    day: int
    """Its midnight in UTC."""
    namespace: str
    team: str
    resource: str
    seconds: Amounts = NOTHING
    until: int
    """How far it has been added up."""
    rates: Amounts = NOTHING
    """From then on."""

    @property
    def subject(self) -> Subject:
        return self.namespace, self.resource

    @property
    def key(self) -> tuple[int, str, str, str]:
        return self.day, self.namespace, self.team, self.resource


class DecayedUsage(Struct, frozen=True, kw_only=True, gc=False):
    """Of a team or, if it names one, of a namespace in it."""

    team: str
    namespace: str = ""
    seconds: float
    """Of the whole cluster."""
    at: int


class StoredUsage(Struct, frozen=True):
    totals: tuple[DailyTotal, ...] = ()
    decayed: tuple[DecayedUsage, ...] = ()


def midnight(time: int) -> int:
    return time - time % DAY


def first_day_kept(now: int) -> int:
    return midnight(now) - DAYS_KEPT * DAY


def format_day(day: int) -> str:
    return format_time(day).partition("T")[0]


def days_between(start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each day that the span touches, with how many of its seconds."""
    for day in range(midnight(start), end, DAY):
        yield day, min(end, day + DAY) - max(start, day)
