"""Writes to Teams."""

from extender.kube.api.client import Client
from extender.kube.kinds import TEAMS
from extender.kube.wire import Manifest
from extender.kube.writes.events import post_warning
from extender.model.team import Team


async def fetch_statuses(client: Client) -> dict[str, Manifest]:
    """By UID. The state leaves them out, so that writing one outdates no cache."""
    return {each["metadata"]["uid"]: each.get("status", {}) for each in (await client.get(TEAMS.path))["items"]}


async def write_team_status(client: Client, team: Team, status: Manifest) -> None:
    """It replaces the whole: a merge patch would keep in `lastValid` what an edit has removed."""
    patch = [
        {"op": "test", "path": "/metadata/uid", "value": team.uid},
        {"op": "add", "path": "/status", "value": status},
    ]
    headers = {"Content-Type": "application/json-patch+json"}
    await client.send("PATCH", f"{TEAMS.path}/{team.name}/status", patch, headers=headers)


async def post_invalid(client: Client, team: Team, message: str) -> None:
    """Once for each edit."""
    subject = {"apiVersion": TEAMS.api_version, "kind": TEAMS.kind, "name": team.name, "uid": team.uid}
    await post_warning(client, subject, "Invalid", message, once_for=f"{team.uid}/{team.generation}")
