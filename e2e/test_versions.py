"""The chart on each version of Kubernetes. BERTH_VERSIONS names the control planes to run, such as "1.31 1.32"."""

import os
from itertools import product

import pytest

from e2e.chart import ChartSandbox, Replica, render
from e2e.conftest import check_logs
from e2e.harness import Cluster, until
from extender.sandbox.binaries import KUBERNETES
from extender.sandbox.objects import node
from extender.sandbox.processes import free_port

ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
# Berth binds through pods/binding, has a Lease of its own, and does not serve kube-scheduler's metrics.
NOT_NEEDED = {"bindings", "leases", "leasecandidates", "subjectaccessreviews", "tokenreviews"}


def scheduler_container(*words, version):
    (made,) = (each for each in render(*words, version=version) if each["kind"] == "Deployment")
    return made["spec"]["template"]["spec"]["containers"][1]


def rights(roles):
    rules = [rule for role in roles for rule in role["rules"]]
    return {right for rule in rules for right in product(rule["verbs"], rule["apiGroups"], rule["resources"])}


def granted(version):
    names = ("berth-extender", "berth-kube-scheduler")
    return rights(
        each for each in render(version=version) if each["kind"] == "ClusterRole" and each["metadata"]["name"] in names
    )


@pytest.mark.parametrize(
    ("version", "tag"),
    [
        ("1.34", "v1.34.0"),
        ("v1.34", "v1.34.0"),
        ("1.37.1", "v1.37.1"),
        ("v1.31.2-eks-7f9249a", "v1.31.2"),
        ("v1.31.2-gke.1115000", "v1.31.2"),
        ("v1.31.2+k3s1", "v1.31.2"),
    ],
)
def test_any_spelling_of_the_version_gives_a_tag_that_exists(version, tag):
    assert scheduler_container(version=version)["image"] == f"registry.k8s.io/kube-scheduler:{tag}"


@pytest.mark.parametrize(
    ("version", "tag", "path"),
    [
        ("1.30", "", "/healthz"),
        ("1.31", "", "/readyz"),
        ("1.31", "v1.30.3-eks-1-30-12", "/healthz"),
        ("1.30", "custom", "/healthz"),
        ("1.37", "custom", "/readyz"),
    ],
)
def test_the_readiness_probe_is_one_that_the_image_has(version, tag, path):
    container = scheduler_container(f"--set=scheduler.image.tag={tag}", version=version)
    assert container["readinessProbe"]["httpGet"]["path"] == path


def test_the_role_has_what_upstream_adds_up_to_1_37():
    """These control planes cannot be installed, so the rights are those in upstream's bootstrap policy."""
    added = {
        *product(["create", "delete"], ["resource.k8s.io"], ["resourceclaims"]),
        *product(["patch", "update"], ["resource.k8s.io"], ["resourceclaims/binding"]),
        *product(["get", "list", "watch"], ["resource.k8s.io"], ["devicetaintrules"]),
    }
    assert added - granted("1.37") == set()


@pytest.fixture(scope="module", params=os.environ.get("BERTH_VERSIONS", f"1.30 {KUBERNETES}").split())
def version(request):
    return request.param


@pytest.fixture(scope="module")
def installed(version):
    with ChartSandbox(version) as box:
        box.install()
        yield box


def test_the_role_has_what_the_clusters_own_scheduler_has(installed, version):
    upstream = rights(installed.api.get(f"{ROLES}/system:{name}-scheduler") for name in ("kube", "volume"))
    needed = {(verb, group, what) for verb, group, what in upstream if what not in NOT_NEEDED and group != "extensions"}
    assert ("list", "", "pods") in needed
    assert needed - granted(version) == set()


def test_the_leader_and_the_standby_are_both_ready(installed):
    box, standby = installed, Replica(installed, "standby", f"127.0.0.1:{free_port()}")
    box.replica.start_scheduler(box.account)
    box.start_berth()
    standby.start_scheduler(box.account)
    until(lambda: box.replica.probe_scheduler("readinessProbe") and standby.probe_scheduler("readinessProbe"))
    cluster = Cluster(box, "test")
    cluster.add_nodes(node("a"))
    assert cluster.run("p") == "a"
    check_logs(box)


def test_a_replica_is_not_ready_until_its_kube_scheduler_has_synced(installed, version):
    if version == "1.30":
        pytest.skip("kube-scheduler 1.30 does not tell whether it has synced")
    box, replica = installed, Replica(installed, "late", f"127.0.0.1:{free_port()}")
    rules = box.api.get(path := f"{ROLES}/berth-kube-scheduler")["rules"]
    box.api.request("PATCH", path, {"rules": [rule for rule in rules if "csinodes" not in rule["resources"]]})
    replica.start_scheduler(box.account)
    until(lambda: "is forbidden" in box.processes["late-scheduler"].log.read_text())
    until(lambda: replica.probe_scheduler("livenessProbe"))
    assert not replica.probe_scheduler("readinessProbe")
    box.api.request("PATCH", path, {"rules": rules})
    until(lambda: replica.probe_scheduler("readinessProbe"))
