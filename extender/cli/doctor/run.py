"""`berth doctor`."""

from collections.abc import Awaitable

import typer

from extender.cli.cluster import with_client
from extender.cli.doctor import bookings, installation
from extender.cli.doctor.finding import Finding, Level
from extender.cli.doctor.leaving import check_leaving
from extender.cli.doctor.setup import find_deployment, find_setup, is_sandbox
from extender.cli.doctor.teams import check_teams
from extender.cli.doctor.viewer import check_viewer, find_viewer, is_trial
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.cli.terminal import one_line, say
from extender.kube.api.client import ApiError, Client

_STYLES = {Level.OK: "green", Level.WARNING: "yellow", Level.ERROR: "red"}
_SANDBOX = Finding("sandbox", Level.OK, "Berth runs as a plain process here, so no role, Lease or pod is checked.")


def run_doctor(
    *,
    uninstall: bool,
    url: str | None,
    schedulers: list[str],
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    output: Format | None,
) -> None:
    async def check(client: Client) -> list[Finding]:
        if uninstall:
            return await check_leaving(client, schedulers)
        return await _check(client, namespace, url, schedulers)

    findings = with_client(kubeconfig, context, check)
    if output:
        print_data({"findings": findings}, output)
    for finding in () if output else findings:
        say(f"{finding.level:8}{finding.check}: {one_line(finding.message)}", _STYLES[finding.level])
        if finding.advice:
            say(f"{'':8}{finding.advice}")
    if any(finding.level is Level.ERROR for finding in findings):
        raise typer.Exit(1)


async def _check(client: Client, namespace: str | None, url: str | None, schedulers: list[str]) -> list[Finding]:
    deployment = await find_deployment(client, namespace)
    setup = await find_setup(client, deployment, namespace)
    in_sandbox = await is_sandbox(client)
    viewer = None if in_sandbox else await find_viewer(client, setup.namespace)
    checks = {"versions": installation.check_versions(client, deployment), "crds": installation.check_crds(client)}
    if setup.user or not (viewer and is_trial(viewer)):
        if not in_sandbox:
            checks["permissions"] = installation.check_permissions(client, setup)
            checks["leader"] = installation.check_leader(client, setup)
        if url or not in_sandbox:
            checks["watches"] = installation.check_watches(client, setup, url)
        checks |= {
            "claimed nodes": bookings.check_exposure(client, schedulers),
            "bookings": bookings.check_risks(client),
            "booked room": bookings.check_intruders(client, schedulers),
            "teams": check_teams(client),
        }
    findings = [await _attempt(name, check) for name, check in checks.items()]
    if in_sandbox:
        findings.append(_SANDBOX)
    return [*findings, check_viewer(viewer)] if viewer else findings


async def _attempt(name: str, check: Awaitable[Finding]) -> Finding:
    try:
        return await check
    except ApiError as error:
        return Finding(
            name, Level.WARNING, f"Not checked: {error}", "Mend the errors above, or run as an administrator."
        )
