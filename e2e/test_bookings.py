"""Bookings, through the real kube-scheduler."""

import time
from collections import Counter

import pytest

from e2e.harness import condition_of, soon, until
from extender.kube.api.client import ApiError
from extender.model.selectors import ZONE
from extender.model.times import format_time, parse_time
from extender.sandbox.objects import booking, job, node, pod

BIG = {"run": "big"}


def guards(cluster, name):
    return set(cluster.node(name)["metadata"].get("annotations", {})) - {
        "volumes.kubernetes.io/controller-managed-attach-detach"
    }


def nodes_of(status):
    return sorted(placement["node"] for placement in status["placements"])


def test_only_pods_that_end_in_time_use_booked_gpus_and_then_the_owner_does(cluster, crash):
    cluster.add_nodes(node("a", gpus=8))
    start = soon(3600)
    made = cluster.create(booking("training", start=start, duration="12h"))
    crash()
    assert cluster.kubectl("wait", "--for=condition=Booked", "reservation/training")
    assert f"training Booked Booked {format_time(start)}" in " ".join(cluster.kubectl("get", "reservations").split())
    until(lambda: len(guards(cluster, "a")) == 3)
    crash()

    assert cluster.run("short", gpus=4, berth={"duration": "30m"}) == "a"
    assert cluster.run("deadline", gpus=1, activeDeadlineSeconds=600) == "a"
    cluster.create(pod("long", gpus=1, berth={"duration": "2h"}), pod("endless", gpus=1))
    cluster.refused("long", f"booked by Reservation training from {format_time(start)}, and the pod would not end")
    cluster.refused("endless", "states no berth.dev/duration")
    cluster.create(pod("owner", gpus=8, labels=BIG))
    cluster.refused("owner", "Insufficient")
    crash()
    cluster.finish("short")
    cluster.finish("deadline")
    assert cluster.bound("owner") == "a"

    cluster.finish("owner")
    crash()
    assert cluster.spread() == {None: 2}
    cluster.delete(made)
    assert cluster.all_bound(2) == {"a": 2}
    until(lambda: not guards(cluster, "a"))


def test_a_jobs_deadline_is_an_end(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("b", start=soon(3600))
    batch = job("batch", 2, gpus=1, run_for=600)
    batch["spec"]["activeDeadlineSeconds"] = 900
    cluster.create(batch)
    assert cluster.all_bound(2) == {"a": 2}


def test_a_refused_pod_binds_when_the_booking_ends(cluster, crash):
    cluster.add_nodes(node("a", gpus=8))
    made = cluster.book("b", duration="1h")
    cluster.create(pod("p", gpus=1))
    cluster.refused("p", "booked")
    cluster.api.patch(made, {"spec": {"duration": soon(5) - parse_time(made["status"]["start"])}})
    end = cluster.status(made, lambda status: status["end"] != made["status"]["end"])["end"]
    crash()
    cluster.bound("p")
    assert time.time() >= parse_time(end)
    cluster.status(made, lambda status: status["phase"] == "Expired")
    until(lambda: not guards(cluster, "a"))


def test_a_booking_that_does_not_fit_gives_the_earliest_start(cluster, crash):
    cluster.add_nodes(node("a", gpus=8))
    start = soon(3600)
    first = cluster.book("first", start=start, duration="2h")
    second = cluster.book("second", start=start + 600, duration="1h")
    crash()
    assert cluster.read(second)["status"]["phase"] == "Pending"
    assert format_time(start + 7200) in condition_of(second, "Booked")["message"]
    assert cluster.book("third", start=start + 7200, duration="1h")["status"]["phase"] == "Booked"
    cluster.delete(first)
    cluster.status(second, lambda status: status["phase"] == "Booked")
    cluster.told("second", "On a, from")


def test_of_twenty_at_once_exactly_five_are_booked(cluster, crash):
    cluster.add_nodes(*(node(name, gpus=8) for name in "abcde"))
    start = soon(3600)
    made = cluster.create_at_once([booking(f"b{i}", start=start, duration="1h") for i in range(20)])
    crash()
    statuses = [cluster.status(each) for each in made]
    assert Counter(status["phase"] for status in statuses) == {"Booked": 5, "Pending": 15}
    assert sorted(nodes_of(status)[0] for status in statuses if "placements" in status) == list("abcde")


def test_slots_move_off_a_lost_node_or_the_booking_is_at_risk(cluster):
    cluster.add_nodes(*(node(name, gpus=8) for name in "abc"))
    made = cluster.book("b", start=soon(3600), duration="1h")
    assert nodes_of(made["status"]) == ["a"]
    cluster.delete(node("a"))
    cluster.status(made, lambda status: nodes_of(status) == ["b"])
    cluster.create(pod("stranger", gpus=1, nodeName="b", scheduler="other"))
    cluster.status(made, lambda status: nodes_of(status) == ["c"])
    until(lambda: not guards(cluster, "b"))
    cluster.kubectl("cordon", "c")
    assert cluster.kubectl("wait", "--for=condition=AtRisk", "reservation/b")
    cluster.told("b", "node c is cordoned")
    cluster.kubectl("uncordon", "c")
    assert cluster.kubectl("wait", "--for=condition=AtRisk=False", "reservation/b")


def test_whole_nodes_with_a_selector_tolerations_and_topology(cluster):
    def member(name, zone, pool="x"):
        return node(name, labels={ZONE: zone, "pool": pool}, taints=[{"key": "gpu", "effect": "NoSchedule"}])

    cluster.add_nodes(member("a", "1"), member("b", "1", "y"), member("c", "2"), member("d", "2"))
    tolerant = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}
    slot = {"count": 2, "wholeNode": True, "nodeSelector": {"matchLabels": {"pool": "x"}}, **tolerant}
    assert nodes_of(cluster.book("b", slots=[slot], topology=ZONE)["status"]) == ["c", "d"]
    cluster.create(pod("stranger", nodeSelector={ZONE: "2"}, **tolerant))
    cluster.refused("stranger", "booked")
    assert cluster.run("owner", labels=BIG, **tolerant) == "c"


def test_a_longer_duration_is_granted_if_it_fits(cluster):
    cluster.add_nodes(node("a", gpus=8))
    start = soon(3600)
    made = cluster.book("b", start=start, duration="1h")
    cluster.book("next", start=start + 7200, duration="1h")
    cluster.api.patch(made, {"spec": {"duration": "2h"}})
    cluster.status(made, lambda status: status["end"] == format_time(start + 7200))
    cluster.api.patch(made, {"spec": {"duration": "3h"}})
    cluster.told("b", "the longer duration does not fit")
    assert cluster.read(made)["status"]["end"] == format_time(start + 7200)
    with pytest.raises(ApiError, match=r"spec.topology.*cannot be edited"):
        cluster.api.patch(made, {"spec": {"topology": ZONE}})


def test_an_owner_evicts_as_few_interruptible_and_overdue_pods_as_it_can(cluster, crash):
    cluster.add_nodes(node("a", gpus=8))
    cluster.run("overdue", gpus=4, berth={"duration": "1s"})
    cluster.book("b", duration="1h")
    for name in ("spare-1", "spare-2"):
        cluster.run(name, gpus=2, berth={"interruptible": "true"})
    started = parse_time(until(lambda: cluster.pod("overdue")["status"].get("startTime")))
    until(lambda: soon(0) > started + 1, "the pod to be overdue")
    cluster.create(pod("owner-1", gpus=4, labels=BIG))
    crash()
    cluster.bound("owner-1")
    cluster.gone("overdue")
    assert set(cluster.items("pods")) == {"spare-1", "spare-2", "owner-1"}
    assert cluster.run("owner-2", gpus=4, labels=BIG) == "a"
    cluster.told("spare-1", "Evicted for Reservation b, since it is interruptible")


def test_a_disruption_budget_stops_the_eviction_until_it_goes(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("b", duration="1h")
    cluster.run("spare", gpus=8, labels={"app": "spare"}, berth={"interruptible": "true"})
    until(lambda: cluster.pod("spare")["status"]["phase"] == "Running")
    cluster.kubectl("create", "pdb", "spare", "--selector=app=spare", "--min-available=1")
    cluster.create(pod("owner", gpus=8, labels=BIG))
    assert cluster.kubectl("wait", "--for=condition=AtRisk", "reservation/b")
    assert cluster.spread() == {"a": 1, None: 1}
    cluster.kubectl("delete", "pdb", "spare")
    assert cluster.bound("owner") == "a"


def test_an_administrators_own_guard_stays(cluster):
    guarded = node("a", gpus=8)
    guarded["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    cluster.add_nodes(guarded)
    made = cluster.book("b")
    until(lambda: len(guards(cluster, "a")) == 3)
    cluster.delete(made)
    until(lambda: guards(cluster, "a") == {"karpenter.sh/do-not-disrupt"})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"duration": "0s"}, "spec.duration.*longer than zero"),
        ({"duration": "-1h"}, "spec.duration.*longer than zero"),
        ({"duration": 0}, "spec.duration.*longer than zero"),
        ({"start": "2099-01-15T20:00:00"}, "spec.start.*with its zone"),
        ({"owners": {}}, "spec.owners.*must not be empty"),
        ({"owners": {"matchLabels": {}}}, "spec.owners.*must not be empty"),
        ({"owners": None}, "spec.owners.*required"),
        ({"slots": []}, "spec.slots.*at least 1"),
        ({"slots": [{"requests": {"memory": "8GB"}}]}, "requests.memory.*8GB.*should match"),
        ({"slots": [{"requests": {"cpu": -1}}]}, "requests.cpu.*greater than or equal to 0"),
        ({"slots": [{"count": 1}]}, "either requests or wholeNode"),
    ],
)
def test_bad_specs_are_refused_at_apply(cluster, spec, message):
    made = booking("b")
    made["spec"] |= spec
    with pytest.raises(ApiError, match=message):
        cluster.create(made)


def test_what_the_schema_cannot_check_is_refused_in_the_status(cluster):
    past, nothing = cluster.book("past", start=1000, duration="1h"), cluster.book("nothing", gpus=0)
    assert "spec.duration: the end, 1970-01-01T01:16:40Z, is in the past" in condition_of(past, "Booked")["message"]
    assert "spec.slots[0].requests" in condition_of(nothing, "Booked")["message"]


def test_the_largest_booking_is_stored_with_its_grant_and_a_larger_one_is_refused(cluster):
    cluster.add_nodes(node("a", gpus=8))
    others = {"matchExpressions": [{"key": "k", "operator": "NotIn", "values": ["n" * 63] * 1000}]}
    slot = {"requests": {"nvidia.com/gpu": "1"}, "nodeSelector": others}
    assert cluster.status(cluster.create(booking("largest", slots=[slot] * 7)))["placements"]
    status = cluster.status(cluster.create(booking("larger", slots=[slot] * 8)))
    assert "larger than the limit of 512 KiB" in status["conditions"][0]["message"]


def test_berth_reserve(cluster, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    cluster.add_nodes(*(node(name, gpus=8, cpu=64, memory="512Gi") for name in "ab"))
    words = ["--start", "2099-01-15 20:00", "--for", "12h", "--owners", "run=big"]
    manifest = cluster.berth("reserve", "dry", "--gpus", "12", *words, "--dry-run", "-o", "yaml")
    assert "memory: 256Gi" in manifest
    assert not cluster.reservations()
    assert cluster.kubectl("apply", "--dry-run=server", "-f", "-", input=manifest)
    text = cluster.berth("reserve", "training", "--gpus", "16", *words)
    assert "Thu 2099-01-15 20:00:00 EST (2099-01-16T01:00:00Z)" in text
    assert "training is Booked on a, b" in text
    assert "2099-01-16T13:00:00Z" in cluster.berth("reserve", "late", "--nodes", "1", *words, check=False)


def test_room_is_not_stored_as_given_while_the_write_that_frees_it_fails(cluster, proxy):
    cluster.add_nodes(node("a", gpus=8))
    giver, start = cluster.book("giver", duration="2h"), soon(3700)
    taker = cluster.book("taker", start=start, duration="1h")
    assert taker["status"]["phase"] == "Pending"
    proxy.add("PATCH", "/reservations/giver/status", status=503, times=6)
    cluster.api.patch(giver, {"spec": {"duration": "1h"}})
    cluster.status(taker, lambda status: status["phase"] == "Booked")
    assert cluster.read(giver)["status"]["end"] < format_time(start)
