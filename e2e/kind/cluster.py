"""A kind cluster of a control plane, two workers and two spares, and what an operator can do to its machines."""

import json
import shutil
import tempfile
from base64 import b64decode
from pathlib import Path

import yaml

from e2e.chart import tool
from e2e.harness import condition_of, until
from e2e.kind.programs import docker, run
from extender.sandbox.api import Api
from extender.sandbox.binaries import control_plane

NAME = "berth-e2e"
CONTROL_PLANE = f"{NAME}-control-plane"
WORKERS = [f"{NAME}-worker", f"{NAME}-worker2"]
SPARES = [f"{NAME}-worker3", f"{NAME}-worker4"]
"""Workers with no GPUs, so that a drain can be under way while the others are full."""
_NODES = [CONTROL_PLANE, *WORKERS, *SPARES]
GPU = "nvidia.com/gpu"
OFFLINE = yaml.safe_load(Path(__file__).with_name("offline.yaml").read_text())

# Containers share the host's boot ID. /run is empty after each start, so this gives a node a new one each time.
_BOOT_ID = """[Service]
ExecStartPre=/bin/sh -ec 'test ! -e /run/boot_id || exit 0; cd /proc/sys/kernel/random; \
cat uuid >/run/boot_id; mount --bind /run/boot_id boot_id'
"""


class Kind:
    """It has the attributes of a Sandbox that `harness.Cluster` reads."""

    def __init__(self, images):
        self.images = images
        self.bin = control_plane()
        self.folder = Path(tempfile.mkdtemp(prefix="berth-kind-"))
        self.kubeconfig = self.folder / "kubeconfig"

    def create(self):
        pools = ["gpu"] * len(WORKERS) + ["spare"] * len(SPARES)
        nodes = [{"role": "control-plane"}, *({"role": "worker", "labels": {"pool": pool}} for pool in pools)]
        config = {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes}
        text = yaml.safe_dump(config | (OFFLINE if self.images.offline else {}))
        options = ["--config=-", f"--image={self.images.node()}", f"--kubeconfig={self.kubeconfig}"]
        self._kind("create", "cluster", *options, input=text)

    def prepare(self):
        self.api = self._connect()
        self.load(self.images.berth(), self.images.busybox())
        for name in _NODES:
            self._join_pod_network(name)
            self._until_ready(name)
        for name in [*WORKERS, *SPARES]:
            self.write(name, "/etc/systemd/system/kubelet.service.d/boot-id.conf", _BOOT_ID)
        for name in WORKERS:
            self.offer_gpus(name, 8)

    def load(self, *images):
        self._kind("load", "docker-image", *images)

    def remove(self):
        self._kind("delete", "cluster", f"--kubeconfig={self.kubeconfig}")
        shutil.rmtree(self.folder)

    def shell(self, name, script, **options):
        return docker("exec", "--interactive", name, "sh", "-ec", script, **{"input": "", **options})

    def write(self, name, path, text):
        """The file appears whole, since the kubelet and containerd watch their folders."""
        self.shell(name, f"mkdir -p {Path(path).parent}; cat >/etc/.draft; mv /etc/.draft {path}", input=text)

    def offer_gpus(self, name, count):
        """Do a device plugin's part."""
        gpus = {GPU: str(count)}
        self.api.patch(self._node(name), {"status": {"capacity": gpus, "allocatable": gpus}}, "status")

    def stop_node(self, name):
        docker("stop", name)

    def start_node(self, name):
        """The node comes back without its GPUs, as one does before its device plugin has started."""
        boot = self._node(name)["status"]["nodeInfo"]["bootID"]
        self.offer_gpus(name, 0)
        docker("start", name)
        until(lambda: self._node(name)["status"]["nodeInfo"]["bootID"] != boot, f"{name} to boot", 120)
        self._join_pod_network(name)
        self._until_ready(name)

    def restore_workers(self):
        for name in [*WORKERS, *SPARES]:
            if docker("inspect", "--format={{.State.Running}}", name).strip() != "true":
                self.start_node(name)
        for name in WORKERS:
            self.offer_gpus(name, 8)

    def _kind(self, *words, **options):
        return run(tool("kind"), *words, f"--name={NAME}", **options)

    def _node(self, name):
        return self.api.get(f"/api/v1/nodes/{name}")

    def _until_ready(self, name):
        def is_ready():
            node = self._node(name)
            taints = [taint["key"] for taint in node["spec"].get("taints", [])]
            is_tainted = any(key.endswith(("/not-ready", "/unreachable")) for key in taints)
            return condition_of(node, "Ready").get("status") == "True" and not is_tainted

        until(is_ready, lambda: f"{name} to be Ready: {condition_of(self._node(name), 'Ready')}", 120)

    def _connect(self):
        kubectl = [self.bin / "kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}", "-n=default"]
        run(*kubectl, "create", "serviceaccount", "e2e")
        run(
            *kubectl,
            "create",
            "clusterrolebinding",
            "e2e",
            "--clusterrole=cluster-admin",
            "--serviceaccount=default:e2e",
        )
        cluster = yaml.safe_load(self.kubeconfig.read_text())["clusters"][0]["cluster"]
        ca = self.folder / "ca.crt"
        ca.write_bytes(b64decode(cluster["certificate-authority-data"]))
        return Api(cluster["server"], ca, run(*kubectl, "create", "token", "e2e", "--duration=2h").strip())

    def _join_pod_network(self, name):
        """The official image has a network add-on. Ours gets a range for its pods, and routes to the others'."""
        if not self.images.offline:
            return
        for other in _NODES:
            pods = until(lambda other=other: self._node(other)["spec"].get("podCIDR"), f"a pod range on {other}")
            if other == name:
                addresses = {"type": "host-local", "subnet": pods, "routes": [{"dst": "0.0.0.0/0"}]}
                network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
                self.write(name, "/etc/cni/net.d/pods.conflist", json.dumps(network))
            else:
                address = docker("inspect", "--format={{.NetworkSettings.Networks.kind.IPAddress}}", other).strip()
                self.shell(name, f"ip route replace {pods} via {address}")
