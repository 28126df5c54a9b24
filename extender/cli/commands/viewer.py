"""The arguments of `berth viewer`."""

from typing import Annotated

import typer

from extender.cli.options import SchedulerNames
from extender.model.names import HOME_NAMESPACE, SCHEDULER_NAME, VIEWER_PORT


def viewer(
    kubeconfig: Annotated[
        str | None, typer.Option(help="Defaults to the pod's ServiceAccount, else as kubectl.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Its port on loopback.")] = VIEWER_PORT,
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="Berth's own namespace.")] = HOME_NAMESPACE,
    scheduler_name: SchedulerNames = None,
    trial: Annotated[bool, typer.Option("--trial", help="Say beside each answer that Berth is not running.")] = False,
) -> None:
    """Serve the page, and answer the commands of those who may not list the cluster. The chart runs it.

    Example: berth viewer --kubeconfig ~/.kube/config --port 8765
    """
    import asyncio

    from extender.kube.api.access import Access
    from extender.server.logs import set_up_logs
    from extender.server.viewer import run_viewer

    set_up_logs()
    access = Access(kubeconfig, prefers_pod=True)
    asyncio.run(run_viewer(access, port, scheduler_name or [SCHEDULER_NAME], namespace, is_trial=trial))
