"""The chart and the plain manifests, against the real API server."""

import json
import re
import shutil
import subprocess

import pytest
import urllib3
import yaml

from e2e.chart import CHART, HOME, ChartSandbox, helm, render, tool
from e2e.conftest import check_logs
from e2e.derived import derived
from e2e.harness import ROOT, Cluster, member, until
from extender.kube.manifests.files import read_manifests
from extender.sandbox.cluster import Sandbox
from extender.sandbox.objects import custom, deployment, node, pod, team

MONITORING = "--set=monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true"


def of_kind(manifests, *kinds):
    return [each for each in manifests if each["kind"] in kinds]


def test_derived_files_are_current():
    assert [path.name for path, text in derived() if path.read_text() != text] == [], "run `make manifests`"


def test_unknown_values_are_refused():
    assert "enable" in helm("template", CHART, "--kube-version=1.34.3", "--set=adopt.enable=true", check=False)


def test_no_role_has_a_wildcard_or_secrets():
    rules = json.dumps([each["rules"] for each in of_kind(render("--set=adopt.enabled=true"), "Role", "ClusterRole")])
    assert ("pods/binding" in rules, "*" in rules, "secrets" in rules) == (True, False, False)


def test_install_roll_upgrade_and_uninstall(tmp_path):
    with ChartSandbox() as box:
        box.start_workloads()
        box.start_stock_scheduler()
        box.api.create_all([*read_manifests(ROOT / "manifests/install/namespace.yaml"), node("only")])
        box.helm("install", "berth", CHART, "--wait", "--set=defaultPolicy.enabled=true,defaultPolicy.spec.limit=Log2")
        policy = custom("PlacementPolicy", "default")
        assert box.api.get(box.api.path(policy))["spec"]["limit"] == "Log2"
        kubectl = [box.bin / "kubectl", "--kubeconfig", box.kubeconfig, "--cache-dir", tmp_path, "-n", HOME]
        for verb in ("restart", "status"):  # on one node, and under the restricted Pod Security level
            subprocess.run([*kubectl, "rollout", verb, "deployment/berth"], check=True, timeout=60)

        newer = shutil.copytree(CHART, tmp_path / "newer") / "files/crds/placementpolicies.yaml"
        newer.write_text(
            newer.read_text().replace(" " * 16 + "choice:", " " * 16 + "added: {type: string}\n" + " " * 16 + "choice:")
        )
        box.helm("upgrade", "berth", tmp_path / "newer")
        until(lambda: box.api.patch(policy, {"spec": {"added": "kept"}})["spec"].get("added"))

        box.helm("uninstall", "berth", "--wait")
        assert box.api.get(box.api.path(policy))["spec"]["added"] == "kept"
        assert not box.api.has("/apis/rbac.authorization.k8s.io/v1/clusterroles/berth-extender")
        box.helm("install", "berth", CHART)


def test_the_chart_takes_over_crds_that_were_applied_by_hand():
    with ChartSandbox() as box:
        Sandbox.install_crds(box)
        box.api.create_all(read_manifests(ROOT / "manifests/install/namespace.yaml"))
        policy = box.api.create(custom("PlacementPolicy", "earlier"))
        box.helm("install", "berth", CHART, "--take-ownership")
        assert box.api.get(box.api.path(policy))["metadata"]["uid"] == policy["metadata"]["uid"]


def test_the_plain_install_and_the_examples_apply():
    with Sandbox() as box:
        cluster = Cluster(box, "test")
        kubectl = [box.bin / "kubectl", "--kubeconfig", box.kubeconfig, "--cache-dir", box.folder]
        built = list(yaml.safe_load_all(subprocess.check_output([*kubectl, "kustomize", ROOT / "manifests"])))
        for each in (chart := render()):
            if each["kind"] == "CustomResourceDefinition":
                del each["metadata"]["annotations"]
        assert sorted(json.dumps(each, sort_keys=True) for each in built if each["kind"] != "Namespace") == sorted(
            json.dumps(each, sort_keys=True) for each in chart
        )
        subprocess.run([*kubectl, "apply", "-k", ROOT / "manifests"], check=True)
        subprocess.run([*kubectl, "apply", "--dry-run=server", "-f", ROOT / "manifests/attach"], check=True)
        box.start_workloads()
        box.start_berth()
        box.start_berth_scheduler()
        cluster.kubectl("apply", "-f", ROOT / "manifests/examples")
        assert cluster.all_bound(3) == {"gpu-1": 1, "gpu-2": 1, "dra-1": 1}


def test_the_oldest_kube_scheduler_passes_a_short_suite():
    with ChartSandbox("1.30") as box:
        box.start_all()
        cluster = Cluster(box, "test")
        cluster.add_nodes(*(node(f"n{i}", gpus=8) for i in range(150)))
        assert cluster.run("steered", berth={"constraints": "metadata.name = n149"}) == "n149"
        booked = cluster.book("all", count=150)
        cluster.create(pod("refused", gpus=1))
        cluster.refused("refused", "booked")
        cluster.delete(booked)
        cluster.bound("refused")
        cluster.create(*(member("g", i, 5, gpus=8) for i in range(5)))
        cluster.all_bound(5, "g")
        check_logs(box)


def test_adopt_sets_the_scheduler_in_selected_namespaces_and_fails_open():
    with ChartSandbox() as box:
        box.install("--set=adopt.enabled=true")
        box.replica.start_berth(box.account)
        box.route_webhook()
        for name in ("default", "kube-system", HOME):
            box.api.request(
                "PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": {"berth.dev/adopt": "true"}}}
            )

        def scheduler(namespace, named=""):
            made = box.api.request("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", pod("p", scheduler=named))
            return made["spec"]["schedulerName"]

        until(lambda: scheduler("default") == "berth")
        assert scheduler("default", "volcano") == "volcano"
        assert {scheduler(name) for name in ("kube-public", "kube-system", HOME)} == {"default-scheduler"}
        box.stop("berth")
        assert scheduler("default") == "default-scheduler"


def test_only_the_bookers_role_lets_a_user_book(cluster):
    may_book = ["auth", "can-i", "create", "reservations", "--as=someone"]
    cluster.kubectl("create", "rolebinding", "admin", "--clusterrole=admin", "--user=someone")
    until(lambda: "berth.dev" in str(cluster.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin")))
    assert "no" in cluster.kubectl(*may_book, check=False)
    cluster.kubectl("create", "rolebinding", "booker", "--clusterrole=berth-booker", "--user=someone")
    asked = {"verb": "create", "group": "berth.dev", "resource": "reservations", "namespace": cluster.namespace}
    review = {"spec": {"user": "someone", "resourceAttributes": asked}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    until(lambda: cluster.api.request("POST", path, review)["status"]["allowed"], "the role to be in force")


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH")
def test_promtool_accepts_the_metrics_and_alerts_and_they_use_only_real_metrics(cluster, tmp_path):
    cluster.add_nodes(node("a", gpus=8))
    cluster.status(cluster.create(team("vision", cluster.namespace, gpus=8)))
    cluster.book("training")
    metrics = urllib3.request("GET", f"{cluster.box.berth_url}/metrics").data
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)
    manifests = render(MONITORING)
    (rules,), (_, dashboard) = (
        of_kind(manifests, "PrometheusRule"),
        sorted(of_kind(manifests, "ConfigMap"), key=lambda m: m["metadata"]["name"]),
    )
    panels = json.loads(dashboard["data"]["berth.json"])["panels"]
    panels = [each for each in panels if each["type"] != "row"]
    queries = [{"record": f"panel{each['id']}", "expr": each["targets"][0]["expr"]} for each in panels]
    text = yaml.safe_dump({"groups": [*rules["spec"]["groups"], {"name": "dashboard", "rules": queries}]})
    (tmp_path / "rules.yaml").write_text(text)
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yaml"], check=True)
    used = set(re.findall(r"berth_\w+", text))
    assert len(used) > 8
    assert used <= set(re.findall(r"^berth_\w+", metrics.decode(), re.MULTILINE))


def test_doctor(cluster):
    words = ["doctor", "--url", cluster.box.berth_url]
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("training")
    cluster.create(deployment("web", 1, gpus=1))
    findings = json.loads(cluster.berth(*words, "-o", "json", namespace=HOME))["findings"]
    assert [(each["check"], each["level"]) for each in findings if each["level"] != "ok"] == [
        ("claimed nodes", "warning")
    ]
    until(lambda: cluster.node("a")["metadata"].get("annotations"))
    leaving = cluster.berth("doctor", "--uninstall", check=False)
    assert all(
        part in leaving for part in (f"deployment {cluster.namespace}/web", "/training would promise", "a would never")
    )


def test_doctor_says_what_is_missing():
    with ChartSandbox() as box:
        cluster = Cluster(box, "test")
        assert "crds: Missing" in cluster.berth("doctor", namespace=HOME, check=False)
        box.install()
        box.api.request("DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/berth-extender")
        text = cluster.berth("doctor", namespace=HOME, check=False)
        assert all(part in text for part in ("may not: create pods/binding", "There is no Lease", "No pod of Berth"))


def test_the_github_workflow_is_valid(tmp_path):
    subprocess.run([tool("actionlint"), *(ROOT / ".github/workflows").iterdir()], check=True, cwd=tmp_path)
