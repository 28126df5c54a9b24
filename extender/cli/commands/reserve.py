"""The arguments of `berth reserve`."""

from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext, Namespace, Output
from extender.model.resources import GPU


def reserve(
    name: Annotated[str, typer.Argument(help="The Reservation's name.")],
    owners: Annotated[str, typer.Option(metavar="SELECTOR", help="The pods that may use it, such as run=big.")],
    gpus: Annotated[int, typer.Option(min=0, help="GPUs in all, with their nodes' share of CPU and memory.")] = 0,
    nodes: Annotated[int, typer.Option(min=0, help="Whole nodes, in place of --gpus.")] = 0,
    start: Annotated[
        str | None, typer.Option(help="Local time, or with a zone, or +2h. Defaults to as soon as possible.")
    ] = None,
    duration: Annotated[str | None, typer.Option("--for", help="Such as 12h. Defaults to until deleted.")] = None,
    selector: Annotated[str | None, typer.Option("--selector", "-l", help="The nodes to book among.")] = None,
    tolerate: Annotated[list[str] | None, typer.Option(metavar="KEY", help="A taint to tolerate.")] = None,
    topology: Annotated[str | None, typer.Option(metavar="LABEL", help="All nodes share this label's value.")] = None,
    gpu_resource: Annotated[str, typer.Option(help="The resource that --gpus counts.")] = GPU,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and show it, but do not create it.")] = False,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Namespace = None,
    output: Output = None,
) -> None:
    """Book GPUs or nodes for a time, and wait for the verdict. Exits with 1 if it stays Pending.

    Example: berth reserve training --gpus 16 --start '2027-01-15 20:00' --for 12h --owners run=big
    """
    from extender.cli.reserve import run_reserve

    run_reserve(
        name=name,
        owners=owners,
        gpus=gpus,
        nodes=nodes,
        start=start,
        duration=duration,
        selector=selector,
        tolerate=tolerate,
        topology=topology,
        gpu_resource=gpu_resource,
        dry_run=dry_run,
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
