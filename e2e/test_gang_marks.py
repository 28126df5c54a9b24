"""Other tools' gangs, through the real kube-scheduler. The tools themselves do not run."""

import json

from e2e import operator_pods
from e2e.harness import until
from e2e.operator_pods import JOBSET, LWS, example
from extender.sandbox.objects import deployment, job, node, pod

VOLCANO = "scheduling.volcano.sh"


def name_of(manifest):
    return manifest["metadata"]["name"]


def annotated(manifest, annotations):
    manifest["metadata"].setdefault("annotations", {}).update(annotations)
    return manifest


def first_pod(cluster, prefix):
    return until(lambda: next((name for name in cluster.items("pods") if name.startswith(prefix)), None), prefix)


def start_together(cluster, pods):
    cluster.create(*pods[:-1])
    for each in pods[:-1]:
        cluster.refused(name_of(each), f"{len(pods)} pods must exist at once")
    cluster.create(pods[-1])
    for each in pods:
        cluster.bound(name_of(each))


def test_the_pods_of_each_operators_example_start_together(cluster):
    cluster.add_nodes(node("n", gpus=128))
    for operator in ("pytorchjob", "mpijob", "jobset", "leaderworkerset", "raycluster"):
        start_together(cluster, getattr(operator_pods, operator)(example(operator)))
    assert cluster.spread() == {"n": 16}


def test_a_leader_that_must_come_first_starts_alone_and_is_told(cluster):
    cluster.install_crd("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet")
    cluster.restart_berth()  # it would take up to 10 s to notice the kind
    cluster.add_nodes(node("n", gpus=128))
    ready, exclusive = example("leaderworkerset"), example("leaderworkerset")
    ready["spec"]["startupPolicy"] = "LeaderReady"
    exclusive["metadata"] = {"name": "exclusive", "annotations": {LWS + "exclusive-topology": "rack"}}
    for manifest in (ready, exclusive):
        leader, *workers = operator_pods.leaderworkerset(manifest)
        cluster.create(manifest, leader)
        cluster.bound(name_of(leader))
        cluster.told(name_of(leader), "starts apart from its gang")
        start_together(cluster, workers)

    marks = {JOBSET + "jobset-name": "set", JOBSET + "jobset-uid": "u", f"alpha.{JOBSET}exclusive-topology": "rack"}
    child = job("child", 3, berth={"gang-size": "6"}, run_for=600)
    annotated(child["spec"]["template"], marks)
    cluster.create(child)
    assert cluster.all_bound(3, "child") == {"n": 3}


def test_volcanos_roles_and_least_room(cluster):
    cluster.install_crd(VOLCANO, "v1beta1", "PodGroup")
    specs = {
        "roles": {"minMember": 2, "minTaskMember": {"worker": 1, "master": 1}},
        "spark": {"minMember": 1, "minResources": {"cpu": "10"}},
    }
    for name, spec in specs.items():
        cluster.create(
            {"apiVersion": f"{VOLCANO}/v1beta1", "kind": "PodGroup", "metadata": {"name": name}, "spec": spec}
        )
    cluster.restart_berth()
    cluster.add_nodes(node("gpu", cpu=64, gpus=8), node("small", labels={"pool": "spark"}))

    def task(name, role):
        return annotated(pod(name, gpus=4), {"scheduling.k8s.io/group-name": "roles", "volcano.sh/task-spec": role})

    cluster.create(task("a", "worker"), task("b", "worker"))
    cluster.refused("b", "1 of task 'master'")
    cluster.create(task("z", "master"))
    assert (cluster.bound("a"), cluster.bound("z"), cluster.node_of("b")) == ("gpu", "gpu", None)

    driver = pod("driver", cpu=5, nodeSelector={"pool": "spark"})
    cluster.create(annotated(driver, {"scheduling.k8s.io/group-name": "spark"}))
    cluster.told("driver", "minResources (cpu=10)")
    assert not cluster.node_of("driver")
    cluster.add_nodes(node("more", labels={"pool": "spark"}))
    cluster.bound("driver")


def test_marks_on_owners_and_kueues_stateful_set(cluster):
    cluster.add_nodes(*(node(name, cpu=1, labels={"rack": name[0]}) for name in ("a1", "b1")))
    marks = {f"{VOLCANO}/group-min-member": "2", "kai.scheduler/topology-required-placement": "rack"}
    cluster.create(annotated(job("lone", 2, run_for=600), marks))
    cluster.refused(first_pod(cluster, "lone"), "gang 'lone'")
    cluster.add_nodes(node("b2", cpu=1, labels={"rack": "b"}))
    assert cluster.all_bound(2) == {"b1": 1, "b2": 1}

    ordered = deployment("ordered", 2, cpu="100m", labels={"kueue.x-k8s.io/pod-group-name": "k"})
    marks = {"kueue.x-k8s.io/pod-group-total-count": "2", "kueue.x-k8s.io/pod-group-fast-admission": "true"}
    annotated(ordered["spec"]["template"], marks)
    cluster.create(ordered | {"kind": "StatefulSet"})
    assert cluster.all_bound(2, "ordered") == {"a1": 2}


def test_a_quota_that_keeps_a_gang_incomplete_is_named(cluster, tmp_path):
    cluster.add_nodes(*(node(f"n{number}", gpus=8) for number in range(3)))
    spec = {"hard": {"requests.nvidia.com/gpu": "16"}}
    quota = cluster.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus"}, "spec": spec})
    cluster.status(quota)
    train, file = job("train", 3, gpus=8, berth={"gang-size": "all"}, run_for=600), tmp_path / "job.json"
    file.write_text(json.dumps(train))
    said = cluster.berth("explain", "-f", file)
    assert "ResourceQuota 'gpus' has room for 2 of its 3" in said
    assert "would start now" not in said
    assert "can start now" not in said

    cluster.create(train)
    name = first_pod(cluster, "train")
    cluster.refused(name, "ResourceQuota 'gpus' has no room for the rest")
    assert json.loads(cluster.berth("explain", name, "-o", "json"))["quota"] == "gpus"


def test_explain_reads_kubernetes_own_pod_group_from_the_file(cluster, tmp_path):
    cluster.add_nodes(*(node(name, cpu=1, labels={"rack": name[0]}) for name in ("a1", "b1", "b2")))
    spec = {"schedulingPolicy": {"gang": {"minCount": 2}}, "schedulingConstraints": {"topology": [{"key": "rack"}]}}
    group = {"apiVersion": "scheduling.k8s.io/v1beta1", "kind": "PodGroup", "metadata": {"name": "g"}, "spec": spec}
    items, file = [group, job("train", 2, schedulingGroup={"podGroupName": "g"})], tmp_path / "list.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    report = json.loads(cluster.berth("explain", "-f", file, "-o", "json"))
    assert (report["startingNow"], report["expectedNode"][0]) == (2, "b")
