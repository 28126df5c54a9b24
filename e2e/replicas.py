"""Two replicas of the chart's pod on one machine, each with a host name and a proxy of its own."""

import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from e2e.chart import ChartSandbox, Replica
from e2e.harness import Cluster, until
from e2e.proxy import Proxy
from extender.sandbox.processes import free_port

_UNSHARE = ["unshare", "--map-root-user", "--uts"]


def on_host(name):
    """The words that give a command this host name, by which Berth knows its own kube-scheduler's Lease."""
    if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not let a process have a host name of its own")
    return [*_UNSHARE, "sh", "-c", f'hostname {name} && exec "$@"', "sh"]


@contextmanager
def two_replicas():
    """The cluster, the leader and the standby."""
    with ChartSandbox() as box, ExitStack() as proxies:
        box.install()
        replicas = []
        for name, address in (("one", box.berth_address), ("two", f"127.0.0.1:{free_port()}")):
            replica = Replica(box, name, address, on_host(name))
            replica.proxy = proxies.enter_context(Proxy(box))
            replica.start_scheduler(box.account)
            replica.start_berth(replica.proxy.kubeconfig)
            replicas.append(replica)
            until(replicas[0].leads)
        yield Cluster(box, "default-test"), *replicas


def kill(replica):
    for name in (replica.name, f"{replica.name}-scheduler"):
        replica.box.stop(name)
