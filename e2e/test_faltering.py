"""Nodes that lose their devices, go down or reject pods, through the real kube-scheduler."""

from e2e.harness import condition_of, member, soon, until
from extender.model.resources import GPU
from extender.model.times import format_time
from extender.sandbox.node_faults import NO_DEVICES, REJECTS_PODS
from extender.sandbox.objects import budget, deployment, job, node, pod, window

POOL = {"pool": "p"}


def risk(cluster, booking, reason):
    """Wait for this reason of the condition AtRisk, and give the booking's nodes."""
    status = cluster.status(booking, lambda status: condition_of({"status": status}, "AtRisk")["reason"] == reason)
    return [placement["node"] for placement in status["placements"]]


def set_ready(cluster, name, status, since=0):
    ready = {"type": "Ready", "status": status, "lastTransitionTime": format_time(soon(since))}
    cluster.api.patch(node(name), {"status": {"conditions": [ready]}}, "status")


def test_a_booking_stays_with_its_owner_while_the_devices_go_and_return(cluster, crash):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    booking = cluster.book("b", duration="1h")
    home = cluster.run("owner", gpus=8, labels={"run": "big"})
    cluster.fault(home, NO_DEVICES)
    assert risk(cluster, booking, "NodeMayReturn") == [home]
    assert f"node {home} has lost {GPU}" in condition_of(cluster.read(booking), "AtRisk")["message"]
    crash()
    cluster.fault(home, None)
    assert risk(cluster, booking, "NoRisk") == [home]
    cluster.api.patch(booking, {"spec": {"duration": "1s"}})
    cluster.told("owner", "It is overdue: Reservation b ended")


def test_an_empty_slot_leaves_a_node_that_is_down_when_an_owner_waits(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    booking = cluster.book("b")
    cluster.run("guest", gpus=8, berth={"interruptible": "true"}, nodeSelector={"kubernetes.io/hostname": "b"})
    set_ready(cluster, "a", "Unknown")
    cluster.api.patch(
        node("a"), {"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}}
    )
    assert risk(cluster, booking, "NodeMayReturn") == ["a"]
    assert cluster.run("owner", gpus=8, labels={"run": "big"}) == "b"
    assert risk(cluster, booking, "NoRisk") == ["b"]


def test_the_two_minutes_count_from_the_stored_condition(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    booking = cluster.book("b")
    set_ready(cluster, "a", "False")
    assert risk(cluster, booking, "NodeMayReturn") == ["a"]
    cluster.box.stop("berth")
    set_ready(cluster, "a", "False", since=-117)
    stored = cluster.read(booking)
    condition_of(stored, "AtRisk")["lastTransitionTime"] = format_time(soon(-117))
    cluster.api.patch(booking, {"status": stored["status"]}, "status")
    cluster.restart_berth()
    assert risk(cluster, booking, "NoRisk") == ["b"]


def test_a_booking_leaves_a_node_whose_cloud_announces_maintenance(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    booking = cluster.book("b", start=soon(3600), duration="2h")
    assert risk(cluster, booking, "NoRisk") == ["a"]
    sign = {"cloud.google.com/scheduled-maintenance-time": str(soon(5400))}
    cluster.api.patch(node("a"), {"metadata": {"labels": sign}})
    cluster.status(booking, lambda status: status["placements"][0]["node"] == "b")


def test_a_gang_member_that_its_kubelet_rejects_is_replaced_on_another_node(cluster, crash):
    cluster.add_nodes(*(node(name, gpus=8) for name in "abc"))
    cluster.fault("a", REJECTS_PODS)
    made = job("train", 2, gpus=8, berth={"gang-size": "all"}, run_for=3600, start_after=2)
    cluster.create(made)
    until(
        lambda: any(
            each["status"].get("reason") == "UnexpectedAdmissionError" for each in cluster.items("pods").values()
        )
    )
    crash()
    cluster.status(made, lambda status: status.get("ready") == 2)
    assert (cluster.spread(), cluster.read(made)["status"]["failed"]) == ({"b": 1, "c": 1}, 1)
    until(lambda: not cluster.reservations())


def age_the_plan(cluster):
    """As if ten minutes had nearly passed."""
    cluster.box.stop("berth")
    [plan] = cluster.reservations("gang").values()
    cluster.api.patch(plan, {"status": {"start": format_time(soon(-598))}}, "status")
    cluster.restart_berth()


def test_a_gang_whose_rejected_member_is_never_replaced_gives_its_room_back(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    cluster.fault("a", REJECTS_PODS)
    cluster.create(*(member("g", i, 2, gpus=8) for i in range(2)))
    until(lambda: sorted(each["status"]["phase"] for each in cluster.items("pods").values()) == ["Failed", "Running"])
    age_the_plan(cluster)
    [victim] = until(cluster.evicted)
    assert "its gang did not start whole in time" in cluster.events(victim)
    until(lambda: not cluster.reservations() and not cluster.spread())


def test_members_that_are_still_pulling_an_image_are_left_alone(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    cluster.create(member("g", 0, 2, gpus=8), member("g", 1, 2, gpus=8, start_after=3600))
    cluster.all_bound(2)
    cluster.running("g-0")
    age_the_plan(cluster)
    until(lambda: not cluster.reservations())
    assert cluster.spread() == {"a": 1, "b": 1}


def turns(cluster, drain, check):
    status = cluster.status(drain, lambda status: check(status["nodes"][0]))
    return [turn["state"] for turn in status["nodes"]]


def test_a_drain_waits_for_a_rebooted_node_to_have_its_gpus_again(cluster, crash):
    cluster.add_nodes(*(node(name, gpus=8, labels=POOL) for name in "ab"))
    drain = cluster.create(window("roll", POOL, drain={}))
    assert turns(cluster, drain, lambda turn: turn["state"] == "Drained") == ["Drained", "Waiting"]
    cluster.fault("a", NO_DEVICES)
    until(lambda: cluster.node("a")["status"]["allocatable"][GPU] == "0")
    crash()
    cluster.api.patch(node("a"), {"status": {"nodeInfo": {"bootID": "new"}}}, "status")
    missing = f"it has rebooted, but has only 0 of its 8 {GPU}"
    assert turns(cluster, drain, lambda turn: turn.get("message") == missing) == ["Drained", "Waiting"]
    cluster.fault("a", None)
    cluster.status(drain, lambda status: [turn["state"] for turn in status["nodes"]] == ["Finished", "Drained"])


def test_a_drain_names_a_pod_that_stays_terminating(cluster):
    cluster.add_nodes(node("a", labels=POOL))
    cluster.run("stuck", exit_after=3600)
    cluster.running("stuck")
    cluster.delete(cluster.pod("stuck"))
    drain = cluster.create(window("roll", POOL, drain={}))
    turn = cluster.status(drain, lambda status: status["nodes"][0].get("blockedBy"))["nodes"][0]
    assert turn["blockedBy"] == [f"{cluster.namespace}/stuck"]
    assert "is still terminating, although its grace period ended at" in turn["message"]


def test_a_drain_names_the_two_budgets_that_keep_a_pod_for_ever(cluster):
    cluster.add_nodes(node("a", labels=POOL))
    second = budget("twice", maxUnavailable=1) | {"metadata": {"name": "again"}}
    cluster.create(deployment("twice", 1), budget("twice", maxUnavailable=1), second)
    cluster.all_bound(1)
    cluster.running(*cluster.items("pods"))
    cause = "is under several PodDisruptionBudgets (again, twice), so Kubernetes never evicts it"
    assert cause in cluster.berth("drain", "-l", "pool=p", "--dry-run")
    drain = cluster.create(window("roll", POOL, drain={}))
    turns(cluster, drain, lambda turn: cause in turn.get("message", ""))


def test_a_drain_waits_out_karpenters_duration_on_a_pod(cluster):
    cluster.add_nodes(node("a", labels=POOL))
    made = deployment("careful", 1)
    made["spec"]["template"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "8s"
    cluster.create(made)
    cluster.all_bound(1)
    drain = cluster.create(window("roll", POOL, drain={}))
    turns(cluster, drain, lambda turn: "is marked against disruption until" in turn.get("message", ""))
    turns(cluster, drain, lambda turn: turn["state"] == "Drained")


def test_a_node_whose_drain_is_in_progress_takes_no_pod(cluster):
    draining = node("a")
    draining["status"]["conditions"].append({"type": "DrainInProgress", "status": "True"})
    cluster.add_nodes(draining)
    cluster.create(pod("p"))
    cluster.refused("p", "draining for maintenance")
