"""The viewer under a real kubelet, whose container runtime forwards the port."""

import json
import subprocess

import pytest
import urllib3

from e2e.chart import HOME
from e2e.harness import until
from e2e.kind import release
from e2e.kind.programs import ProgramError
from e2e.kind.workloads import RealCluster, real
from e2e.viewer import POD, Researcher
from extender.model.names import VIEWER_POD, VIEWER_PORT
from extender.sandbox.cluster import answers
from extender.sandbox.objects import STOCK, pod
from extender.sandbox.processes import free_port


@pytest.fixture
def ada(cluster):
    release.install(cluster.box, "--set=viewer.enabled=true")
    yield Researcher(cluster).let_view()
    release.install(cluster.box)


def kubectl_of(cluster, ada, *words):
    return [cluster.box.bin / "kubectl", f"--kubeconfig={ada.kubeconfig}", f"--cache-dir={cluster.box.folder}", *words]


def test_a_researcher_gets_every_command_and_the_page_and_no_other_teams_pod(cluster, ada):
    others = RealCluster(cluster.box, f"{cluster.namespace}-others")
    others.create(*(real(pod(name, gpus=8, berth={"duration": "1h"})) for name in ("theirs-1", "theirs-2")))
    others.running("theirs", 2)
    cluster.create(real(pod("mine", gpus=8)))
    cluster.refused("mine", "Insufficient")

    queue = json.loads(ada.berth("queue -A -o json"))["workloads"]
    assert [each["name"] for each in queue] == ["theirs-1", "theirs-2", "mine"]
    assert json.loads(ada.berth("explain mine -o json"))["expectedStart"]
    assert json.loads(ada.berth("free --gpus 8 --for 1h -o json"))["starts"]
    assert json.loads(ada.berth("usage -o json"))["rows"] == []
    ada.give("--clusterrole=berth-booker")
    until(lambda: ada.may("create", "reservations", cluster.namespace, group="berth.dev"))
    assert "later is Booked" in ada.berth("reserve later --gpus 8 --start +3h --for 1h --owners run=big")

    port = free_port()
    words = ("-n", HOME, "port-forward", f"pod/{VIEWER_POD}", f"{port}:{VIEWER_PORT}")
    with subprocess.Popen(kubectl_of(cluster, ada, *words)) as forwarding:
        try:
            until(lambda: answers(f"http://127.0.0.1:{port}/"), "the page")
            assert b"theirs-1" in urllib3.request("GET", f"http://127.0.0.1:{port}/chart").data
        finally:
            forwarding.terminate()

    leader = release.leader(cluster.box)
    for words in (("-n", others.namespace, "get", "pod", "theirs-1"), ("-n", HOME, "port-forward", leader, ":8888")):
        refused = subprocess.run(kubectl_of(cluster, ada, *words), capture_output=True, text=True, timeout=30)
        assert "forbidden" in refused.stderr
    others.clear()


def test_the_viewer_does_not_answer_on_the_pod_network(cluster, ada):
    cluster.create(real(pod("neighbour", scheduler=STOCK)))
    cluster.running("neighbour")
    address = cluster.api.get(POD)["status"]["podIP"]
    with pytest.raises(ProgramError, match="refused"):
        cluster.execute("neighbour", "wget", "-qO-", f"http://{address}:{VIEWER_PORT}/")
