"""The steps of "On the cluster's own kube-scheduler", in docs/install.md, that are the same on any cluster."""

import sys

import yaml

from e2e.chart import CHART, tool
from e2e.harness import ROOT
from e2e.kind.programs import run

FOLDER = ROOT / "manifests/attach"


def grant(cluster):
    roles = run(
        tool("helm"),
        "template",
        CHART,
        "-n=kube-system",
        "-s=templates/rbac.yaml",
        "--kubeconfig",
        cluster.box.kubeconfig,
    )
    files = ["-f", ROOT / "manifests/crds", "-f", FOLDER / "access.yaml", "-f", "-"]
    cluster.kubectl("apply", *files, input=roles, namespace="kube-system")


def static_pod(image):
    pod = yaml.safe_load((FOLDER / "berth.yaml").read_text())
    pod["spec"]["containers"][0] |= {"image": image, "imagePullPolicy": "Never"}
    return pod


def scheduler_config(url, kubeconfig):
    config = yaml.safe_load(run(sys.executable, "-m", "extender", "scheduler-config", "--url", url))
    del config["leaderElection"]
    config["profiles"][0]["schedulerName"] = "default-scheduler"
    config["clientConnection"]["kubeconfig"] = str(kubeconfig)
    return yaml.safe_dump(config)
