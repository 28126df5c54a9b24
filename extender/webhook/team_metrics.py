"""Prometheus metrics by team."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily

from extender.model.resources import CPU, MEMORY
from extender.model.selectors import format_selector
from extender.model.team import DEFAULT_TEAM, TeamSpec
from extender.placement.queries.team_figures import accelerators_of, team_figures
from extender.state.cluster import State

MOST_TEAMS = 250
"""Under the Team `default` each namespace is a team, so their number has no bound of its own."""


def team_metrics(state: State, now: int) -> Iterator[GaugeMetricFamily]:
    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"berth_team_{name}", meaning, labels=["team", *labels])

    in_use = gauge("in_use", "Requests of a team's pods on nodes.", "resource")
    booked = gauge("booked", "The most that a team's bookings hold at one time.", "resource")
    limit = gauge("limit", "A team's limit.", "resource", "pool")
    waiting = gauge("waiting_pods", "A team's pods that have failed an attempt.")
    weight = gauge("weight", "A team's weight.")
    share = gauge("share_ratio", "A team's dominant share of the cluster now.")
    usage = gauge("usage_seconds", "A team's decayed usage, in seconds of the whole cluster.")

    figures = list(team_figures(state)) if state.tenants else []
    figures.sort(key=lambda each: (each.tenant.team == DEFAULT_TEAM, -each.share, -each.waiting, each.tenant.name))
    common = {CPU, MEMORY, *accelerators_of(state)}
    for each in figures[:MOST_TEAMS]:
        team, limits = each.tenant.name, _tightest(each.tenant.spec)
        for (resource, pool), amount in limits.items():
            limit.add_metric([team, resource, pool], _in_units(resource, amount))
        for resource in sorted(common.union(resource for resource, _ in limits)):
            in_use.add_metric([team, resource], _in_units(resource, each.in_use[resource]))
            if each.booked[resource]:
                booked.add_metric([team, resource], _in_units(resource, each.booked[resource]))
        waiting.add_metric([team], each.waiting)
        weight.add_metric([team], each.tenant.spec.weight)
        share.add_metric([team], each.share)
        usage.add_metric([team], state.usage.of_tenant(team, now))
    yield from (in_use, booked, limit, waiting, weight, share, usage)
    yield GaugeMetricFamily("berth_teams", "Teams, with each namespace under default as one.", len(figures))


def _tightest(spec: TeamSpec) -> dict[tuple[str, str], int]:
    """By resource and pool: Prometheus takes each series once."""
    found: dict[tuple[str, str], int] = {}
    for limit in spec.limits:
        for resource, amount in limit.amounts:
            key = resource, format_selector(limit.pool)
            found[key] = min(amount, found.get(key, amount))
    return found


def _in_units(resource: str, amount: int) -> float:
    return amount / 1000 if resource == CPU else amount
