"""The arguments of `berth serve`."""

from pathlib import Path
from typing import Annotated

import typer

from extender.model.names import SCHEDULER_NAME


def serve(
    kubeconfig: Annotated[
        str | None, typer.Option(help="Defaults to the pod's ServiceAccount, else as kubectl.")
    ] = None,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to serve the verbs.")] = "127.0.0.1:8888",
    status_listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="A second address, for health and metrics only.")
    ] = None,
    follow_lease: Annotated[
        str | None, typer.Option(metavar="NS/NAME", help="Operate only while this host's kube-scheduler holds it.")
    ] = None,
    scheduler_name: Annotated[
        list[str] | None, typer.Option(help="The profiles of the kube-scheduler that calls Berth. Defaults to berth.")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="The certificate for the verbs.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its key, if that is not in the same file.")] = None,
    client_ca: Annotated[Path | None, typer.Option(help="The CA of the clients that may call the verbs.")] = None,
    adopt_listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where to serve the admission webhook.")
    ] = None,
    adopt_cert: Annotated[Path | None, typer.Option(help="The webhook's certificate.")] = None,
    adopt_key: Annotated[Path | None, typer.Option(help="Its key, if that is not in the same file.")] = None,
) -> None:
    """Run the extender and the operator.

    Example: berth serve --kubeconfig ~/.kube/config --listen 127.0.0.1:8888
    """
    from extender.cli.serve import run_serve

    run_serve(
        kubeconfig=kubeconfig,
        listen=listen,
        status_listen=status_listen,
        follow_lease=follow_lease,
        schedulers=scheduler_name or [SCHEDULER_NAME],
        tls_cert=tls_cert,
        tls_key=tls_key,
        client_ca=client_ca,
        adopt_listen=adopt_listen,
        adopt_cert=adopt_cert,
        adopt_key=adopt_key,
    )
