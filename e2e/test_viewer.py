"""A researcher who has only her namespace and the role berth-viewer, against the real API server's RBAC."""

import asyncio
import json
import shlex
import subprocess
from itertools import count
from pathlib import Path

import pytest
import urllib3

from e2e.chart import CHART, HOME, ChartSandbox, render
from e2e.conftest import check_logs
from e2e.harness import ROOT, Cluster, soon, until
from e2e.viewer import Researcher, ViewerPod
from extender.kube.api.access import Access
from extender.kube.api.client import ApiError, connect
from extender.kube.kinds import SOURCES
from extender.model.names import VIEWER_POD
from extender.model.times import format_time
from extender.sandbox.cluster import answers
from extender.sandbox.objects import STOCK, custom, node, pod, team
from extender.sandbox.processes import free_port

_serial = count()
POOL = {"matchLabels": {"pool": "berth"}}
PAGE_ROUTES = ("", "calendar", "queue", "windows", "teams", "chart", "free?gpus=8&hours=2")
READING = {"get", "list", "watch"}


@pytest.fixture(scope="module")
def viewer():
    with ChartSandbox() as box:
        box.start_workloads()
        box.install("--set=viewer.enabled=true")
        box.replica.start_scheduler(box.account)
        box.start_berth()
        with ViewerPod(box) as viewer:
            yield viewer
            assert "Traceback" not in box.processes["viewer"].log.read_text()
        check_logs(box)


@pytest.fixture
def cluster(viewer):
    cluster = Cluster(viewer.box, f"vision-{next(_serial)}")
    yield cluster
    cluster.clear()


@pytest.fixture
def others(viewer):
    others = Cluster(viewer.box, f"speech-{next(_serial)}")
    yield others
    others.clear()


@pytest.fixture
def ada(cluster):
    return Researcher(cluster).let_view()


def test_she_learns_why_she_waits_and_nothing_of_another_teams_spec(cluster, others, ada):
    cluster.add_nodes(node("a", gpus=8))
    others.run("long", gpus=8, berth={"duration": "30h"}, labels={"project": "secret"})
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "secret"}}
    others.create(pod("picky", berth={"constraints": "project = secret"}), pod("mounting", volumes=[volume]))
    cluster.create(pod("mine", gpus=8), pod("typo", berth={"duration": "soonish"}))
    cluster.refused("mine", "Insufficient")

    told, whole = ada.berth("queue -A -o json"), cluster.berth("queue", "-A", "-o", "json")
    assert ("secret" in told, "secret" in whole, "soonish" in told) == (False, True, True)
    hers, theirs = ({row["name"]: row for row in json.loads(text)["workloads"]} for text in (told, whole))
    assert [hers[name] for name in ("long", "mine", "typo")] == [theirs[name] for name in ("long", "mine", "typo")]
    assert hers["mounting"]["why"] == "Claim"

    report = json.loads(ada.berth("explain mine -o json"))
    assert (report["expectedStart"], report["reason"]) == (hers["mine"]["expectedStart"], hers["mine"]["reason"])
    assert [(each["name"], each["nodes"]) for each in report["inTheWay"]] == [(None, [report["expectedNode"]])]
    refusal = ada.berth(f"explain picky -n {others.namespace}", check=False)
    assert f"forbidden to list pods in namespace {others.namespace}" in refusal

    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}
    cluster.api.request("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", urgent)
    unsubmitted = json.dumps(pod("next", gpus=8, priorityClassName="urgent"))
    assert "is expected to be preempted" in ada.berth("explain -f -", input=unsubmitted)

    port = free_port()
    with subprocess.Popen(ada.command(f"timeline --serve --port {port}")) as forwarding:
        try:
            until(lambda: answers(f"http://127.0.0.1:{port}/"), "the page")
            shown = [urllib3.request("GET", f"http://127.0.0.1:{port}/{route}") for route in PAGE_ROUTES]
        finally:
            forwarding.terminate()
    assert {each.status for each in shown} == {200}
    everything = b"".join(each.data for each in shown)
    assert (b"mounting" in everything, b"secret" in everything) == (True, False)


def test_she_finds_room_and_books_it(cluster, others, ada):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    others.run("long", gpus=8, berth={"duration": "30h"})
    others.book("theirs", start=soon(3600), duration="5h")
    asked = f"free --gpus 8 --for 2h --start {format_time(soon(1800))} -o json"
    starts = json.loads(ada.berth(asked))["starts"]
    assert starts == json.loads(cluster.berth(*asked.split()))["starts"] != []

    line = f"reserve mine --gpus 8 --for 2h --owners run=big --start {starts[0]}"
    assert not ada.may("create", "reservations", cluster.namespace, group="berth.dev")
    ada.give("--clusterrole=berth-booker")
    until(lambda: ada.may("create", "reservations", cluster.namespace, group="berth.dev"))
    assert "mine is Booked on" in ada.berth(line)
    assert "mine would be booked on" in ada.berth("reserve mine --extend 1h --dry-run")
    assert ada.berth("free --gpus 4 --for 1h --repeat daily --start +3d").count("fits on") == 4
    assert "the selected nodes have only 16" in ada.berth("free --gpus 99", check=False)


def test_she_sees_the_usage_that_an_administrator_sees(cluster, others, ada):
    cluster.add_nodes(node("a", gpus=8))
    cluster.status(cluster.create(team("speech", others.namespace)))
    others.run("done", gpus=8, run_for=2)
    until(lambda: others.pod("done")["status"]["phase"] == "Succeeded")
    hers, theirs = (
        [row for row in json.loads(text)["rows"] if row["team"] == "speech"]
        for text in (ada.berth("usage -o json"), cluster.berth("usage", "-o", "json"))
    )
    assert hers == theirs
    assert (hers[0]["resource"], hers[0]["usedHours"] > 0) == ("nvidia.com/gpu", True)


def test_her_role_reaches_no_pod_but_the_viewers(viewer, cluster, others, ada):
    """Berth's own pods have the verbs on loopback, and another team may give a pod the viewer's name."""
    listed = cluster.api.get(f"/api/v1/namespaces/{HOME}/pods?labelSelector=app.kubernetes.io/name=berth")["items"]
    others.create(pod(VIEWER_POD, scheduler=STOCK))
    closed = [(HOME, listed[0]["metadata"]["name"]), (others.namespace, VIEWER_POD)]

    async def status_of(namespace, name):
        async with connect(Access(str(ada.kubeconfig))) as client:
            path = f"/api/v1/namespaces/{namespace}/pods/{name}/portforward?ports=8765"
            try:
                await (await client.websocket(path, "v4.channel.k8s.io")).close()
            except ApiError as error:
                return error.status

    assert [asyncio.run(status_of(*each)) for each in [(HOME, VIEWER_POD), *closed]] == [None, 403, 403]
    assert set(viewer.reached) == {f"{HOME}/{VIEWER_POD}"}
    assert not any(ada.may("get", "pods", namespace, name=name) for namespace, name in closed)
    assert not any(ada.may("list", "pods", namespace) for namespace in ("", HOME, others.namespace))
    ways_in = ["portforward", "exec", "attach", "proxy", "log", "ephemeralcontainers"]
    for verb in ("get", "create"):
        assert [way for way in ways_in if ada.may(verb, "pods", HOME, name=VIEWER_POD, subresource=way)] == ways_in[:1]


def test_it_listens_only_on_loopback_and_for_no_other_site(viewer):
    pid = viewer.box.processes["viewer"].pid
    sockets = {str(each.readlink()) for each in Path(f"/proc/{pid}/fd").iterdir()}
    lines = [
        line.split() for table in ("tcp", "tcp6") for line in Path(f"/proc/{pid}/net/{table}").read_text().splitlines()
    ]
    listening = [each[1] for each in lines if each[3] == "0A" and f"socket:[{each[9]}]" in sockets]
    assert [address.partition(":")[0] for address in listening] == ["0100007F"]
    assert urllib3.request("GET", viewer.url, headers={"Host": "example.com"}).status == 403
    assert urllib3.request("POST", f"{viewer.url}/ask/Usage", body="{}").status == 415
    assert urllib3.request("POST", f"{viewer.url}/ask/Starts", json={"choices": [{"spec": 1}], "most": 1}).status == 400


def test_a_command_says_which_role_is_missing(cluster):
    ada = Researcher(cluster)
    assert f"role berth-viewer in the namespace {HOME}, or the role berth-reader" in ada.berth("queue", check=False)
    assert "role berth-viewer in the namespace lab" in ada.let_view().berth("usage", check=False, BERTH_NAMESPACE="lab")


def test_a_trial_installs_only_the_viewer_whatever_else_is_set():
    others = ("adopt.enabled", "adopt.gate", "admissionPolicy.enabled", "defaultPolicy.enabled", "monitoring.alerts")
    made = render("--set=trial=true", *(f"--set={each}=true" for each in others))
    assert {
        (each["kind"], each["metadata"]["name"]) for each in made if each["kind"] != "CustomResourceDefinition"
    } == {
        ("ServiceAccount", "berth-viewer"),
        ("ClusterRole", "berth-watcher"),
        ("ClusterRoleBinding", "berth-watcher"),
        ("Role", "berth-viewer"),
        ("StatefulSet", "berth-viewer"),
    }
    rules = next(each["rules"] for each in made if each["kind"] == "ClusterRole")
    assert {verb for rule in rules for verb in rule["verbs"]} == READING
    watched = {
        (group, name)
        for rule in rules
        if "watch" in rule["verbs"]
        for group in rule["apiGroups"]
        for name in rule["resources"]
    }
    assert watched == {(each.api_version.rpartition("/")[0], each.plural) for each in SOURCES}


def steps_of_the_ladder():
    """The words of each `helm` command that the install page gives for it."""
    text = (ROOT / "docs/install.md").read_text().partition("## Step by step")[2].partition("\n## ")[0]
    lines = [line for line in text.replace("\\\n", "").splitlines() if line.startswith("helm ")]
    return [[CHART if word == "charts/berth" else word for word in shlex.split(line)[1:]] for line in lines]


def test_the_install_pages_ladder_leads_from_a_trial_to_everything():
    observe, one_pool, everything = steps_of_the_ladder()
    with ChartSandbox() as box:
        box.start_workloads()
        box.start_stock_scheduler()
        box.helm(*observe, "--set=nodeSelector.real=node")
        cluster = Cluster(box, "vision")
        cluster.create(node("a", gpus=8), node("b", gpus=4, labels={"pool": "berth"}))
        cluster.run("first", gpus=8, scheduler=STOCK, activeDeadlineSeconds=7200)
        with ViewerPod(box) as viewer:
            ada = Researcher(cluster).let_view()
            cluster.create(pod("second", gpus=8, scheduler=STOCK))
            said = ada.berth("queue")
            assert ("This is a trial" in said, "It waits for room" in said) == (True, True)
            assert "This is a trial" in cluster.berth("doctor", namespace=HOME)
            account = f"--as=system:serviceaccount:{HOME}:berth-viewer"
            lines = cluster.kubectl("auth", "can-i", "--list", "--no-headers", account, namespace=HOME).splitlines()
            writes = [line for line in lines if set(line.rpartition("[")[2].strip("] ").split()) - READING]
            assert [line for line in writes if not line.startswith("selfsubject")] == []

            assert subprocess.run(viewer.probe()).returncode == 0
            box.stop("viewer")
            assert subprocess.run(viewer.probe(), capture_output=True).returncode != 0
            assert f"cannot reach the viewer {HOME}/{VIEWER_POD}" in ada.berth("queue", check=False)

        box.helm(*one_pool)
        box.take_account()
        box.replica.start_scheduler(box.account)
        box.start_berth()
        cluster.kubectl("delete", "pod", "second")
        cluster.finish("first")
        assert cluster.run("small", gpus=4, berth={"interruptible": "true"}) == "b"
        cluster.book("mine", gpus=4, slots=[{"count": 1, "requests": {"nvidia.com/gpu": "4"}, "nodeSelector": POOL}])
        cluster.create(pod("owner", gpus=4, labels={"run": "big"}), pod("large", gpus=8))
        until(lambda: "WouldEvict" in [each["reason"] for each in cluster.items("events").values()], "a report")
        # An upgrade deletes the policy and makes it again.
        box.helm(*one_pool)
        cluster.status(custom("PlacementPolicy", "default"))
        assert (cluster.evicted(), cluster.node_of("owner"), cluster.node_of("large")) == ([], None, None)

        box.helm(*everything)
        assert cluster.bound("large") == "a"
        assert cluster.bound("owner") == "b"
