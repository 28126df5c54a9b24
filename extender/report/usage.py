"""The hours that each team or namespace has used, booked and left idle."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from extender.model.events import UsageAddedUp
from extender.model.resources import CPU, DISK, MEMORY, is_accelerator
from extender.model.usage import NOTHING, Amounts, DailyTotal, StoredUsage, days_between
from extender.placement.queue.metering import restored
from extender.state.cluster import State
from extender.state.ledger import Ledger


class Unit(NamedTuple):
    name: str
    size: int


class UsageRow(Struct, kw_only=True, rename="camel", omit_defaults=True):
    team: str
    namespace: str | None = None
    resource: str
    used_hours: float
    booked_hours: float
    idle_hours: float
    unit: str
    """What an hour is of."""


def totals_until(now: int, stored: StoredUsage, state: State | None) -> list[DailyTotal]:
    """The last days, brought up to date by the state's pods and bookings, or else by the stored rates alone."""
    ledger = Ledger(stored.totals, since=0)
    if state:
        state = state.fork()
        state.apply(restored(state, stored, now))
        state.apply(UsageAddedUp(now))
        ledger = state.usage.ledger or ledger
    ongoing = [
        DailyTotal(
            day=day,
            namespace=total.namespace,
            team=total.team,
            resource=total.resource,
            seconds=NOTHING.plus(total.rates, seconds),
            until=now,
        )
        for total in ledger.latest.values()
        if any(total.rates) and total.until < now
        for day, seconds in days_between(total.until, now)
    ]
    return [*ledger.totals.values(), *ongoing]


def usage_rows(totals: Iterable[DailyTotal], since: int, until: int, *, by_namespace: bool) -> list[UsageRow]:
    """Of the days that begin in this range."""
    sums: dict[tuple[str, str, str], Amounts] = {}
    for total in totals:
        if since <= total.day < until:
            key = (total.team, total.namespace if by_namespace else "", total.resource)
            sums[key] = sums.get(key, NOTHING).plus(total.seconds)
    rows = [_row(*key, seconds) for key, seconds in sums.items() if max(seconds) > 0]
    return sorted(rows, key=lambda row: (row.team, row.namespace, not is_accelerator(row.resource), row.resource))


def _row(team: str, namespace: str, resource: str, seconds: Amounts) -> UsageRow:
    unit, size = unit_of(resource)
    used, booked, idle = (round(max(each, 0) / size / 3600, 7) for each in seconds)
    return UsageRow(
        team=team,
        namespace=namespace or None,
        resource=resource,
        used_hours=used,
        booked_hours=booked,
        idle_hours=idle,
        unit=unit,
    )


def unit_of(resource: str) -> Unit:
    if resource == CPU:
        return Unit("core", 1000)
    if resource in (MEMORY, DISK) or resource.startswith("hugepages-"):
        return Unit("GiB", 2**30)
    if resource.endswith("/gpu"):
        return Unit("GPU", 1)
    return Unit("device" if is_accelerator(resource) else "unit", 1)
