"""Berth's scheduling gate, from the chart's webhook to the uninstall."""

import subprocess
import sys

import pytest
import yaml

from e2e.chart import CHART, HOME, ChartSandbox, render
from e2e.conftest import check_logs
from e2e.harness import Cluster, member, until
from extender.sandbox.objects import node, pod

GATE = ["--set=adopt.enabled=true", "--set=adopt.gate=true"]
OURS = [{"name": "berth.dev/queue"}]


@pytest.fixture(scope="module")
def gating():
    with ChartSandbox() as box:
        box.start_workloads()
        box.install(*GATE)
        box.replica.start_scheduler(box.account)
        box.start_berth()
        box.route_webhook()
        yield box


@pytest.fixture
def cluster(gating, request):
    cluster = Cluster(gating, request.node.name[5:45].replace("_", "-").strip("-"))
    cluster.kubectl("label", "namespace", cluster.namespace, "berth.dev/adopt=true")
    path = f"/api/v1/namespaces/{cluster.namespace}/pods?dryRun=All"
    until(lambda: cluster.api.request("POST", path, pod("p"))["spec"].get("schedulingGates") == OURS)
    yield cluster
    cluster.clear()
    check_logs(gating)


def gated(cluster):
    return sorted(name for name, each in cluster.items("pods").items() if each["spec"].get("schedulingGates"))


def test_gated_pods_and_gangs_start_in_turn_through_a_restart(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.run("first", gpus=8, scheduler="default-scheduler", exit_after=1)
    for number in range(4):
        cluster.create(pod(f"w{number}", gpus=8, berth={"duration": f"{number + 1}h"}))
    cluster.refused("w0", "Insufficient")
    assert gated(cluster) == ["w1", "w2", "w3"]
    assert "waits for room" in cluster.berth("explain", "w3")
    cluster.restart_berth()
    cluster.delete(cluster.pod("first"))
    for number in range(4):
        cluster.bound(f"w{number}")
        cluster.finish(f"w{number}")
    cluster.create_at_once([member("g", number, 2, gpus=4) for number in range(2)])
    assert cluster.all_bound(2, "g-") == {"a": 2}


def test_a_gated_pod_of_a_higher_priority_still_preempts(cluster):
    cluster.kubectl("create", "priorityclass", "urgent", "--value=1000")
    cluster.add_nodes(node("a", gpus=8))
    cluster.run("low", gpus=8)
    assert cluster.run("high", gpus=8, priorityClassName="urgent") == "a"


def test_a_pod_without_the_gate_is_placed_and_anothers_gate_is_left(cluster):
    cluster.add_nodes(node("a"))
    theirs = [{"name": "example.com/quota"}]
    assert cluster.create(pod("queued", schedulingGates=theirs))["spec"]["schedulingGates"] == theirs
    cluster.run("after")
    assert gated(cluster) == ["queued"]
    cluster.api.patch(cluster.pod("queued"), {"spec": {"schedulingGates": None}})
    assert cluster.bound("queued") == "a"


def test_turning_the_gate_off_runs_the_hook_too(gating):
    hooks = yaml.safe_load_all(gating.helm("template", "berth", CHART, "--dry-run=server", "--take-ownership"))
    assert [each["metadata"]["annotations"]["helm.sh/hook"] for each in hooks if each and each["kind"] == "Job"] == [
        "post-upgrade"
    ]
    assert not [each for each in render() if each["kind"] == "Job"]


def test_an_uninstall_leaves_no_pod_gated(cluster):
    """No container runs here, so the test runs the hook's command under the hook's account."""
    box = cluster.box
    cluster.create_at_once([pod(f"p{number}", gpus=1) for number in range(5)])
    box.stop("berth")
    box.stop("berth-scheduler")
    assert len(gated(cluster)) >= 4
    box.helm("uninstall", "berth", "--no-hooks")
    hooks = [each for each in render(*GATE) if "helm.sh/hook" in each["metadata"].get("annotations", {})]
    assert {each["metadata"]["annotations"]["helm.sh/hook"] for each in hooks} == {"post-delete"}
    for each in hooks[:-1]:
        box.api.create(each)
    spec = hooks[-1]["spec"]["template"]["spec"]
    token = cluster.kubectl("create", "token", spec["serviceAccountName"], namespace=HOME).strip()
    account = box.write_kubeconfig(box.folder / "hook", token=token)
    command = [sys.executable, "-m", "extender", *spec["containers"][0]["command"][1:], f"--kubeconfig={account}"]
    until(lambda: subprocess.run(command).returncode == 0, "the hook's role to be in force")
    assert gated(cluster) == []
