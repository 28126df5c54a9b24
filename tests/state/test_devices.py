"""Slices and claims, counted as extended resources."""

from itertools import permutations

import pytest
from msgspec.structs import replace

from extender.kube.manifests.expand import read_object
from extender.model.actions import Deallocate, Evict, Nominate, PostEventOnce
from extender.model.devices import Allocation, ClaimReference, Device, DeviceClaim, DeviceSlice, TaintRule
from extender.model.events import Assumed, Deleted
from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.resources import GPU
from extender.placement.cycle import on_filter
from extender.sandbox import objects
from extender.simulate.forecast import forecast
from tests.builders import (
    booked_nodes,
    booking,
    causes,
    cluster,
    feasible,
    gang,
    gpu_limit,
    hours,
    messages,
    node,
    planned,
    pod,
    policy,
    run_pass,
    see,
    status,
    team,
)

DRIVER = "gpu.nvidia.com"


def gpus_of(name, gpus=8, **options):
    return read_object(objects.device_slice(name, gpus, **options))


def claim(name, gpus=1, *, on="", devices=None, reserved=True, **exactly):
    made = read_object(objects.claim(name, gpus, **exactly))
    results = tuple(("gpu", (DRIVER, on, each)) for each in devices or [f"gpu-{number}" for number in range(gpus)])
    return replace(made, allocation=Allocation(on, results), reserved_for=("pods",) * reserved) if on else made


def user(key, name=None, **options):
    return pod(name, device_claims=(ClaimReference(f"default/{key}"),), **options)


def dra(*objects_, nodes="a"):
    return cluster(*(node(name) for name in nodes), *map(gpus_of, nodes), *objects_)


def has(state, name="a"):
    return dict(state.nodes.get(name).allocatable).get(GPU, 0)


def free(state, name="a"):
    return state.nodes.free_on(state.nodes.rows[name])[GPU]


def goes(state, asking, now=0):
    return feasible(state, state.completed(asking), now)


def test_a_node_has_the_matching_devices_of_its_newest_complete_pool():
    first, second = (gpus_of("a", 4, part=part, of=2) for part in range(2))
    state = cluster(first, node("a"), replace(gpus_of("a", kind="mig"), key="migs", pool="migs"))
    assert has(state) == 0
    see(state, second)
    assert has(state) == 8
    see(state, replace(first, generation=2, devices=first.devices[:2]), node("a", cpu=9))
    assert has(state) == 8
    see(state, replace(second, generation=2))
    assert has(state) == 6
    state.apply(Deleted(DeviceSlice, second.key))
    assert (has(state), state.nodes.get("a").lost) == (0, (GPU,))


def test_a_device_plugins_count_stands_and_each_kind_of_request_finds_its_nodes():
    state = cluster(
        node("both", gpus=2), gpus_of("both"), node("plugin", gpus=8), node("dra"), gpus_of("dra"), claim("c")
    )
    assert has(state, "both") == 2
    assert goes(state, user("c")) == {"both", "dra"}
    assert goes(state, pod(gpus=1)) == {"both", "plugin"}
    see(state, read_object(objects.device_class(extendedResourceName=GPU)))
    assert goes(state, pod(gpus=1)) == {"both", "plugin", "dra"}


@pytest.mark.parametrize(
    "told",
    [
        policy(devices=[{"class": "gpu.amd.com", "resource": "amd.com/gpu"}]),
        read_object(objects.device_class("any", driver="gpu.amd.com", extendedResourceName="amd.com/gpu")),
    ],
)
def test_another_makers_devices_need_one_entry(told):
    state = cluster(node("a"), gpus_of("a", driver="gpu.amd.com"), told)
    assert dict(state.nodes.get("a").allocatable)["amd.com/gpu"] == 8


def test_tainted_devices_count_only_while_they_are_in_use():
    state = dra(claim("c", on="a"), user("c", "p", on="a"), TaintRule("v1/x", (DRIVER, None, "gpu-7")))
    whole = gpus_of("a")
    see(state, replace(whole, devices=(replace(whole.devices[0], is_tainted=True), *whole.devices[1:])))
    assert (has(state), free(state)) == (7, 6)
    state.apply(Deleted(Pod, "p"))
    state.apply(Deleted(DeviceClaim, "default/c"))
    assert (has(state), free(state)) == (6, 6)


@pytest.mark.parametrize(
    ("selector", "left"),
    [
        pytest.param({"driver": DRIVER}, 0, id="a driver"),
        pytest.param({"deviceClassName": "nic.example.com"}, 8, id="a class"),
        pytest.param({"driver": DRIVER, "selectors": [{"cel": {"expression": "false"}}]}, 8, id="an expression"),
        pytest.param({"deviceClassName": DRIVER, "device": "gpu-0"}, 7, id="one device of a class"),
    ],
)
def test_a_taint_rule_that_needs_cel_does_not_take_every_device(selector, left):
    spec = {"deviceSelector": selector, "taint": {"key": "broken", "effect": "NoSchedule"}}
    rule = {"apiVersion": "resource.k8s.io/v1alpha3", "kind": "DeviceTaintRule", "metadata": {"name": "r"}}
    assert has(dra(read_object(rule | {"spec": spec}))) == left


def test_a_pool_that_spans_nodes_gives_each_its_own_slices():
    slices = (replace(gpus_of(name, 4, part=part, of=2), pool="rack") for part, name in enumerate("ab"))
    state = cluster(node("a"), node("b"), *slices)
    assert (has(state, "a"), has(state, "b")) == (4, 4)


def test_a_request_that_names_a_class_counts_once_as_that_class_does():
    def asking(name, gpus, **spec):
        limits = {"deviceclass.resource.kubernetes.io/gpu.amd.com": gpus}
        return read_object(objects.pod(name, containers=[{"name": "main", "resources": {"limits": limits}}], **spec))

    running, waiting = asking("running", 6, nodeName="a"), asking("waiting", 3)
    results = tuple(("0", ("gpu.amd.com", "a", f"gpu-{number}")) for number in range(6))
    generated = DeviceClaim(key="default/c", allocation=Allocation("a", results), generated_for=running.uid)
    slices = (gpus_of(name, driver="gpu.amd.com") for name in "ab")
    state = cluster(node("a"), node("b"), node("c"), *slices, running, waiting, generated)
    see(state, policy(devices=[{"class": "gpu.amd.com", "resource": "amd.com/gpu"}]))
    assert state.nodes.free_on(state.nodes.rows["a"])["amd.com/gpu"] == 2
    assert feasible(state, state.pods[waiting.uid]) == {"b"}


@pytest.mark.parametrize(
    ("lacking", "fits"), [("cpu", {"a"}), ("deviceclass.resource.kubernetes.io/gpu.nvidia.com", set())]
)
def test_a_request_that_names_a_class_fits_nowhere_if_kube_scheduler_does_not_serve_it(lacking, fits):
    limits = {f"deviceclass.resource.kubernetes.io/{DRIVER}": 1}
    failed = {
        "type": "PodScheduled",
        "status": "False",
        "message": f"1 Insufficient {lacking}.",
    }
    manifest = objects.pod("p", containers=[{"name": "main", "resources": {"limits": limits}}])
    assert goes(dra(), read_object(manifest | {"status": {"conditions": [failed]}})) == fits


@pytest.mark.parametrize(("on", "is_kept"), [("a", True), ("", False)], ids=["reserved", "never allocated"])
def test_a_pod_stays_assumed_while_kube_scheduler_waits_for_its_devices(on, is_kept):
    state = dra(claim("c"), user("c", "p"))
    state.apply(Assumed(state.pods["p"], "a", 0))
    see(state, claim("c", on=on))
    run_pass(state, 600)
    assert ("p" in state.assumed) == is_kept


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_a_shared_claim_counts_once_for_the_pod_that_ends_last_in_whatever_order_it_is_seen(order):
    parts = [
        gpus_of("a"),
        claim("c", 3, on="a"),
        user("c", "short", on="a", berth={"duration": 60}),
        user("c", "long", on="a", berth={"duration": 90}),
    ]
    state = cluster(node("a"), *(parts[index] for index in order))
    assert (free(state), dict(state.pods["long"].requests)[GPU]) == (5, 3)
    state.apply(Deleted(Pod, "long"))
    assert (free(state), dict(state.pods["short"].requests)[GPU]) == (5, 3)


def test_a_pod_joins_a_claim_in_use_on_a_full_node_but_does_not_keep_it_into_a_booking():
    state = dra(claim("c", 8, on="a"), user("c", on="a", berth={"duration": "1h"}), nodes="ab")
    assert goes(state, user("c")) == {"a"}
    see(state, booking(on=["a"], start=hours(2)))
    assert goes(state, user("c", berth={"duration": "90m"})) == {"a"}
    assert not goes(state, user("c", berth={"duration": "3h"}))
    state = dra(
        claim("c", 8, on="a"),
        user("c", on="a", berth={"duration": "1h"}),
        team(limits=[gpu_limit(8)]),
        booking(on=["b"], start=hours(2)),
        nodes="ab",
    )
    assert causes(state, state.completed(user("c"))) == {Cause.DEVICE, Cause.LIMIT}


def test_two_pods_that_share_a_new_claim_follow_each_other_and_a_gang_counts_it_once():
    state = dra(claim("c", 8), user("c", "first"), user("c", "second"), nodes="ab")
    chosen = on_filter(state, state.apply, state.pods["first"], ["a", "b"], 1).node
    assert goes(state, state.pods["second"], now=1) == {chosen}
    state = dra(claim("c", 8), *gang(3, device_claims=(ClaimReference("default/c"),)), nodes="ab")
    assert len(set(planned(state).values())) == 1
    assert len(state.assumed) == 3
    assert free(state, "a") + free(state, "b") == 8


def test_admin_access_and_a_generated_claim_add_nothing():
    generated = replace(claim("made", 2, on="a"), generated_for="plain")
    state = dra(claim("watch", 8, adminAccess=True), user("watch", on="a"), generated, pod("plain", gpus=2, on="a"))
    assert free(state) == 6
    state.apply(Deleted(Pod, "plain"))
    assert free(state) == 6
    state.apply(Deleted(DeviceClaim, generated.key))
    assert free(state) == 8


def test_a_claim_whose_pod_has_ended_delays_a_booking_without_putting_it_at_risk_or_costing_a_victim():
    guest = user("g", "guest", on="a", berth={"interruptible": "true"})
    state = dra(
        booking(on=["a"], start=100),
        claim("g", 4, on="a"),
        guest,
        claim("mine", 4),
        user("mine", labels={"run": "big"}, unschedulable_since=1),
    )
    state.profiles.at(100)
    see(state, claim("old", 4, on="a", devices=[f"gpu-{number}" for number in range(4, 8)]))
    assert not run_pass(state, 100, Evict | Deallocate)
    assert (free(state), status(state).risk) == (0, None)


def test_only_a_claim_that_one_of_berths_pods_waited_with_is_deallocated():
    theirs = claim("theirs", 2, on="a", devices=["gpu-6", "gpu-7"], reserved=False)
    state = dra(theirs, claim("c", 4), user("c", "p"))
    on_filter(state, state.apply, state.pods["p"], ["a"], 1)
    see(state, claim("c", 4, on="a", reserved=False))
    assert (run_pass(state, 1, Deallocate), free(state)) == ([], 2)
    state.apply(Deleted(Pod, "p"))
    assert [each.claim.key for each in run_pass(state, 2, Deallocate)] == ["default/c"]
    assert (run_pass(state, 3, Deallocate), free(state)) == ([], 2)


UNCOUNTED = [
    {"allocationMode": "All"},
    {"deviceClassName": "mig.nvidia.com"},
    {"capacity": {"requests": {"memory": "1Gi"}}},
]


@pytest.mark.parametrize("exactly", UNCOUNTED)
def test_what_cannot_be_counted_is_placed_but_keeps_off_booked_devices_and_within_limits(exactly):
    state = dra(claim("c", **exactly), user("c", "p"), booking(gpus=1, on=["a"], start=hours(1)), nodes="ab")
    assert goes(state, state.pods["p"]) == {"b"}
    assert goes(state, user("c", berth={"duration": "10m"})) == {"a", "b"}
    assert [each.reason for each in run_pass(state, 0, PostEventOnce)] == ["ClaimNotCounted"]
    see(state, team(limits=[gpu_limit(8)]))
    assert not goes(state, state.pods["p"])


def test_it_takes_all_that_is_left_until_its_allocation_is_seen():
    state = dra(claim("c", allocationMode="All"), user("c", "p"))
    on_filter(state, state.apply, state.pods["p"], ["a"], 1)
    assert free(state) == 0
    see(state, claim("c", 3, on="a", allocationMode="All"))
    assert free(state) == 5


def test_a_partition_takes_its_whole_gpu_once_and_another_drivers_claim_takes_none():
    devices = [
        Device(name, (("type", name[:3]),), counter_sets=("hardware-0",)) for name in ("gpu-0", "mig-0", "mig-1")
    ]
    migs = [claim(name, on="a", devices=[name], deviceClassName="mig.nvidia.com") for name in ("mig-0", "mig-1")]
    state = cluster(
        node("a"), replace(gpus_of("a"), devices=tuple(devices)), *migs, user("mig-0", on="a"), user("mig-1", on="a")
    )
    assert (has(state), free(state)) == (1, 0)
    state = dra(
        booking(on=["a"]),
        read_object(objects.device_class("nic", driver="net.example.com")),
        claim("c", deviceClassName="nic"),
    )
    assert goes(state, user("c")) == {"a"}


def test_a_pod_waits_until_its_claim_is_seen_and_is_then_woken():
    state = dra(user("c", "p"))
    assert "ResourceClaim 'c' does not exist yet" in messages(state, state.pods["p"])
    on_filter(state, state.apply, state.pods["p"], ["a"], 1)
    see(state, claim("c", 8))
    assert [each.node for each in run_pass(state, 1, Nominate)] == ["a"]
    assert free(state) == 0


def test_a_hold_evicts_nobody_for_a_claim_with_selectors_of_its_own():
    def victims(**exactly):
        guest = user("g", on="a", berth={"interruptible": "true"})
        return run_pass(
            dra(claim("g", 8, on="a"), guest, claim("c", 8, **exactly), user("c", unschedulable_since=1)), 500, Evict
        )

    assert len(victims()) == 1
    assert not victims(selectors=[{"cel": {"expression": "true"}}])


def test_a_driver_that_withdraws_its_slices_leaves_the_booking_and_its_owner_in_place():
    state = dra(booking(on=["a"]), claim("c", 8, on="a"), user("c", on="a", labels={"run": "big"}), nodes="ab")
    state.apply(Deleted(DeviceSlice, gpus_of("a").key))
    run_pass(state, 1)
    assert (status(state).risk.reason, booked_nodes(state), free(state)) == ("NodeMayReturn", ["a"], -8)
    see(state, gpus_of("a"))
    run_pass(state, 2)
    assert (status(state).risk, booked_nodes(state), free(state)) == (None, ["a"], 0)


def test_a_forecast_frees_a_claims_devices_when_its_pod_ends():
    running = user("old", on="a", berth={"duration": "1h"})
    state = dra(claim("old", 8, on="a"), running, claim("c", 8), user("c", "p", unschedulable_since=1))
    assert forecast(state, ["p"], 1).starts["p"].started == hours(1)
    assert free(state) == 0
