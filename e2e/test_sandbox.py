"""`berth sandbox` and `berth demo`, as commands."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.harness import data_folder, until
from extender.sandbox.binaries import control_plane
from extender.sandbox.objects import node, pod

BERTH = [sys.executable, "-m", "extender"]


def children(pid):
    return [Path("/proc", child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def alive(process):
    try:
        return (process / "stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_every_dump_loads_and_takes_a_new_pod_and_ctrl_c_leaves_nothing(tmp_path):
    dumps = sorted((data_folder() / "dumps").iterdir())
    suited = {
        "duckboat-0": pod(
            "eks", nodeSelector={"eks.amazonaws.com/nodegroup": "custom-1"}, tolerations=[{"operator": "Exists"}]
        ),
        "datagen-1-35": pod("minikube", berth={"constraints": "nodeInfo.kubeletVersion version >= 1.35"}),
        "aks-cpuworkers": pod("aks", berth={"constraints": "agentpool is_set"}),
    }
    (tmp_path / "new.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(suited.values())}))
    with subprocess.Popen([*BERTH, "sandbox", *dumps, tmp_path / "new.json"], stdout=subprocess.PIPE, text=True) as box:
        try:
            kubeconfig = next(line for line in box.stdout if "KUBECONFIG=" in line).split("=")[1].strip()
            command = [control_plane() / "kubectl", "--kubeconfig", kubeconfig, "--cache-dir", tmp_path]

            def nodes():
                pods = json.loads(subprocess.check_output([*command, "get", "pods", "-A", "-o", "json"]))["items"]
                return {each["metadata"]["name"]: each["spec"].get("nodeName", "") for each in pods}

            until(lambda: all(nodes()[each["metadata"]["name"]].startswith(name) for name, each in suited.items()))
            assert len(nodes()) == 11 + 25 + 3
            doctor = subprocess.check_output([*BERTH, "doctor", "--kubeconfig", kubeconfig], text=True)
            assert "ok      sandbox: Berth runs as a plain process" in doctor
            assert "ok      teams" in doctor
            started = children(box.pid)
        finally:
            box.send_signal(signal.SIGINT)
            box.communicate()
    assert (box.returncode, len(started)) == (0, 7)
    assert not any(map(alive, started))
    assert not Path(kubeconfig).parent.exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_sandbox_that_is_ended_while_it_starts(tmp_path, monkeypatch, how):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([*BERTH, "sandbox"]) as box:
        until(lambda: len(children(box.pid)) >= 2)
        started = children(box.pid)
        box.send_signal(how)
    until(lambda: not any(map(alive, started)), "the processes to end")


def test_the_demo_shows_berth_ahead(tmp_path):
    text = subprocess.check_output([*BERTH, "demo"], cwd=tmp_path, text=True)
    assert re.search(r"0 of 2 large pods started .* 2 of 2 large pods started", text)
    assert re.search(r"Q ran; the team got 8 of 16 GPUs .* Q ran; the team got 16 of 16 GPUs", text)
    assert re.search(r"will kill 1 of 2 jobs .* will kill 0 of 2 jobs", text)
    assert re.search(r"deadlock.* A runs whole", text)
    assert re.search(r"light team got 0 of 16 GPUs .* light team got 8 of 16 GPUs", text)


def test_a_pod_that_is_finished_by_hand_stays_finished(cluster):
    cluster.add_nodes(node("a", cpu=32))
    for number in range(30):
        cluster.api.patch(cluster.create(pod(f"p{number}", nodeName="a")), {"status": {"phase": "Succeeded"}}, "status")
    cluster.create(pod("last", nodeName="a"))
    until(lambda: cluster.pod("last")["status"]["phase"] == "Running")
    assert cluster.spread() == {"a": 1}
