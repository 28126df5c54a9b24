"""The arguments of `berth explain`."""

from pathlib import Path
from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext, Namespace, Output, SchedulerNames
from extender.model.names import SCHEDULER_NAME


def explain(
    pod: Annotated[str | None, typer.Argument(help="The pod's name. With -f, a node's.")] = None,
    node: Annotated[str | None, typer.Argument(help="Explain only this node.")] = None,
    file: Annotated[
        Path | None, typer.Option("--filename", "-f", help="A pod, Job or Deployment not yet submitted.")
    ] = None,
    scheduler_name: SchedulerNames = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Namespace = None,
    output: Output = None,
) -> None:
    """Say why a pod waits, where it would go and when it should start. It only reads the cluster.

    Example: berth explain train-0 -n ml
    """
    from extender.cli.explain.run import run_explain

    run_explain(
        pod=pod,
        node=node,
        file=file,
        schedulers=scheduler_name or [SCHEDULER_NAME],
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
