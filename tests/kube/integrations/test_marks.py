"""Other tools' marks, from manifests to decisions."""

import pytest

from extender.kube.manifests.expand import read_object
from extender.model.actions import PostEventOnce
from extender.model.events import Deleted
from extender.model.gang import Level
from extender.model.records import Quota
from tests.builders import cluster, messages, node, run_pass, see

KUEUE = "kueue.x-k8s.io/"
KAI = "kai.scheduler/topology-"
JOBSET = "jobset.sigs.k8s.io/"
LWS = "leaderworkerset.sigs.k8s.io/"
LONE = "scheduling.volcano.sh/group-min-member"
INDEX = "batch.kubernetes.io/job-completion-index"
SIZE = "berth.dev/gang-size"
IN_GROUP = {"scheduling.k8s.io/group-name": "g"}


def made(version, kind, name, spec, status=None, **meta):
    metadata = {"name": name, "uid": name, **meta}
    return read_object(
        {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec, "status": status or {}}
    )


def pod(name="p", annotations=None, labels=None, owner="owner", kind="Job", limits=None, **spec):
    owners = [{"kind": kind, "name": owner, "uid": owner, "controller": True}]
    spec |= {"schedulerName": "berth", "containers": [{"resources": {"limits": limits or {"cpu": 1}}}]}
    failed = {"conditions": [{"type": "PodScheduled", "status": "False"}]}
    return made("v1", "Pod", name, spec, failed, annotations=annotations, labels=labels, ownerReferences=owners)


def job(size, **meta):
    return made("batch/v1", "Job", "owner", {"parallelism": size}, **meta)


def volcano(**spec):
    return made("scheduling.volcano.sh/v1beta1", "PodGroup", "g", spec)


def planned(state):
    run_pass(state, 1)
    return {uid for plan in state.reservations.live.values() for uid in plan.status.node_of}


def told(state):
    return " ".join(event.message for event in run_pass(state, 1, PostEventOnce))


@pytest.mark.parametrize(
    ("annotations", "levels"),
    [
        ({KUEUE + "podset-required-topology": "a"}, [Level("a")]),
        (
            {
                KUEUE + "podset-slice-required-topology": "b",
                KUEUE + "podset-slice-size": "4",
                KUEUE + "podset-preferred-topology": "a",
            },
            [Level("a", False), Level("b", True, 4)],
        ),
        ({KAI + "preferred-placement": "b", KAI + "required-placement": "a"}, [Level("a"), Level("b", False)]),
        ({KAI + "preferred-placement": "a", KAI + "required-placement": "a"}, [Level("a")]),
        ({KAI + "required-placement": "a", "berth.dev/gang-topology": "b"}, [Level("b")]),
    ],
)
def test_topology_annotations_are_levels(annotations, levels):
    assert list(pod(annotations=annotations).annotations.gang_topology) == levels


def test_a_pod_that_kueue_has_pinned_has_no_levels():
    pinned = pod(annotations={KUEUE + "podset-required-topology": "a"}, nodeSelector={"kubernetes.io/hostname": "n"})
    assert pinned.annotations.gang_topology == ()


@pytest.mark.parametrize(
    ("options", "index"),
    [
        ({"labels": {INDEX: "12"}}, "12"),
        ({"annotations": {INDEX: "3"}}, "3"),
        ({"labels": {"apps.kubernetes.io/pod-index": "7", LWS + "worker-index": "0"}}, "0"),
        ({"annotations": {INDEX: "²"}}, ""),
    ],
)
def test_index(options, index):
    assert pod(**options).index == index


def test_the_leaders_of_two_groups_are_of_different_lineages():
    one, other = (pod(name, labels={LWS + "worker-index": "0"}, kind="StatefulSet") for name in "ab")
    assert one.lineage != other.lineage


def test_kueues_longest_run_is_a_duration():
    state = cluster(job(1, labels={KUEUE + "max-exec-time-seconds": "600"}))
    assert state.run_time(pod(terminationGracePeriodSeconds=0)) == 600


@pytest.mark.parametrize("owner_first", [True, False])
def test_a_lone_size_on_the_owner_makes_a_gang(owner_first):
    objects = [job(2, annotations={LONE: "2"}), pod("a")]
    state = cluster(node("n"), *(objects if owner_first else reversed(objects)))
    assert not planned(state)
    see(state, pod("b"))
    assert planned(state) == {"a", "b"}


def test_removing_the_owners_mark_frees_its_pods():
    state = cluster(job(2, annotations={LONE: "2"}), pod(), job(2))
    assert state.pods["p"].gang is None


@pytest.mark.parametrize(
    ("objects", "text"),
    [
        ([job(2, annotations={LONE: "3"}), pod()], "does not make 3 pods at once"),
        ([made("apps/v1", "StatefulSet", "owner", {"replicas": 2}, annotations={LONE: "2"}), pod()], "2 pods at once"),
        ([pod(), job(2, annotations={LONE: "two"})], "not a whole number"),
        ([pod(labels={KUEUE + "max-exec-time-seconds": "1h"})], "not a number of seconds"),
        ([pod(annotations={KUEUE + "podset-slice-required-topology": "a"})], "podset-slice-size"),
        ([pod(annotations={KAI + "required-placement": "a"})], "is in no gang"),
        ([pod(annotations=IN_GROUP), volcano(networkTopology={"mode": "hard"})], "networkTopology"),
        ([volcano(minTaskMember={"a": 2}), pod(annotations=IN_GROUP)], "more than minMember"),
        ([volcano(minResources={"cpu": "x"}), pod(annotations=IN_GROUP)], "not a quantity"),
    ],
)
def test_a_mark_that_is_not_honoured_gets_one_event_and_stops_nothing(objects, text):
    state = cluster(node("n"), *objects)
    assert text in told(state)
    assert "p" in state.assumed
    assert not told(state)


def test_least_room_for_gpus_counts_nodes_that_the_driver_cannot_use():
    driver = pod(annotations=IN_GROUP, nodeSelector={"kubernetes.io/hostname": "cpu"})
    state = cluster(node("cpu"), volcano(minResources={"nvidia.com/gpu": 8, "limits.cpu": 99}), driver)
    assert not planned(state)
    assert not run_pass(state, 3600, PostEventOnce)
    assert not state.reservations.live
    see(state, node("gpu", gpus=8))
    run_pass(state, 3601)
    assert state.assumed["p"].node == "cpu"


@pytest.mark.parametrize("version", ["v1alpha2", "v1beta1"])
def test_kubernetes_own_pod_group(version):
    def group(**spec):
        return made(f"scheduling.k8s.io/{version}", "PodGroup", "g", spec)

    members = [pod(name, owner=name, schedulingGroup={"podGroupName": "g"}) for name in "ab"]
    state = cluster(*(node(name, cpu=1, zone=name) for name in "xy"), *members)
    assert "its PodGroup or Job does not exist" in messages(state, state.pods["a"])
    see(state, group(schedulingPolicy={"basic": {}}))
    assert state.pods["a"].gang is None
    zone = {"topology": [{"key": "topology.kubernetes.io/zone"}]}
    see(state, group(schedulingPolicy={"gang": {"minCount": 2}}, schedulingConstraints=zone))
    assert not planned(state)
    see(state, node("y2", cpu=1, zone="y"))
    assert planned(state) == {"a", "b"}
    assert {each.node for each in state.assumed.values()} == {"y", "y2"}


@pytest.mark.parametrize(
    ("order", "after", "sizes"),
    [("AnyOrder", [], [5, 5]), ("InOrder", [], [1, 4]), ("AnyOrder", [{"name": "driver", "status": "Ready"}], [1, 4])],
)
def test_a_job_set_that_makes_its_jobs_in_order_starts_in_stages(order, after, sizes):
    workers = {"name": "workers", "replicas": 2, "template": {"spec": {"parallelism": 2}}, "dependsOn": after}
    spec = {"startupPolicy": {"startupPolicyOrder": order}, "replicatedJobs": [{"name": "driver"}, workers]}
    labels = {JOBSET + "jobset-name": "s", JOBSET + "jobset-uid": "u"}
    pods = [pod(n, {SIZE: "5"}, labels | {JOBSET + "replicatedjob-name": n}, owner=n) for n in ("driver", "workers")]
    state = cluster(*pods, made("jobset.x-k8s.io/v1alpha2", "JobSet", "s", spec))
    seen = [state.pods[each.uid] for each in pods]
    assert [each.gang.size for each in seen] == sizes
    assert len(state.gangs.members) == len(set(sizes))
    assert [state.inheritance.completed(each) for each in seen] == seen


@pytest.mark.parametrize(
    ("spec", "used", "is_named"),
    [
        ({"hard": {"requests.cpu": "2500m"}}, {"requests.cpu": "1"}, True),
        ({"hard": {"limits.cpu": "2"}}, {"limits.cpu": "1"}, True),
        ({"hard": {"count/pods": "2"}}, {"count/pods": "1"}, True),
        ({"hard": {"cpu": "3", "pods": "3"}}, {"cpu": "1", "pods": "1"}, False),
        ({"hard": {"pods": "0"}, "scopes": ["BestEffort"]}, {}, False),
    ],
)
def test_a_quota_is_named_only_if_the_missing_members_exceed_it(spec, used, is_named):
    member = pod(annotations={SIZE: "3"})
    state = cluster(node("n"), member, made("v1", "ResourceQuota", "q", spec, {"used": used}))
    assert ("ResourceQuota 'q'" in messages(state, member)) == is_named
    state.apply(Deleted(Quota, "default/q"))
    assert messages(state, member).endswith("3 pods must exist at once")
