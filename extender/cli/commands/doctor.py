"""The arguments of `berth doctor`."""

from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext, Output, SchedulerNames
from extender.model.names import SCHEDULER_NAME


def doctor(
    uninstall: Annotated[bool, typer.Option("--uninstall", help="List what removing Berth would strand.")] = False,
    url: Annotated[
        str | None, typer.Option(help="Berth's status address, if the API server cannot proxy to it.")
    ] = None,
    scheduler_name: SchedulerNames = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Berth's. Found if omitted.")] = None,
    output: Output = None,
) -> None:
    """Check an installation. Exits with 1 if it finds an error.

    Example: berth doctor --uninstall
    """
    from extender.cli.doctor.run import run_doctor

    run_doctor(
        uninstall=uninstall,
        url=url,
        schedulers=scheduler_name or [SCHEDULER_NAME],
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
