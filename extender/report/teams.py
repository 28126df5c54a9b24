"""Each team's use against its limits: now, in the last days, and as far as it is promised."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from extender.model.resources import CPU
from extender.model.selectors import format_selector
from extender.model.usage import DAY, DailyTotal, midnight
from extender.placement.queries.limits import allowances
from extender.placement.queries.team_figures import Figures, accelerators_of, team_figures
from extender.report.usage import unit_of, usage_rows
from extender.state.cluster import State

DAYS_SHOWN = 30


class LimitUse(Struct):
    most: float
    pool: str
    """The nodes that it covers. Empty for all."""
    counted: list[tuple[int, float]]
    """What counts against it, from now and from each later change."""


class Day(Struct, rename="camel"):
    day: int
    """Its midnight in UTC."""
    used_hours: float
    booked_hours: float
    idle_hours: float


class ResourceUse(Struct, rename="camel"):
    """Amounts are in `unit`."""

    resource: str
    unit: str
    in_use: float
    booked: float
    limits: list[LimitUse]
    days: list[Day]


class TeamReport(Struct):
    name: str
    namespaces: list[str]
    weight: float
    share: float
    waiting: int
    resources: list[ResourceUse]
    """The cluster's accelerators or else cpu, and whatever its limits name."""


class Teams(Struct):
    now: int
    since: int
    teams: list[TeamReport]


def first_day_shown(now: int) -> int:
    return midnight(now) - (DAYS_SHOWN - 1) * DAY


def list_teams(state: State, totals: Iterable[DailyTotal], now: int) -> Teams:
    """The largest share comes first."""
    since, main = first_day_shown(now), accelerators_of(state) or [CPU]
    days = _days(totals, since)
    teams = [
        TeamReport(
            name=each.tenant.name,
            namespaces=list(each.tenant.namespaces),
            weight=each.tenant.spec.weight,
            share=each.share,
            waiting=each.waiting,
            resources=list(_resources(state, each, main, days, now)),
        )
        for each in team_figures(state)
    ]
    return Teams(now, since, sorted(teams, key=lambda team: (-team.share, -team.waiting, team.name)))


def _days(totals: Iterable[DailyTotal], since: int) -> dict[tuple[str, str], list[Day]]:
    """By team and resource."""
    by_day: defaultdict[int, list[DailyTotal]] = defaultdict(list)
    for total in totals:
        by_day[total.day].append(total)
    found = defaultdict(list)
    for day in sorted(by_day):
        for row in usage_rows(by_day[day], since, day + DAY, by_namespace=False):
            found[row.team, row.resource].append(Day(day, row.used_hours, row.booked_hours, row.idle_hours))
    return found


def _resources(
    state: State, figures: Figures, main: list[str], days: dict[tuple[str, str], list[Day]], now: int
) -> Iterator[ResourceUse]:
    tenant, limits = figures.tenant, defaultdict(list)
    for allowance in allowances(state, tenant, now) if tenant.spec.limits else ():
        times = allowance.headroom.times
        for (name, most), left in zip(allowance.limit.amounts, allowance.headroom.least(times, 1), strict=True):
            size = unit_of(name).size
            counted = list(zip(times.tolist(), ((most - left) / size).tolist(), strict=True))
            limits[name].append(LimitUse(most / size, format_selector(allowance.limit.pool), counted))
    for name in dict.fromkeys([*main, *limits]):
        unit = unit_of(name)
        in_use, booked = figures.in_use[name] / unit.size, figures.booked[name] / unit.size
        yield ResourceUse(name, unit.name, in_use, booked, limits[name], days.get((tenant.name, name), []))
