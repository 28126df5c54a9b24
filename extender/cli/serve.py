"""`berth serve`: the extender and the operator, wired to one state on one event loop."""

import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from extender.kube.api.access import Access
from extender.model.errors import InputError, quoted
from extender.model.names import SCHEDULER_NAME
from extender.server.listeners import parse_address, server_tls
from extender.server.logs import set_up_logs
from extender.server.run import Listeners, run_server
from extender.state.cluster import State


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
    if (tls_key or client_ca) and not tls_cert:
        raise InputError("--tls-key and --client-ca need --tls-cert")
    verbs = parse_address("--listen", listen, server_tls(tls_cert, tls_key, client_ca) if tls_cert else None)
    if not verbs.is_loopback and not client_ca:
        raise InputError(
            f"--listen: whoever reaches {verbs} could bind pods; use loopback, or give --tls-cert and --client-ca"
        )
    if bool(adopt_listen) != bool(adopt_cert):
        raise InputError("--adopt-listen and --adopt-cert go together")
    if follow_lease is not None and not re.fullmatch(r"[-a-z0-9]+/[-.a-z0-9]+", follow_lease):
        raise InputError(f"--follow-lease: {quoted(follow_lease)} is not NS/NAME; write it like berth-system/berth")
    listeners = Listeners(
        verbs,
        parse_address("--status-listen", status_listen) if status_listen else None,
        parse_address("--adopt-listen", adopt_listen, server_tls(adopt_cert, adopt_key))
        if adopt_listen and adopt_cert
        else None,
    )
    set_up_logs()
    # numpy gives up the interpreter's lock many times in each decision, and kopf's thread would keep it for 5 ms.
    sys.setswitchinterval(0.0002)
    state = State(scheduler_name or [SCHEDULER_NAME], started=int(time.time()))
    uvloop.run(run_server(state, Access(kubeconfig, prefers_pod=True), listeners, follow_lease))
