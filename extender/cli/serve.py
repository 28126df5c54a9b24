"""`berth serve`: the extender and the operator, wired to one state on one event loop."""

import re
import sys
import time
from pathlib import Path

import uvloop

from extender.kube.api.access import Access
from extender.model.errors import InputError, quoted
from extender.model.names import HOME_NAMESPACE
from extender.server.listeners import parse_address, server_tls
from extender.server.logs import set_up_logs
from extender.server.run import Listeners, run_server
from extender.state.cluster import State


def run_serve(
    *,
    kubeconfig: str | None,
    listen: str,
    status_listen: str | None,
    follow_lease: str | None,
    schedulers: list[str],
    tls_cert: Path | None,
    tls_key: Path | None,
    client_ca: Path | None,
    adopt_listen: str | None,
    adopt_cert: Path | None,
    adopt_key: Path | None,
) -> None:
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
    state = State(schedulers, started=int(time.time()))
    state.tenants.home = follow_lease.partition("/")[0] if follow_lease else HOME_NAMESPACE
    uvloop.run(run_server(state, Access(kubeconfig, prefers_pod=True), listeners, follow_lease))
