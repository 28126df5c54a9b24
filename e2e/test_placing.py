"""The stack, through the real kube-scheduler."""

from collections import Counter

from e2e.harness import until
from extender.model.selectors import ZONE
from extender.sandbox.objects import custom, deployment, job, node, pod


def prefer(name):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [name]}]}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}}


def test_gpu_pods_are_packed(cluster):
    cluster.add_nodes(*(node(name, gpus=4) for name in "abc"))
    cluster.create_at_once([pod(f"p{i}", gpus=1) for i in range(8)])
    assert sorted(cluster.all_bound(8).values()) == [4, 4]


def test_sixty_siblings_end_twenty_to_a_zone(cluster):
    sizes = {"a": 12, "b": 2, "c": 1}
    cluster.add_nodes(*(node(f"{z}{i}", cpu=32, labels={ZONE: z}) for z, n in sizes.items() for i in range(n)))
    cluster.create_at_once([pod(f"p{i}", labels={"berth.dev/group": "g"}, berth={"balance": ZONE}) for i in range(60)])
    assert Counter(name[0] for name in cluster.all_bound(60).elements()) == {"a": 20, "b": 20, "c": 20}


def test_a_service_spans_three_hosts_and_rolls(cluster):
    cluster.add_nodes(*map(node, "abcde"))
    web = cluster.create(deployment("web", 6))
    assert len(cluster.all_bound(6)) == 3
    cluster.api.patch(web, {"spec": {"template": {"metadata": {"labels": {"revision": "2"}}}}})
    assert "successfully rolled out" in cluster.kubectl("rollout", "status", "deployment/web")


def test_six_spread_replicas_end_three_and_three_after_a_drain(cluster):
    cluster.add_nodes(*(node(name, labels={ZONE: name}) for name in "abc"))
    cluster.create(deployment("web", 6, berth={"balance": ZONE}))
    assert cluster.all_bound(6) == {"a": 2, "b": 2, "c": 2}
    cluster.kubectl("drain", "c")
    assert cluster.all_bound(6) == {"a": 3, "b": 3}


def test_a_job_finishes(cluster):
    cluster.add_nodes(node("a"))
    cluster.create(job("batch", 3, run_for=0))
    assert "condition met" in cluster.kubectl("wait", "--for=condition=Complete", "job/batch")


def test_constraints_and_drivers(cluster):
    kata = {"driver.berth.dev/kata": "true"}
    cluster.add_nodes(
        node("a", labels={"cuda": "12.4"}),
        node("b", labels={"cuda": "11.8", **kata}),
        node("c", labels={"cuda": "12.4", **kata}),
    )
    assert cluster.run("p", berth={"constraints.main": "cuda version ~> 12.1", "drivers": "kata"}) == "c"


def test_a_pod_returns_to_its_last_node(cluster):
    cluster.add_nodes(node("a"), node("b"))
    assert cluster.run("db", nodeSelector={"kubernetes.io/hostname": "b"}) == "b"
    cluster.delete(cluster.pod("db"))
    until(lambda: not cluster.items("pods"))
    probe = {"Pod": pod("probe"), "NodeNames": ["a", "b"]}
    until(lambda: cluster.verb("prioritize", probe).json()[0]["Score"] == 10, "Berth to see the pod go")
    assert (cluster.run("other"), cluster.run("db")) == ("a", "b")


def test_advise_follows_order_unless_the_pod_prefers_otherwise(cluster):
    cluster.add_nodes(node("a", cpu=16), node("b", cpu=4), node("c", cpu=8))
    cluster.create(custom("PlacementPolicy", "advise", choice="Advise", order=["CPU"]))
    assert cluster.run("plain", berth={"policy": "advise"}) == "b"
    assert cluster.run("choosy", affinity=prefer("c")) == "c"


def test_a_sidecar_counts(cluster):
    cluster.add_nodes(node("a", cpu=4))
    sidecar = {"name": "s", "image": "x", "restartPolicy": "Always", "resources": {"requests": {"cpu": "250m"}}}
    reply = cluster.verb("filter", {"Pod": pod("p", cpu=4, initContainers=[sidecar]), "NodeNames": ["a"]}).json()
    assert reply["NodeNames"] == []
    assert cluster.run("plain", cpu=4) == "a"


def test_memory_in_thousandths_is_read(cluster):
    cluster.add_nodes(node("a", memory="68719476736500m"))
    assert cluster.run("p", memory="64Gi") == "a"


def test_a_terminating_pod_keeps_its_room_across_a_restart(cluster):
    cluster.add_nodes(node("a", cpu=1, labels={"k": "v"}))
    slow = pod("slow", terminationGracePeriodSeconds=600)
    slow["metadata"]["annotations"]["sandbox.berth.dev/exit-after"] = "600"
    cluster.create(slow)
    cluster.bound("slow")
    cluster.delete(slow)
    cluster.restart_berth()
    cluster.create(pod("next"))
    cluster.refused("next", "Insufficient cpu")
    cluster.delete(slow, gracePeriodSeconds=0)
    assert cluster.bound("next") == "a"
