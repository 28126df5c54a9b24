"""The arguments of `berth timeline`."""

from pathlib import Path
from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext, SchedulerNames, TimelineFormat
from extender.model.names import SCHEDULER_NAME
from extender.model.selectors import ZONE


def timeline(
    selector: Annotated[str | None, typer.Option("--selector", "-l", help="The nodes to show.")] = None,
    resource: Annotated[str | None, typer.Option(help="The resource to draw. Defaults to GPUs, or else cpu.")] = None,
    duration: Annotated[str, typer.Option("--for", help="How far ahead to look.")] = "24h",
    group_by: Annotated[str, typer.Option(metavar="LABEL", help="How the page groups many nodes.")] = ZONE,
    html: Annotated[Path | None, typer.Option(help="Write one self-contained page.")] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Serve a live page on loopback.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="For --serve.")] = 8765,
    scheduler_name: SchedulerNames = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", help="List only its waiting pods or, in a calendar, its bookings."),
    ] = None,
    output: Annotated[
        TimelineFormat | None,
        typer.Option(
            "--output", "-o", case_sensitive=False, help="Print data, or bookings and windows for a calendar."
        ),
    ] = None,
) -> None:
    """Draw nodes against time, with pods, reservations and maintenance. It only reads the cluster.

    Example: berth timeline -l pool=a100 --for 3d --html timeline.html
    """
    from extender.cli.timeline.run import run_timeline

    run_timeline(
        selector=selector,
        resource=resource,
        duration=duration,
        group_by=group_by,
        html=html,
        serve=serve,
        port=port,
        schedulers=scheduler_name or [SCHEDULER_NAME],
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
