"""Edits, release and sharing of bookings, and owners that run on, through the real kube-scheduler."""

import re

import pytest

from e2e.harness import Cluster, condition_of, member, soon, until
from extender.model.resources import GPU
from extender.model.times import format_time
from extender.sandbox.objects import booking, node, pod

BIG = {"run": "big"}


def slots(count, gpus=8):
    return [{"count": count, "requests": {GPU: str(gpus)}}]


def verdict(cluster, made):
    """The status, once Berth has judged the present spec."""
    generation = cluster.read(made)["metadata"]["generation"]
    status = cluster.status(made, lambda each: each["conditions"][0]["observedGeneration"] == generation)
    return status, condition_of({"status": status}, "Booked")


def test_a_refused_edit_keeps_the_room_and_is_granted_when_it_fits(cluster, crash):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    start = soon(3600)
    slot = slots(1)[0] | {
        "nodeSelector": {"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]},
        "tolerations": [{"key": "y", "operator": "Exists"}],
    }
    mine = cluster.book("mine", slots=[slot], start=start, duration="1h")
    rival = cluster.book("rival", start=start + 7200, duration="1h", owners={"matchLabels": {"run": "other"}})
    crash()
    assert cluster.read(mine)["status"] == mine["status"]

    cluster.api.patch(mine, {"spec": {"start": format_time(start + 7200), "slots": slots(2)}})
    status, booked = verdict(cluster, mine)
    assert (booked["status"], booked["reason"], status["start"]) == ("True", "NotChanged", format_time(start))
    assert "Up to 1 such slot(s) fit" in booked["message"]
    assert format_time(start + 10800) in booked["message"]
    crash()
    held = mine["status"]["placements"][0]["node"]
    cluster.create(pod("stranger", gpus=8, berth={"duration": "90m"}, nodeSelector={"kubernetes.io/hostname": held}))
    cluster.refused("stranger", "booked by Reservation mine")
    row = re.split("  +", cluster.kubectl("get", "reservation", "mine", "--no-headers"))
    assert row[1:4] + row[6:8] == ["Booked", "NotChanged", format_time(start), "8 gpu", "run=big"]

    cluster.delete(rival)
    status = cluster.status(mine, lambda each: len(each["placements"]) == 2)
    assert status["start"] == format_time(start + 7200)
    assert cluster.bound("stranger") == held


@pytest.mark.parametrize("is_written", [False, True])
def test_a_kill_in_the_middle_of_an_edit_loses_nothing_and_gives_nothing_twice(cluster, proxy, is_written):
    cluster.add_nodes(node("a", gpus=8))
    start = soon(3600)
    mine = cluster.book("mine", start=start, duration="1h")
    fault = proxy.add("PATCH", "/reservations/mine/status", delay=60, passes_on=is_written)
    cluster.api.patch(mine, {"spec": {"start": format_time(start + 3600)}})
    until(lambda: not fault.times)
    late = cluster.create(booking("late", start=start, duration="1h"))
    cluster.box.stop("berth")
    assert cluster.read(mine)["status"]["placements"]
    assert "status" not in cluster.read(late)
    cluster.restart_berth()
    assert cluster.status(mine, lambda each: each["start"] == format_time(start + 3600))["phase"] == "Booked"
    assert cluster.status(late, lambda each: each["phase"] == "Booked")["start"] == format_time(start)


def test_room_that_a_booking_gives_up_goes_to_no_pod_until_that_is_stored(cluster, proxy):
    cluster.add_nodes(node("a", gpus=8), node("b"))
    mine = cluster.book("mine", start=soon(3600), duration="1h")
    cluster.create(pod("stranger", gpus=8, berth={"duration": "90m"}))
    cluster.refused("stranger", "mine")
    fault = proxy.add("PATCH", "/reservations/mine/status", times=1000)
    cluster.api.patch(mine, {"spec": {"start": format_time(soon(7200))}})
    until(lambda: fault.times < 994)
    assert cluster.run("elsewhere", nodeSelector={"kubernetes.io/hostname": "b"}) == "b"
    assert not cluster.node_of("stranger")
    proxy.faults.clear()
    assert cluster.bound("stranger") == "a"


def test_a_no_show_is_warned_and_released_and_one_in_use_is_not(cluster, crash):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=7))
    cluster.create(pod("owner", gpus=1, labels={"run": "busy"}, nodeSelector={"kubernetes.io/hostname": "b"}))
    cluster.bound("owner")
    busy = cluster.book("busy", gpus=1, duration="1h", releaseAfter="1s", owners={"matchLabels": {"run": "busy"}})
    absent = cluster.book("absent", duration="1h", releaseAfter="8s")
    cluster.create(pod("stranger", gpus=8))
    since = cluster.status(absent, lambda each: each.get("idleSince"))["idleSince"]
    cluster.told("absent", f"idle since {since}, and is released at")
    crash()
    assert cluster.bound("stranger") == "a"
    assert condition_of(cluster.read(absent), "Booked")["reason"] == "Released"
    assert cluster.read(busy)["status"]["phase"] == "Active"


def test_a_student_of_another_namespace_must_ask_for_a_shared_booking(cluster, crash):
    cluster.add_nodes(node("a", gpus=8))
    student = Cluster(cluster.box, f"{cluster.namespace}-student")
    cluster.run("borrower", gpus=8, berth={"interruptible": "true"}, exit_after=2)
    cluster.book("class", duration="1h", sharedWith={"matchLabels": {"course": cluster.namespace}})
    asking = {"booking": f"{cluster.namespace}/class"}
    student.create(pod("silent", gpus=1, labels=BIG), pod("asking", gpus=1, labels=BIG, berth=asking))
    student.refused("asking", "Insufficient")
    crash()
    cluster.kubectl("label", "namespace", student.namespace, f"course={cluster.namespace}")
    assert student.bound("asking") == "a"
    student.refused("silent", "booked by another Reservation")
    student.clear()


def test_a_long_owner_runs_on_where_it_can_and_cannot_grant_itself_that(cluster, crash):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    first = cluster.book("first", count=2, duration="10m")
    on_b = slots(1)[0] | {"nodeSelector": {"matchLabels": {"kubernetes.io/hostname": "b"}}}
    cluster.book("next", slots=[on_b], start=soon(3600), duration="1h", owners={"matchLabels": {"run": "x"}})
    for name in "ab":
        wishes = {"duration": "8h", "runs-on": "true"}
        cluster.run(name, gpus=8, labels=BIG, berth=wishes, nodeSelector={"kubernetes.io/hostname": name})
    assert [cluster.pod(name)["metadata"]["annotations"]["berth.dev/runs-on"] for name in "ab"] == ["true", "false"]
    crash()
    after = cluster.book("after", duration="10m", owners={"matchLabels": {"run": "x"}})["status"]
    assert (after["start"], after["placements"][0]["node"]) == (first["status"]["end"], "b")


def test_a_gang_lies_wholly_in_its_booking(cluster):
    cluster.add_nodes(*(node(name, gpus=8, labels={"pool": str(name < "c")}) for name in "abc"))
    cluster.run("borrower", gpus=8, berth={"interruptible": "true"}, nodeSelector={"pool": "True"}, exit_after=2)
    cluster.book("b", slots=[slots(2)[0] | {"nodeSelector": {"matchLabels": {"pool": "True"}}}], duration="10m")
    members = [member("g", number, 2, gpus=8, berth={"duration": "8h"}) for number in range(2)]
    for each in members:
        each["metadata"]["labels"] |= BIG
    cluster.create(*members)
    assert cluster.all_bound(2, "g").keys() == {"a", "b"}


def test_half_a_gpu_is_rounded_up_in_words(cluster):
    cluster.add_nodes(node("a", gpus=8))
    assert "0.5 nvidia.com/gpu is rounded up to 1" in condition_of(cluster.book("b", gpus="500m"), "Booked")["message"]
