"""The chart's two replicas, behind one proxy, and what a kubelet would do for them."""

import re
import sys
from pathlib import Path

from e2e.chart import LEASE, Replica
from extender.sandbox.binaries import SandboxError
from extender.sandbox.cluster import answers
from extender.sandbox.processes import free_port


def on_host(name):
    return ["unshare", "--map-root-user", "--uts", "sh", "-c", f'hostname {name} && exec "$@"', "sh"]


class TamperedReplica(Replica):
    sabotage = ()

    def start_berth(self, kubeconfig):
        program = sys.executable, "-m", "e2e.soak.tampered", ",".join(self.sabotage)
        process = self.box.run(
            self.name, *self.prefix, *program, *self._command("berth")[1:], f"--kubeconfig={kubeconfig}"
        )
        process.wait_until(lambda: answers(f"http://{self.address}/healthz"))


class Replicas:
    def __init__(self, box, proxy, sabotage):
        self._box, self._proxy = box, proxy
        self.both = [TamperedReplica(box, name, f"127.0.0.1:{free_port()}", on_host(name)) for name in ("one", "two")]
        for replica in self.both:
            replica.sabotage = sabotage
            self.restart_scheduler(replica)
            self.restart_berth(replica)

    def leader(self):
        """The one that does lead, or else the one that did."""
        holder = self._box.api.get(LEASE)["spec"].get("holderIdentity", "")
        return self.both[holder.startswith("two_")]

    def restart_berth(self, replica):
        replica.start_berth(self._proxy.kubeconfig)

    def restart_scheduler(self, replica):
        replica.start_scheduler(self._box.account)

    def keep_running(self):
        """kube-scheduler exits when it loses its Lease. Berth must never exit."""
        for replica in self.both:
            self._box.processes[replica.name].check()
            try:
                self._box.processes[f"{replica.name}-scheduler"].check()
            except SandboxError:
                self.restart_scheduler(replica)

    def resident_mib(self):
        """Of the larger."""
        statuses = (Path(f"/proc/{self._box.processes[each.name].pid}/status").read_text() for each in self.both)
        return max(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) for status in statuses) // 1024

    def tracebacks(self):
        """Those that pass through Berth's code. kopf logs one of its own for each failed request."""
        logs = ((self._box.folder / f"{each.name}.log").read_text() for each in self.both)
        return [line for log in logs for line in log.splitlines() if "Traceback" in line and "/extender/" in line]
