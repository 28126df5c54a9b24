"""The arguments of `berth explain`."""

from pathlib import Path
from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext, Namespace, Output, SchedulerNames
from extender.model.names import SCHEDULER_NAME


def explain(
    pod: Annotated[
        str | None, typer.Argument(help="A pod's name, or KIND/NAME such as job/train. With -f, a node's name.")
    ] = None,
    node: Annotated[str | None, typer.Argument(help="Explain only this node.")] = None,
    file: Annotated[
        Path | None,
        typer.Option("--filename", "-f", help="A pod, Job or Deployment not yet submitted; - is standard input."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Add the best nodes' ranking keys and kube-scheduler's message.")
    ] = False,
    scheduler_name: SchedulerNames = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Namespace = None,
    output: Output = None,
) -> None:
    """Say when a job or a pod should start, why it waits and what is in its way. It only reads the cluster.

    Example: berth explain job/train -n ml
    """
    from extender.cli.explain.run import run_explain

    run_explain(
        pod=pod,
        node=node,
        file=file,
        verbose=verbose,
        schedulers=scheduler_name or [SCHEDULER_NAME],
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
