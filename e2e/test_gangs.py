"""Gangs, through the real kube-scheduler."""

import pytest

from e2e.harness import member, until
from extender.model.selectors import ZONE
from extender.sandbox.objects import STOCK, deployment, job, node, pod

ALL = {"gang-size": "all"}


def slots(cluster, count):
    cluster.add_nodes(*(node(f"n{i}", cpu=1) for i in range(count)))


def bound(cluster, prefix):
    return cluster.spread(prefix).total() - cluster.spread(prefix)[None]


def interleave(cluster, scheduler):
    for number in range(3):
        for gang in "ab":
            cluster.create(member(gang, number, 3, scheduler=scheduler))
            until(lambda name=f"{gang}-{number}": cluster.node_of(name) or cluster.message(name))


def one_after_the_other(cluster, prefixes):
    first = until(lambda: next((prefix for prefix in prefixes if bound(cluster, prefix) == 3), None), cluster.spread)
    (second,) = set(prefixes) - {first}
    until(lambda: cluster.spread(second) == {None: 3})
    for name in cluster.items("pods"):
        if name.startswith(first):
            cluster.finish(name)
    cluster.all_bound(3, second)


def test_interleaved_gangs_deadlock_on_the_stock_scheduler(cluster):
    slots(cluster, 4)
    interleave(cluster, STOCK)
    assert (bound(cluster, "a"), bound(cluster, "b")) == (2, 2)


def test_under_berth_they_run_one_after_the_other(cluster):
    slots(cluster, 4)
    interleave(cluster, "berth")
    one_after_the_other(cluster, "ab")
    until(lambda: not cluster.reservations())


@pytest.mark.parametrize("source", ["jobs", "cronjob"])
@pytest.mark.parametrize("scheduler", [STOCK, "berth"])
def test_two_indexed_jobs_or_two_runs_of_one_cronjob(cluster, source, scheduler):
    """Their pods arrive in turns, since gates are lifted in turns."""
    slots(cluster, 4)
    options = {"berth": ALL, "run_for": 600, "scheduler": scheduler, "schedulingGates": [{"name": "test/turn"}]}
    if source == "jobs":
        cluster.create(job("a", 3, **options), job("b", 3, **options))
    else:
        spec = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": job("x", 3, **options)["spec"]}}
        cluster.create({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec})
        for run in "ab":
            cluster.kubectl("create", "job", run, "--from=cronjob/nightly")
    until(lambda: len(cluster.items("pods")) == 6)
    for name, each in sorted(cluster.items("pods").items(), key=lambda item: (item[0][2], item[0][0])):
        cluster.api.patch(each, {"spec": {"schedulingGates": None}})
        until(lambda name=name: cluster.node_of(name) or "available" in cluster.message(name))
    if scheduler == STOCK:
        assert (bound(cluster, "a"), bound(cluster, "b")) == (2, 2)
    else:
        one_after_the_other(cluster, "ab")


def test_a_member_is_told_of_members_then_of_room_and_none_binds_however_often_it_is_tried(cluster):
    slots(cluster, 2)
    cluster.run("occupant")
    first = cluster.create(member("g", 0, 2))
    cluster.refused("g-0", "waiting for members: 2 pods")
    cluster.create(member("g", 1, 2))
    cluster.refused("g-0", "waiting for room")
    for attempt in range(3):
        before = cluster.metric("berth_refusals_total", reason="gang")
        cluster.api.patch(first, {"metadata": {"annotations": {"try": str(attempt)}}})
        until(lambda before=before: cluster.metric("berth_refusals_total", reason="gang") > before)
    assert cluster.spread("g") == {None: 2}
    cluster.finish("occupant")
    cluster.all_bound(2, "g")


def test_the_first_member_binds_once_the_second_exists(cluster):
    slots(cluster, 2)
    cluster.create(member("g", 0, 2))
    cluster.refused("g-0", "waiting for members")
    cluster.create(member("g", 1, 2))
    assert cluster.all_bound(2) == {"n0": 1, "n1": 1}


def test_members_that_disagree_about_the_size_are_told_so(cluster):
    slots(cluster, 3)
    cluster.create(member("g", 0, 2), member("g", 1, 3))
    assert all(cluster.refused(name, "disagree about its size: 2, 3") for name in ("g-0", "g-1"))


def test_a_surge_of_one_says_why_it_cannot_finish(cluster):
    slots(cluster, 4)
    web = deployment("web", 2, berth={"gang-size": "2"})
    web["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    cluster.create(web)
    old = cluster.all_bound(2) and set(cluster.items("pods"))
    cluster.api.patch(web, {"spec": {"template": {"metadata": {"labels": {"revision": "2"}}}}})
    (new,) = until(lambda: set(cluster.items("pods")) - old)
    cluster.refused(new, "2 pods must exist at once")


def test_shapes_same_node_topology_and_a_replacement(cluster):
    cluster.add_nodes(node("a", labels={ZONE: "1"}), *(node(name, cpu=6, labels={ZONE: "2"}) for name in "bc"))
    zone = {"gang-topology": ZONE}
    paired = [member("g", i, 3, cpu=cpu, berth={"same-node": "x", **zone}) for i, cpu in enumerate((2, 3))]
    cluster.create(*paired, member("g", 2, 3, cpu=4, berth=zone))
    assert set(cluster.all_bound(3)) == {"b", "c"}
    assert cluster.node_of("g-0") == cluster.node_of("g-1")
    until(lambda: not cluster.reservations())
    cluster.delete(cluster.pod("g-2"), gracePeriodSeconds=0)
    cluster.create(member("g", 3, 3, cpu=4, berth=zone))
    assert cluster.bound("g-3") != "a"


def test_a_gang_starts_inside_its_booking(cluster):
    cluster.add_nodes(*(node(name, gpus=8) for name in "abc"))
    cluster.create(pod("stranger", gpus=1, nodeName="a"))
    cluster.book("b", count=2)
    cluster.create(job("train", 2, gpus=8, berth=ALL, labels={"run": "big"}, run_for=600))
    assert cluster.all_bound(2, "train") == {"b": 1, "c": 1}


def test_a_gang_holds_a_short_pod_backfills_and_the_hold_goes_with_the_gang(cluster):
    cluster.set_holds(after="0s")
    slots(cluster, 3)
    cluster.run("running", berth={"duration": "1h"})
    wide = cluster.create(job("wide", 3, berth=ALL))
    until(lambda: len(cluster.reserved("hold")["placements"]) == 3, "a hold on all three nodes")
    cluster.run("short", berth={"duration": "5m"})
    cluster.finish("short")
    cluster.create(job("younger", 2, berth=ALL, run_for=600))
    cluster.refused(
        until(lambda: next((name for name in cluster.items("pods") if name.startswith("younger")), None)), "room"
    )
    cluster.delete(wide)
    cluster.all_bound(2, "younger")
    until(lambda: not cluster.reservations())


def test_other_tools_marks_make_gangs(cluster):
    slots(cluster, 12)
    for group, version in [("scheduling.x-k8s.io", "v1alpha1"), ("scheduling.volcano.sh", "v1beta1")]:
        cluster.install_crd(group, version, "PodGroup")
        name = group.split(".")[1]
        cluster.create(
            {
                "apiVersion": f"{group}/{version}",
                "kind": "PodGroup",
                "metadata": {"name": name},
                "spec": {"minMember": 2},
            }
        )
    marks = {
        "cosched": ({"scheduling.x-k8s.io/pod-group": "x-k8s"}, {}),
        "volcano": ({}, {"scheduling.k8s.io/group-name": "volcano"}),
        "kueue": ({"kueue.x-k8s.io/pod-group-name": "k"}, {"kueue.x-k8s.io/pod-group-total-count": "2"}),
        "jobset": ({"jobset.sigs.k8s.io/jobset-uid": "u"}, {"berth.dev/gang-size": "2"}),
        "lws": (
            {"leaderworkerset.sigs.k8s.io/group-key": "k1"},
            {"berth.dev/gang-size": "all", "leaderworkerset.sigs.k8s.io/size": "2"},
        ),
    }
    for number in range(2):
        for tool, (labels, annotations) in marks.items():
            made = pod(f"{tool}-{number}", labels=labels)
            made["metadata"]["annotations"] = annotations
            cluster.create(made)
            if not number:
                cluster.refused(f"{tool}-0", "2 pods must exist at once")
    owned = job("owned", 2, run_for=600)
    owned["metadata"]["annotations"] = {"scheduling.volcano.sh/group-min-member": "2"}
    owned["spec"]["template"]["metadata"]["annotations"]["scheduling.k8s.io/group-name"] = "absent"
    cluster.create(owned)
    cluster.all_bound(12)


def test_a_planned_node_that_kube_scheduler_rejects_leads_to_a_new_plan(cluster):
    """Berth does not model so many terms, and would rather pack the gang on the small nodes."""
    cluster.add_nodes(*(node(f"far{i}", cpu=1) for i in range(6)), node("near", labels={"side": "near"}))
    cluster.create(pod("anchor", labels={"app": "anchor"}, nodeName="near"))
    term = {"topologyKey": "side", "labelSelector": {"matchLabels": {"app": "anchor"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term] * 9}}
    cluster.create(*(member("g", i, 2, affinity=affinity) for i in range(2)))
    assert cluster.all_bound(2, "g") == {"near": 2}


def test_a_gang_is_steered_among_300_nodes(cluster):
    slots(cluster, 300)
    cluster.create(job("wide", 40, berth=ALL, run_for=600))
    assert len(cluster.all_bound(40)) == 40
