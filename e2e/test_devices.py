"""GPUs behind dynamic resource allocation, through the real kube-scheduler's allocator. No driver runs."""

import json

import pytest

from e2e.conftest import check_logs
from e2e.harness import ROOT, Cluster, condition_of, member, soon, until
from e2e.test_teams import gpus, set_team
from extender.kube.manifests.files import read_manifests
from extender.model.policy import DEFAULT_RULES
from extender.model.resources import GPU
from extender.sandbox.cluster import Sandbox
from extender.sandbox.loading import feature_gates, load
from extender.sandbox.objects import claim, claim_template, custom, device_class, device_slice, node, pod, window
from extender.simulate.readers import read_trace
from extender.simulate.replay import replay

BY_CLASS = "deviceclass.resource.kubernetes.io/gpu.nvidia.com"
DRA = "/apis/resource.k8s.io/v1"
BIG = {"run": "big"}


def clear(cluster):
    cluster.clear()
    for path in (f"namespaces/{cluster.namespace}/resourceclaims", "resourceslices", "deviceclasses"):
        cluster.api.request("DELETE", f"{DRA}/{path}")
    until(lambda: not cluster.items("resourceclaims", DRA))


@pytest.fixture
def dra(cluster):
    """Under the chart's roles, with Kubernetes' default features."""
    cluster.create(device_class(), *(claim_template(f"t{number}", number) for number in (1, 4, 8)))
    yield cluster
    clear(cluster)


@pytest.fixture(scope="module")
def gated_box():
    with Sandbox(gates=["DRAExtendedResource", "DRADeviceTaints", "DRAConsumableCapacity"]) as box:
        box.start_all()
        yield box


@pytest.fixture
def gated(gated_box, request):
    cluster = Cluster(gated_box, request.node.name[5:45].replace("_", "-").strip("-"))
    cluster.create(device_class(extendedResourceName=GPU), claim_template("t4", 4))
    yield cluster
    clear(cluster)
    check_logs(gated_box)


def add_nodes(cluster, *names):
    cluster.create(*map(device_slice, names))
    cluster.add_nodes(*(node(name) for name in names))


def allocated(cluster):
    return sorted(
        name for name, each in cluster.items("resourceclaims", DRA).items() if each["status"].get("allocation")
    )


def test_claims_backfill_before_a_booking_and_its_owner_takes_the_devices_back(dra, crash):
    add_nodes(dra, "a")
    made = dra.book("b", start=soon(3600), duration="1h")
    dra.status(made, lambda status: status["phase"] == "Booked")
    crash()
    dra.create(pod("long", template="t1", berth={"duration": "2h"}))
    dra.refused("long", "booked by Reservation b")
    assert "Expected start" in dra.berth("explain", "long")
    dra.run("short", template="t4", berth={"duration": "10m"})
    dra.run("borrower", template="t4", berth={"interruptible": "true"}, exit_after=2)
    lane = json.loads(dra.berth("timeline", "-o", "json"))["nodes"][0]
    assert (lane["capacity"], [bar["share"] for bar in lane["bars"]]) == ("8", [0.5, 0.5, 1])
    dra.finish("short")
    dra.api.patch(made, {"spec": {"start": None}})
    dra.status(made, lambda status: status["phase"] == "Active")
    crash()
    assert dra.run("owner", template="t8", labels=BIG) == "a"
    assert dra.evicted() == ["borrower"]


def test_a_large_claim_holds_its_node_and_evicts_no_more_than_it_needs(dra):
    dra.set_holds(after="0s")
    add_nodes(dra, "a", "b")
    for number in range(4):
        dra.run(f"guest-{number}", template="t4", berth={"interruptible": "true"}, exit_after=2)
    assert dra.run("big", template="t8")
    until(lambda: len(dra.evicted()) >= 2)
    assert dra.spread("guest").total() == 2


def test_pods_share_a_claim_and_it_counts_once_against_the_limit_and_in_usage(dra, crash):
    add_nodes(dra, "a", "b")
    set_team(dra, limits=[gpus(5)])
    dra.create(claim("shared", 4))
    dra.create_at_once([pod(f"s{number}", claim="shared") for number in range(3)])
    assert len(dra.all_bound(3)) == 1
    crash()
    dra.run("one", template="t1")
    dra.create(pod("over", template="t1"))
    dra.refused("over", "limit of 5")
    assert dra.metric("berth_team_in_use", resource=GPU, team="lab") == 5
    until(lambda: [row for row in json.loads(dra.berth("usage", "-o", "json"))["rows"] if row["resource"] == GPU])
    for number in range(3):
        dra.finish(f"s{number}")
    assert dra.bound("over")


def test_a_gang_starts_whole_and_one_that_fails_strands_no_device(dra):
    add_nodes(dra, "a", "b")
    dra.create(*(member("g", number, 2, template="t8") for number in range(2)))
    assert dra.all_bound(2).keys() == {"a", "b"}
    dra.finish("g-0")
    dra.finish("g-1")
    until(lambda: not allocated(dra))

    impossible = [{"cel": {"expression": "device.driver == 'none'"}}]
    dra.create(claim("fine", 8), claim("picky", 8, selectors=impossible))
    dra.create(member("h", 0, 2, claim="fine"), member("h", 1, 2, claim="picky"))
    until(lambda: allocated(dra) == ["fine"])
    dra.delete(dra.pod("h-1"))
    until(lambda: not allocated(dra))
    dra.delete(dra.pod("h-0"))
    dra.create(pod("x", template="t8"), pod("y", template="t8"))
    assert {dra.bound("x"), dra.bound("y")} == {"a", "b"}


def test_a_claim_that_is_allocated_with_no_pod_counts_and_is_left_alone(dra):
    add_nodes(dra, "a")
    results = [
        {"request": "gpu", "driver": "gpu.nvidia.com", "pool": "a", "device": f"gpu-{number}"} for number in range(2)
    ]
    on_a = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}]}
    kept = dra.create(claim("kept", 2))
    dra.api.patch(kept, {"status": {"allocation": {"devices": {"results": results}, "nodeSelector": on_a}}}, "status")
    until(lambda: "resourceclaim/kept" in dra.berth("timeline", "-o", "json"))
    assert dra.book("all", duration="1h")["status"]["phase"] == "Pending"
    assert dra.book("rest", gpus=6, duration="1h")["status"]["phase"] == "Active"
    assert allocated(dra) == ["kept"]


def test_a_booking_outlasts_a_new_generation_and_a_driver_that_withdraws_and_returns(dra):
    parts = [dra.create(device_slice("a", 4, part=part, of=2)) for part in range(2)]
    dra.add_nodes(node("a"))
    made = dra.book("b", duration="1h")
    dra.status(made, lambda status: status["phase"] == "Active")
    add_nodes(dra, "b")
    dra.api.patch(parts[0], {"spec": {"pool": {"generation": 2}}})
    assert dra.book("other", owners={"matchLabels": {"run": "x"}})["status"]["placements"][0]["node"] == "b"
    assert condition_of(dra.read(made), "AtRisk")["status"] == "False"
    for part in parts:
        dra.delete(part)
    dra.told("b", "has lost nvidia.com/gpu")
    dra.create(device_slice("a"))
    until(lambda: condition_of(dra.read(made), "AtRisk")["status"] == "False")
    assert dra.run("owner", template="t8", labels=BIG) == "a"


def test_all_and_first_available_keep_off_booked_devices_and_are_counted_once_allocated(dra):
    add_nodes(dra, "a", "b")
    booked = dra.book("b", gpus=1, start=soon(3600))["status"]["placements"][0]["node"]
    either = claim("either")
    choices = [{"name": f"n{count}", "deviceClassName": "gpu.nvidia.com", "count": count} for count in (16, 8)]
    either["spec"]["devices"]["requests"] = [{"name": "gpu", "firstAvailable": choices}]
    dra.create(either, claim("all", allocationMode="All"))
    assert dra.run("first", claim="either") != booked
    dra.told("first", "cannot count")
    assert dra.book("rest", start=soon(3600))["status"]["phase"] == "Pending"
    dra.create(pod("second", claim="all"))
    dra.refused("second", "cannot count")


def test_a_drain_waits_for_the_rebooted_nodes_slices(dra):
    add_nodes(dra, "a")
    dra.api.patch(node("a"), {"status": {"nodeInfo": {"bootID": "1"}}}, "status")
    made = dra.create(window("w", {"kubernetes.io/hostname": "a"}, drain={}))
    dra.status(made, lambda status: [each["state"] for each in status["nodes"]] == ["Drained"])
    dra.delete(device_slice("a"))
    add_nodes(dra, "b")
    dra.status(dra.book("after-that-slice"), lambda status: status["phase"] == "Active")
    dra.api.patch(node("a"), {"status": {"nodeInfo": {"bootID": "2"}}}, "status")
    dra.status(made, lambda status: GPU in status["nodes"][0].get("message", ""))
    dra.create(device_slice("a"))
    dra.status(made, lambda status: status["phase"] == "Completed")


def test_another_makers_driver_needs_one_entry_in_the_policy(dra):
    dra.create(
        device_class("amd", driver="gpu.amd.com"),
        device_slice("a", driver="gpu.amd.com"),
        claim("c", deviceClassName="amd"),
    )
    dra.add_nodes(node("a"))
    entry = {"class": "amd", "resource": "amd.com/gpu", "driver": "gpu.amd.com", "attributes": {"type": "gpu"}}
    dra.status(dra.create(custom("PlacementPolicy", "default", devices=[entry])))
    dra.status(dra.book("b", slots=[{"requests": {"amd.com/gpu": "8"}}]), lambda status: status["phase"] == "Active")
    dra.create(pod("stranger", claim="c"))
    dra.refused("stranger", "booked")
    assert dra.run("owner", claim="c", labels=BIG) == "a"


def test_plain_requests_count_once_on_both_kinds_of_node(gated):
    add_nodes(gated, "dra")
    gated.add_nodes(node("plugin", gpus=8))
    set_team(gated, limits=[gpus(16)])
    gated.run("claimant", template="t4")
    gated.create(*(member("g", number, 3, gpus=4) for number in range(3)))
    assert gated.all_bound(4) == {"dra": 2, "plugin": 2}
    until(lambda: len(allocated(gated)) == 2)
    assert gated.metric("berth_team_in_use", resource=GPU, team="lab") == 16
    for number in range(3):
        gated.finish(f"g-{number}")
    gated.status(gated.book("b", gpus=4, count=3), lambda status: status["phase"] == "Active")
    gated.create(pod("stranger", gpus=1, berth={"duration": "1h"}))
    gated.refused("stranger", "limit")


def test_a_request_that_names_a_class_is_served_and_counted(gated):
    add_nodes(gated, "a")
    set_team(gated, limits=[gpus(4)])
    containers = [{"name": "main", "image": "none", "resources": {"limits": {BY_CLASS: 3}}}]
    assert gated.run("first", containers=containers) == "a"
    gated.create(pod("second", containers=containers))
    gated.refused("second", "limit")


def test_tainted_devices_are_not_booked_and_shared_capacity_counts_its_device_once(gated):
    gpus_of_a = device_slice("a")
    for device in gpus_of_a["spec"]["devices"][2:]:
        device["taints"] = [{"key": "example.com/broken", "effect": "NoSchedule"}]
    gpus_of_a["spec"]["devices"][0] |= {"allowMultipleAllocations": True, "capacity": {"memory": {"value": "80Gi"}}}
    gated.create(gpus_of_a, claim_template("part", capacity={"requests": {"memory": "10Gi"}}))
    gated.add_nodes(node("a"))
    gated.create(pod("p0", template="part"), pod("p1", template="part"))
    gated.all_bound(2)
    assert gated.book("two", gpus=2)["status"]["phase"] == "Pending"
    gated.status(gated.book("one", gpus=1), lambda status: status["phase"] == "Active")
    gated.create(pod("p2", template="part"))
    gated.refused("p2", "cannot count")
    spec = {"deviceSelector": {"device": "gpu-1"}, "taint": {"key": "example.com/broken", "effect": "NoSchedule"}}
    rule = gated.create(
        {"apiVersion": "resource.k8s.io/v1alpha3", "kind": "DeviceTaintRule", "metadata": {"name": "r"}, "spec": spec}
    )
    gated.told("one", "No other node has room")
    gated.delete(rule)


def test_the_example_runs_and_a_dump_of_it_is_simulated(gated, tmp_path):
    example = read_manifests(ROOT / "manifests" / "examples" / "devices.yaml")
    assert feature_gates(example) == ["DRAExtendedResource"]
    for each in example[-2:]:
        each["metadata"]["namespace"] = gated.namespace
    load(gated.api, example)
    assert gated.bound("claimant") == "dra-1"
    kinds = "nodes,pods,deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates"
    (tmp_path / "dump.yaml").write_text(gated.kubectl("get", kinds, "-o", "yaml"))
    outcome = replay(read_trace([tmp_path / "dump.yaml"], 0), "default", DEFAULT_RULES)
    assert (outcome.summary.started, outcome.summary.allocation) == (1, 0.5)
