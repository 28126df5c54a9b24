"""Teams that do not do what their authors meant."""

from collections.abc import Iterator

from extender.cli.doctor.finding import Finding, Level
from extender.kube.api.client import Client
from extender.kube.feed import list_all
from extender.kube.kinds import NAMESPACES, NODES, TEAMS
from extender.model.node import Node
from extender.model.selectors import format_selector, matches
from extender.model.team import Team
from extender.operator.team_status import describe_losses, describe_validity
from extender.state.tenants import Tenants

_SHOWN = 10


async def check_teams(client: Client) -> Finding:
    await client.get(TEAMS.path, limit="1")  # `list_all` takes a refusal for an empty list
    teams = {team.name: team for team in await list_all(client, TEAMS)}
    if not teams:
        return Finding("teams", Level.OK, "There are none, so nothing is limited.")
    tenants = Tenants(teams, {each.key: each for each in await list_all(client, NAMESPACES)})
    nodes = await list_all(client, NODES)
    invalid_first = sorted(teams.values(), key=lambda team: (not team.error, team.name))
    faults = [f"{team.name}: {fault}" for team in invalid_first for fault in _faults(team, tenants, nodes)]
    if not faults:
        return Finding("teams", Level.OK, f"{len(teams)} in force.")
    level = Level.ERROR if any(team.error for team in teams.values()) else Level.WARNING
    more = f" And {len(faults) - _SHOWN} more." if len(faults) > _SHOWN else ""
    return Finding("teams", level, " ".join(faults[:_SHOWN]) + more, "Mend each with `kubectl edit team NAME`.")


def _faults(team: Team, tenants: Tenants, nodes: list[Node]) -> Iterator[str]:
    if team.error:
        yield describe_validity(team)
    if lost := tenants.lost_by(team):
        yield describe_losses(lost)
    for limit in team.spec.limits if team.spec else ():
        where = f" with {format_selector(limit.pool)}" if limit.pool else ""
        for resource, _ in limit.amounts:
            if not any(matches(limit.pool, node.labels) and resource in dict(node.allocatable) for node in nodes):
                yield f"It limits {resource}, which no node{where} has."
