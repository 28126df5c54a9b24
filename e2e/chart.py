"""The default back end: a sandbox in which Berth and its kube-scheduler run as the installed chart says."""

import os
import subprocess
import sys
import warnings
from base64 import b64decode

import urllib3
import yaml

from e2e.harness import ROOT
from extender.sandbox.binaries import installed
from extender.sandbox.cluster import Sandbox, answers
from extender.sandbox.processes import free_port

CHART = ROOT / "charts" / "berth"
HOME = "berth-system"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{HOME}/leases/berth"
WEBHOOK = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/berth-adopt"


def tool(name):
    return installed("tools", ["kubernetes-helm", "actionlint", "kubernetes-kind"]) / name


def helm(*words, kubeconfig=os.devnull, check=True):
    done = subprocess.run(
        [tool("helm"), *words, "-n", HOME, "--kubeconfig", kubeconfig], capture_output=True, text=True
    )
    assert (done.returncode == 0) == check, done.stdout + done.stderr
    return done.stdout if check else done.stderr


def render(*words, version="1.34.3"):
    return [
        each for each in yaml.safe_load_all(helm("template", "berth", CHART, "--kube-version", version, *words)) if each
    ]


class Replica:
    """One pod of the chart's Deployment, as two processes. Only ports, paths and credentials are changed."""

    def __init__(self, box, name, address, prefix=()):
        self.box, self.name, self.address, self.prefix = box, name, address, prefix
        self.adopt_port, self.scheduler_port = free_port(), free_port()

    def start_berth(self, kubeconfig):
        command = self._command("berth")
        process = self.box.run(
            self.name, *self.prefix, sys.executable, "-m", "extender", *command[1:], f"--kubeconfig={kubeconfig}"
        )
        process.wait_until(lambda: answers(f"http://{self.address}/healthz"))
        return process

    def start_scheduler(self, kubeconfig):
        text = self.box.api.get(f"/api/v1/namespaces/{HOME}/configmaps/berth")["data"]["config.yaml"]
        config = yaml.safe_load(text.replace("127.0.0.1:8888", self.address))
        config["clientConnection"]["kubeconfig"] = str(kubeconfig)
        (self.box.folder / f"{self.name}-config.yaml").write_text(yaml.safe_dump(config))
        command = self._command("kube-scheduler")
        self.box.run(
            f"{self.name}-scheduler", *self.prefix, self.box.bin / command[0], *command[1:], "--bind-address=127.0.0.1"
        )

    def leads(self):
        return b"\nberth_leader 1" in urllib3.request("GET", f"http://{self.address}/metrics").data

    def probe_scheduler(self, probe):
        """Whether that probe of the kube-scheduler container passes. Like the kubelet, it checks no certificate."""
        url = f"https://127.0.0.1:{self.scheduler_port}{self._container('kube-scheduler')[probe]['httpGet']['path']}"
        try:
            with warnings.catch_warnings(action="ignore"):
                return urllib3.PoolManager(cert_reqs="CERT_NONE", retries=False).request("GET", url).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def mount_certificate(self):
        """What the kubelet does at the start, and again some time after the Secret changes."""
        secret = next(each["secret"]["secretName"] for each in self._pod()["volumes"] if each["name"] == "adopt")
        for name, data in self.box.api.get(f"/api/v1/namespaces/{HOME}/secrets/{secret}")["data"].items():
            (self.box.folder / f"adopt-{name}").write_bytes(b64decode(data))

    def _pod(self):
        return self.box.api.get(f"/apis/apps/v1/namespaces/{HOME}/deployments/berth")["spec"]["template"]["spec"]

    def _container(self, name):
        return next(each for each in self._pod()["containers"] if each["name"] == name)

    def _command(self, container):
        command = "\n".join(self._container(container)["command"])
        if "/etc/adopt" in command:
            self.mount_certificate()
        changes = {
            "127.0.0.1:8888": self.address,
            "=:8080": f"=127.0.0.1:{free_port()}",
            "=:8443": f"=127.0.0.1:{self.adopt_port}",
            "=10259": f"={self.scheduler_port}",
            "/etc/berth/": f"{self.box.folder}/{self.name}-",
            "/etc/adopt/": f"{self.box.folder}/adopt-",
        }
        for old, new in changes.items():
            command = command.replace(old, new)
        return command.split("\n")


class ChartSandbox(Sandbox):
    def start_all(self):
        self.start_workloads()
        self.start_stock_scheduler()
        self.install()
        self.replica.start_scheduler(self.account)
        self.start_berth()

    def install(self, *words):
        # The chart's own pods wait for a node that never comes, since they run as processes here.
        self.helm("upgrade", "--install", "berth", CHART, "--create-namespace", "--set=nodeSelector.real=node", *words)
        self.take_account()

    def take_account(self):
        self.berth_token = self.issue_token()
        self.account = self.write_kubeconfig(self.folder / "account", token=self.berth_token)
        self.replica = Replica(self, "berth", self.berth_address)

    def helm(self, *words, **options):
        return helm(*words, kubeconfig=self.kubeconfig, **options)

    def route_webhook(self):
        """There is no network here, so the adoption webhook's Service points at this machine."""
        self.api.request("DELETE", f"/api/v1/namespaces/{HOME}/services/berth")
        spec = {"type": "ExternalName", "externalName": "localhost"}
        self.api.create(
            {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "berth", "namespace": HOME}, "spec": spec}
        )
        hooks = self.api.get(WEBHOOK)["webhooks"]
        hooks[0]["clientConfig"]["service"]["port"] = self.replica.adopt_port
        self.api.request("PATCH", WEBHOOK, {"webhooks": hooks})

    def issue_token(self, **spec):
        path = f"/api/v1/namespaces/{HOME}/serviceaccounts/berth/token"
        return self.api.request("POST", path, {"spec": spec})["status"]["token"]

    def start_berth(self, *, kubeconfig=None):
        self.replica.start_berth(kubeconfig or self.account).wait_until(self.replica.leads)

    def start_berth_scheduler(self):
        """Deleting the Lease spares the wait for it to lapse."""
        self.stop("berth-scheduler")
        self.api.request("DELETE", LEASE)
        self.replica.start_scheduler(self.account)
        self.processes["berth-scheduler"].wait_until(lambda: self.api.has(LEASE))
