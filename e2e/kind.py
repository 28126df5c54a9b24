"""The kind back end. `python -m e2e.kind` makes the cluster, installs Berth in it, runs the tests and removes it."""

import subprocess
import sys
import tempfile
from base64 import b64decode
from pathlib import Path

import pytest
import yaml

from e2e.chart import CHART, HOME, tool
from e2e.harness import ROOT
from extender.sandbox.api import Api
from extender.sandbox.binaries import control_plane
from extender.sandbox.cluster import Sandbox, answers

NAME = "berth-e2e"
NODE = f"{NAME}-control-plane"
_ROLE = "node-role.kubernetes.io/control-plane"


def set_up(kubeconfig):
    kind, access = tool("kind"), ["--kubeconfig", kubeconfig]
    kubectl = [control_plane() / "kubectl", *access]
    only_the_real_node = f'{{"spec":{{"template":{{"spec":{{"nodeSelector":{{"{_ROLE}":""}}}}}}}}}}'
    values = [
        "--set=replicas=1,image.tag=e2e",
        '--set-json=tolerations=[{"operator":"Exists"}]',
        f'--set-json=nodeSelector={{"{_ROLE}":""}}',
    ]
    return [
        [kind, "create", "cluster", "--config", ROOT / "e2e" / "kind.yaml", *access],
        ["docker", "build", "--tag", "berth:e2e", ROOT],
        [kind, "load", "docker-image", "berth:e2e", "--name", NAME],
        *(
            [*kubectl, "-n", "kube-system", "patch", "daemonset", name, "-p", only_the_real_node]
            for name in ("kindnet", "kube-proxy")
        ),
        [tool("helm"), "install", "berth", CHART, "-n", HOME, "--create-namespace", "--wait", *values, *access],
        [*kubectl, "taint", "--overwrite", "node", NODE, f"{_ROLE}:NoSchedule"],
        [*kubectl, "-n", "default", "create", "serviceaccount", "e2e"],
        [
            *kubectl,
            "create",
            "clusterrolebinding",
            "e2e",
            "--clusterrole=cluster-admin",
            "--serviceaccount=default:e2e",
        ],
        ["env", f"BERTH_KIND_KUBECONFIG={kubeconfig}", sys.executable, "-m", "pytest", ROOT / "e2e"],
    ]


def tear_down(kubeconfig):
    return [tool("kind"), "delete", "cluster", "--name", NAME, "--kubeconfig", kubeconfig]


class KindCluster(Sandbox):
    """What the tests use of a sandbox. Those that control its processes are skipped."""

    def __init__(self, kubeconfig):
        super().__init__()
        self.kubeconfig = Path(kubeconfig)
        self._kubectl = [self.bin / "kubectl", "--kubeconfig", kubeconfig]

    def __enter__(self):
        cluster = yaml.safe_load(self.kubeconfig.read_text())["clusters"][0]["cluster"]
        self.ca.write_bytes(b64decode(cluster["certificate-authority-data"]))
        token = subprocess.check_output(
            [*self._kubectl, "-n", "default", "create", "token", "e2e", "--duration=2h"], text=True
        )
        self.api = Api(cluster["server"], self.ca, token.strip())
        return self

    def start_all(self):
        self.run("kubelet", sys.executable, "-m", "extender.sandbox.kubelet", self.kubeconfig, NODE)
        self._forward()

    def start_berth(self, *, kubeconfig=None):
        subprocess.run([*self._kubectl, "-n", HOME, "delete", "pods", "--all", "--grace-period=1"], check=True)
        subprocess.run(
            [*self._kubectl, "-n", HOME, "wait", "--for=condition=Ready", "pods", "--all", "--timeout=2m"], check=True
        )
        self._forward()

    def stop(self, name):
        if name == "berth":
            self._unsupported()
        super().stop(name)

    def _forward(self):
        ports = f"{self.berth_address.split(':')[1]}:8888"
        forward = self.run("forward", *self._kubectl, "-n", HOME, "port-forward", "deployment/berth", ports)
        forward.wait_until(lambda: answers(f"{self.berth_url}/readyz"))

    def _unsupported(self, *_):
        pytest.skip("this test controls the sandbox's processes")

    start_scheduler = start_berth_scheduler = _unsupported
    berth_token = property(_unsupported)


def main():
    with tempfile.TemporaryDirectory() as folder:
        kubeconfig = Path(folder, "kubeconfig")
        create, *rest = set_up(kubeconfig)
        subprocess.run(create, check=True)
        try:
            for command in rest:
                subprocess.run(command, check=True)
        finally:
            subprocess.run(tear_down(kubeconfig), check=True)


if __name__ == "__main__":
    main()
