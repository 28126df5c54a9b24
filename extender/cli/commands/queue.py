"""The arguments of `berth queue`."""

from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext, Namespace, Output, SchedulerNames
from extender.model.names import SCHEDULER_NAME


def queue(
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A", help="List everyone's work.")] = False,
    scheduler_name: SchedulerNames = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Namespace = None,
    output: Output = None,
) -> None:
    """List what runs and what waits, a line to a workload, with when it starts and why. It only reads the cluster.

    Example: berth queue -A
    """
    from extender.cli.queue import run_queue

    run_queue(
        all_namespaces=all_namespaces,
        schedulers=scheduler_name or [SCHEDULER_NAME],
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
