"""The arguments of `berth drain`."""

from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext, Output, SchedulerNames
from extender.model.names import SCHEDULER_NAME


def drain(
    selector: Annotated[str, typer.Option("--selector", "-l", help="The nodes to drain, such as pool=a100.")],
    name: Annotated[str | None, typer.Argument(help="The MaintenanceWindow's name. Defaults to one made up.")] = None,
    start: Annotated[str | None, typer.Option(help="Local time, or with a zone, or +2h. Defaults to now.")] = None,
    duration: Annotated[str | None, typer.Option("--for", help="No turn begins after this long.")] = None,
    max_unavailable: Annotated[str, typer.Option(help="Nodes out at once: a number or a percentage.")] = "1",
    job_wait: Annotated[str, typer.Option(help="How long pods of Jobs and gangs get to finish.")] = "1h",
    wait: Annotated[bool, typer.Option(help="Show progress until it is complete.")] = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the order, the moves, the blockers and the bookings.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before putting bookings at risk.")] = False,
    scheduler_name: SchedulerNames = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Ignored, as by kubectl drain.")] = None,
    output: Output = None,
) -> None:
    """Roll a pool of nodes through maintenance, so that each pod moves once.

    Example: berth drain -l pool=a100 --start '2027-01-17 02:00' --for 4h
    """
    from extender.cli.drain import run_drain

    run_drain(
        selector=selector,
        name=name,
        start=start,
        duration=duration,
        max_unavailable=max_unavailable,
        job_wait=job_wait,
        wait=wait,
        dry_run=dry_run,
        yes=yes,
        schedulers=scheduler_name or [SCHEDULER_NAME],
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
