"""Rolling drains, on the real control plane."""

from concurrent.futures import ThreadPoolExecutor

from e2e.harness import soon, until
from extender.model.selectors import HOSTNAME
from extender.sandbox.objects import budget, deployment, job, node, window

POOL = {"pool": "x"}
UNSPENT = 170
"""An eviction that a kill cuts off can spend the budget without deleting the pod. It is given back after 2 minutes."""


def pool(cluster, names, **options):
    cluster.add_nodes(*(node(name, labels=POOL, **options) for name in names))


def states(status):
    return {each["name"]: each["state"] for each in status["nodes"]}


def cordoned(cluster):
    nodes = cluster.api.get("/api/v1/nodes")["items"]
    return {each["metadata"]["name"] for each in nodes if each["spec"].get("unschedulable")}


def drained(cluster):
    nodes = cluster.api.get("/api/v1/nodes?labelSelector=berth.dev/maintenance=drained")["items"]
    return sorted(each["metadata"]["name"] for each in nodes if each["spec"].get("unschedulable"))


def marked(cluster):
    return "berth.dev/" in str(
        [(n["metadata"].get("annotations"), n["metadata"]["labels"]) for n in cluster.api.get("/api/v1/nodes")["items"]]
    )


def reboot(cluster, name):
    cluster.api.patch(node(name), {"status": {"nodeInfo": {"bootID": f"boot-{soon(0)}"}}}, "status")


def test_a_pool_rolls_one_at_a_time_and_each_way_to_finish_works(cluster, crash):
    pool(cluster, "abcd", cpu=4)
    cluster.create(deployment("web", 8), budget("web", maxUnavailable=1))
    cluster.all_bound(8)
    made, done = cluster.create(window("kernel", POOL, drain={})), []
    for finish in [reboot, lambda c, name: c.kubectl("uncordon", name), reboot, lambda c, name: c.delete(node(name))]:
        until(lambda: cordoned(cluster) - set(done))
        crash()
        (name,) = until(lambda: set(drained(cluster)) - set(done), lambda: cluster.read(made)["status"], UNSPENT)
        assert cordoned(cluster) == {name}
        assert name not in cluster.all_bound(8)
        finish(cluster, name)
        done.append(name)
    assert done[0] == "d", "the empty node is the cheapest"
    cluster.status(made, lambda status: status["phase"] == "Completed")
    until(lambda: not cordoned(cluster) and not marked(cluster))


def test_deleting_the_window_while_berth_is_down_undoes_only_its_own_cordons(cluster):
    pool(cluster, "abc")
    cluster.kubectl("cordon", "b")
    made = cluster.create(window("kernel", POOL, drain={"maxUnavailable": "100%"}))
    until(lambda: drained(cluster) == ["a", "b", "c"])
    cluster.box.stop("berth")
    cluster.delete(made)
    cluster.restart_berth()
    until(lambda: not marked(cluster))
    assert cordoned(cluster) == {"b"}


def test_blockers_are_named_and_jobs_get_their_wait(cluster):
    pool(cluster, "a")
    cluster.run("notebook")
    careful = deployment("careful", 1)
    careful["spec"]["template"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "true"
    cluster.create(careful, deployment("guarded", 1), budget("guarded", minAvailable=1), job("batch", 1, run_for=600))
    cluster.all_bound(4)
    until(lambda: all(each["status"]["phase"] == "Running" for each in cluster.items("pods").values()))
    made = cluster.create(window("kernel", POOL, drain={}))
    (turn,) = cluster.status(made, lambda status: len(status["nodes"][0].get("blockedBy", ())) == 3)["nodes"]
    assert sorted(name.split("/")[1].split("-")[0] for name in turn["blockedBy"]) == ["careful", "guarded", "notebook"]
    assert cluster.spread("batch") == {"a": 1}
    cluster.api.patch(made, {"spec": {"drain": {"jobWait": "1s"}}})
    until(lambda: "a" not in cluster.spread("batch"))
    cluster.kubectl("uncordon", "a")
    cluster.status(made, lambda status: states(status) == {"a": "Finished"})


def test_pausing_and_the_end_of_the_window_stop_new_turns(cluster):
    pool(cluster, "ab")
    made = cluster.create(window("kernel", POOL, drain={"paused": True}))
    assert set(states(cluster.status(made)).values()) == {"Waiting"}
    cluster.api.patch(made, {"spec": {"drain": {"paused": False}}})
    until(lambda: drained(cluster) == ["a"])
    cluster.api.patch(made, {"spec": {"duration": "1s"}})
    until(lambda: cluster.run(f"p{len(cluster.items('pods'))}", berth={"duration": "1h"}) == "b")
    assert cordoned(cluster) == {"a"}
    reboot(cluster, "a")
    assert states(cluster.status(made, lambda status: status["phase"] == "Completed")) == {
        "a": "Finished",
        "b": "Waiting",
    }


def test_nodes_join_and_leave_midway_and_overlapping_drains_share_the_limit(cluster):
    pool(cluster, "ab")
    cluster.add_nodes(node("c"))
    first = cluster.create(window("first", POOL, drain={}))
    until(lambda: drained(cluster) == ["a"])
    second = cluster.create(window("second", {HOSTNAME: "b"}, drain={}))
    assert states(cluster.status(second)) == {"b": "Waiting"}
    cluster.kubectl("label", "node", "c", "pool=x")
    cluster.kubectl("label", "node", "a", "pool-")
    until(lambda: drained(cluster) == ["b"] and cordoned(cluster) == {"b"})
    assert list(states(cluster.read(first)["status"])) == ["b", "c"]


def test_berth_drain(cluster):
    pool(cluster, "ab")
    cluster.create(deployment("web", 1))
    cluster.all_bound(1)
    cluster.run("notebook")
    preview = cluster.berth("drain", "-l", "pool=x", "--dry-run")
    assert f"1. b\n2. a\n   moves: {cluster.namespace}/web-" in preview
    assert "notebook has no controller" in preview
    assert not cluster.api.get("/apis/berth.dev/v1alpha1/maintenancewindows")["items"]
    cluster.delete(cluster.pod("notebook"))
    with ThreadPoolExecutor() as threads:
        following = threads.submit(cluster.berth, "drain", "-l", "pool=x", "--for", "1h")
        for name in "ba":
            until(lambda name=name: drained(cluster) == [name])
            reboot(cluster, name)
    assert "a: Finished" in following.result()
    assert "Completed: 2 of 2 nodes finished" in following.result()
