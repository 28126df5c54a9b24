"""The sandbox: a real control plane, Berth and its kube-scheduler."""

import secrets
import shutil
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import trustme
import urllib3
import yaml

from extender.kube.api.resource import collection_path
from extender.kube.install.scheduler_config import scheduler_config
from extender.kube.kinds import API_VERSION
from extender.kube.manifests.files import read_manifests
from extender.sandbox.api import Api
from extender.sandbox.binaries import KUBERNETES, control_plane
from extender.sandbox.processes import Process, free_port

# A wheel carries a copy of the CRDs. A checkout has only the originals.
_PACKAGED_CRDS = Path(__file__).parent / "crds"
CRDS = _PACKAGED_CRDS if _PACKAGED_CRDS.is_dir() else Path(__file__).parents[2] / "manifests" / "crds"


class Sandbox:
    """Entering starts etcd and the API server. `start_all`, or its parts, start the rest.

    `seed` decides how long each pod takes to start and to exit. With None, both take no time. `gates` are
    the features to turn on.
    """

    def __init__(
        self,
        version: str = KUBERNETES,
        api_server_flags: Sequence[str] = (),
        seed: int | None = 1,
        gates: Sequence[str] = (),
    ) -> None:
        self._seed = seed
        self._gates = [f"--feature-gates={gate}=true" for gate in gates]
        self._api_server_flags = api_server_flags
        self.bin = control_plane(version)
        self.folder = Path(tempfile.mkdtemp(prefix="berth-sandbox-"))
        self.ca = self.folder / "ca.crt"
        self.kubeconfig = self.folder / "kubeconfig"
        self.berth_address = f"127.0.0.1:{free_port()}"
        self.berth_url = f"http://{self.berth_address}"
        self.processes: dict[str, Process] = {}
        self.token = secrets.token_hex(16)
        self._api_port = free_port()
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self.api = Api(f"https://127.0.0.1:{self._api_port}", self.ca, self.token)

    def __enter__(self) -> Self:
        try:
            self._write_credentials()
            self._start_etcd()
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self.processes)):
            self.stop(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start_all(self) -> None:
        self.start_workloads()
        self.install_crds()
        self.start_stock_scheduler()
        self.start_berth()
        self.start_berth_scheduler()

    def run(self, name: str, *command: object) -> Process:
        """Start a program, in place of any that runs under this name."""
        self.stop(name)
        self.processes[name] = Process(command, self.folder / f"{name}.log")
        return self.processes[name]

    def stop(self, name: str) -> None:
        """End a program with SIGKILL."""
        if name in self.processes:
            self.processes.pop(name).stop()

    def install_crds(self) -> None:
        for path in sorted(CRDS.glob("*.yaml")):
            for crd in self.api.create_all(read_manifests(path)):
                served = collection_path(API_VERSION, crd["spec"]["names"]["plural"])
                self.processes["kube-apiserver"].wait_until(partial(self.api.has, served))

    def start_workloads(self) -> None:
        """Start the controller manager and the stand-in for the kubelet."""
        self.run(
            "kube-controller-manager",
            self.bin / "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            # With no kubelet to send heartbeats, the lifecycle controller would evict everything.
            "--controllers=*,-nodelifecycle,-ttl",
            "--pvclaimbinder-sync-period=1s",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            *self._gates,
        )
        seed = () if self._seed is None else (self._seed,)
        self.run("kubelet", sys.executable, "-m", "extender.sandbox.kubelet", self.kubeconfig, *seed)

    def start_berth(self, *, kubeconfig: Path | None = None) -> None:
        access = ("--kubeconfig", kubeconfig or self.kubeconfig)
        berth = self.run("berth", sys.executable, "-m", "extender", "serve", *access, "--listen", self.berth_address)
        berth.wait_until(lambda: answers(f"{self.berth_url}/readyz"))

    def start_berth_scheduler(self) -> None:
        self.start_scheduler("berth-scheduler", scheduler_config(self.berth_url))

    def start_stock_scheduler(self, **profile: object) -> None:
        """kube-scheduler at its defaults but for `profile`, with the same API rate limits as Berth's."""
        berths = scheduler_config(self.berth_url)
        shared = {key: berths[key] for key in ("apiVersion", "kind", "clientConnection")}
        self.start_scheduler(
            "stock-scheduler", shared | {"profiles": [{"schedulerName": "default-scheduler", **profile}]}
        )

    def start_scheduler(self, name: str, config: dict[str, Any]) -> None:
        """With only one of each scheduler there is nothing to elect, and a restart need not wait for a Lease."""
        connection = config["clientConnection"] | {"kubeconfig": str(self.kubeconfig)}
        path = self.folder / f"{name}.yaml"
        path.write_text(
            yaml.safe_dump(config | {"clientConnection": connection, "leaderElection": {"leaderElect": False}})
        )
        self.run(name, self.bin / "kube-scheduler", f"--config={path}", "--secure-port=0", *self._gates)

    def write_kubeconfig(self, path: Path, *, token: str = "", server: str = "") -> Path:
        cluster = {"server": server or self.api.url, "certificate-authority": str(self.ca)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token or self.token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        path.write_text(yaml.safe_dump(kubeconfig))
        return path

    def start_api_server(self) -> None:
        server = self.run(
            "kube-apiserver",
            self.bin / "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._api_port}",
            f"--tls-cert-file={self.folder / 'server.pem'}",
            f"--tls-private-key-file={self.folder / 'server.pem'}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--service-account-key-file={self.folder / 'accounts.key'}",
            f"--service-account-signing-key-file={self.folder / 'accounts.key'}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self._api_server_flags,
            # With that gate, kube-scheduler waits for a list of DeviceTaintRules.
            *(["--runtime-config=resource.k8s.io/v1alpha3=true"] if "DRADeviceTaints" in str(self._gates) else []),
            *self._gates,
        )
        server.wait_until(lambda: self.api.has("/readyz") and self.api.has("/api/v1/namespaces/default"))

    def _start_etcd(self) -> None:
        peer = f"http://127.0.0.1:{free_port()}"
        etcd = self.run(
            "etcd",
            self.bin / "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--heartbeat-interval=10",
            "--election-timeout=100",
            "--unsafe-no-fsync",
        )
        etcd.wait_until(lambda: answers(f"{self.etcd_url}/health"))

    def _write_credentials(self) -> None:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        server = authority.issue_cert("127.0.0.1", "localhost")
        server.private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        trustme.CA().private_key_pem.write_to_path(self.folder / "accounts.key")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.write_kubeconfig(self.kubeconfig)


def answers(url: str) -> bool:
    try:
        return urllib3.request("GET", url, retries=False, timeout=5).status == 200
    except urllib3.exceptions.HTTPError:
        return False
