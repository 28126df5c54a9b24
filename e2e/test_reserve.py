"""`berth free` and `berth reserve`, as a researcher types them."""

import asyncio
import json
import shlex
import time

import pytest

from e2e.harness import condition_of, soon, until
from extender.cli.reserve.desk import Desk
from extender.kube.api.access import Access
from extender.kube.api.client import ApiError, connect
from extender.model.resources import GPU
from extender.model.times import format_time, parse_time
from extender.sandbox.objects import node, pod, team

OWNERS = "--owners run=big"


@pytest.fixture(autouse=True)
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")


def run(cluster, line, check=True):
    text = cluster.berth(*shlex.split(line), check=check)
    print(f"$ berth {line}\n{text}")
    return text


def free(cluster, line):
    return json.loads(run(cluster, f"free {line} -o json"))


def stored(cluster, name):
    return cluster.reservations()[name]


def sizes(booking):
    return [(slot["count"], int(slot["requests"][GPU])) for slot in booking["spec"]["slots"]]


def test_reserve_grants_what_free_offers_in_smaller_slots(cluster):
    cluster.add_nodes(*(node(name, gpus=4, cpu=64) for name in "abc"))
    for name in "abc":
        cluster.run(f"on-{name}", gpus=1, berth={"duration": "5h"}, nodeSelector={"kubernetes.io/hostname": name})
    assert "2 x 4 GPUs" in run(cluster, "free --gpus 8 --for 04:00:00")
    # If the pods started in different seconds, pairs are offered between these two.
    small, *_, whole = free(cluster, f"big --gpus 8 --for 04:00:00 {OWNERS}")["options"]
    second_early = format_time(parse_time(whole["start"]) - 1)
    asked = f"reserve big --gpus 8 --for 4h {OWNERS} --slot-size 4 --dry-run --start"
    assert "would be Pending" in run(cluster, f"{asked} {second_early}", check=False)
    assert "would be booked" in run(cluster, f"{asked} {whole['start']}")
    assert not cluster.reservations()

    assert "--slot-size 4" in run(cluster, f"reserve big --gpus 8 --for 4h {OWNERS} --start {small['start']}")
    booking = stored(cluster, "big")
    assert (booking["status"]["start"], booking["status"]["end"]) == (small["start"], small["end"])
    assert booking["spec"]["slots"] == small["slots"]


def test_the_printed_command_books_behind_an_overdue_pod_when_typed_later(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.run("late", gpus=8, berth={"duration": "1s"}, terminationGracePeriodSeconds=2)
    cluster.told("late", "overdue")
    (offer,) = free(cluster, "--gpus 8 --for 1h")["options"]
    typed_at = soon(4)
    until(lambda: time.time() > typed_at)
    run(cluster, offer["command"].removeprefix("berth "))
    status = stored(cluster, "my-booking")["status"]
    assert (status["start"], status["end"]) == (offer["start"], offer["end"])


def test_free_keeps_to_the_teams_limits(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    cluster.status(cluster.create(team("vision", cluster.namespace, gpus=8, bookings={"maxDuration": "1d"})))
    first = cluster.book("first", duration="3h")
    assert free(cluster, "--gpus 8 --for 1h")["starts"] == [first["status"]["end"]]
    assert "bookings.maxDuration" in run(cluster, "free --gpus 8 --for 2-0", check=False)


def test_a_retry_takes_the_place_of_a_refused_booking_but_of_no_other(cluster):
    cluster.add_nodes(node("a", gpus=8, labels={"rack": "1"}))
    cluster.book("first", duration="3h")
    line = f"reserve mine --gpus 8 --for 1h {OWNERS} --start"
    assert "mine is Pending" in run(cluster, f"{line} +1h", check=False)
    assert "for other owners" in run(cluster, "reserve mine --gpus 8 --owners run=other", check=False)
    assert "mine is Pending" in run(cluster, f"{line} +2h --topology rack", check=False)
    assert "mine is Booked" in run(cluster, f"{line} now+4hours --topology rack")
    assert "already exists" in run(cluster, f"{line} +9h", check=False)


def test_edits_are_granted_or_leave_nothing_behind(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    cluster.book("wall", count=2, start=parse_time("2099-01-15T17:00:00Z"), duration="1h")
    run(cluster, f"reserve mine --gpus 8 --start 2099-01-15T14:00 --for 2h {OWNERS}")
    run(cluster, "reserve mine --extend 1h")
    run(cluster, "reserve mine --resize 16")
    run(cluster, "reserve mine --move '2099-01-15 noon' --share a,b --release-after 30m")
    before = stored(cluster, "mine")
    assert (before["status"]["start"], before["status"]["end"]) == ("2099-01-15T11:00:00Z", "2099-01-15T14:00:00Z")
    assert (sizes(before), before["spec"]["releaseAfter"]) == ([(2, 8)], "30m")

    assert "would be refused" in run(cluster, "reserve mine --extend 4h --dry-run", check=False)
    assert "would be booked" in run(cluster, "reserve mine --extend 3h --dry-run")
    assert "up to 6h fits" in run(cluster, "reserve mine --extend 4h", check=False)
    assert "not changed" in run(cluster, "reserve mine --move '2099-01-15 17:00' --resize 12", check=False)
    assert stored(cluster, "mine")["spec"] == before["spec"]

    run(cluster, "reserve mine --move '2099-01-15 17:00' --resize 4 --keep-waiting", check=False)
    assert condition_of(stored(cluster, "mine"), "Booked")["reason"] == "NotChanged"
    run(cluster, "reserve mine --edit")
    assert stored(cluster, "mine")["spec"] == before["spec"]

    run(cluster, "reserve mine --cancel --dry-run")
    assert "mine" in cluster.reservations()
    run(cluster, "reserve mine --cancel")
    assert "no booking or series" in run(cluster, "reserve mine --cancel", check=False)


def test_a_shared_booking_is_used_from_another_namespace(cluster):
    cluster.add_nodes(node("a", gpus=8))
    guest = type(cluster)(cluster.box, f"{cluster.namespace}-guest")
    run(cluster, f"reserve lab --gpus 8 --for 1h {OWNERS} --share {guest.namespace}")
    guest.create(pod("stranger", gpus=1, labels={"run": "big"}))
    guest.refused("stranger", "booked")
    assert guest.run("student", gpus=1, labels={"run": "big"}, berth={"booking": f"{cluster.namespace}/lab"}) == "a"
    assert "has begun" in run(cluster, "reserve lab --move +2h", check=False)
    guest.clear()


def test_an_edit_conflicts_with_another_edit_but_not_with_a_new_status(cluster):
    cluster.add_nodes(node("a", gpus=8))
    run(cluster, f"reserve paper --gpus 4 --start +1h --for 1h {OWNERS}")
    old = stored(cluster, "paper") | {"apiVersion": "berth.dev/v1alpha1", "kind": "Reservation"}
    cluster.kubectl("cordon", "a")
    until(lambda: stored(cluster, "paper")["status"] != old["status"])

    async def edit(duration):
        async with connect(Access(str(cluster.box.kubeconfig))) as client:
            await Desk(client, cluster.namespace).respecify(old, old["spec"] | {"duration": duration})

    asyncio.run(edit("30m"))
    with pytest.raises(ApiError, match="has been modified"):
        asyncio.run(edit("20m"))
    assert stored(cluster, "paper")["spec"]["duration"] == "30m"


def test_a_weekly_series_from_a_later_start(cluster):
    cluster.add_nodes(node("a", gpus=8))
    day = time.strftime("%Y-%m-%d", time.gmtime(soon(17 * 86400)))
    words = f"--gpus 4 --repeat weekly --start '{day} 14:00' --for 3h --ahead 3 {OWNERS}"
    starts = free(cluster, f"class {words}")["starts"]
    run(cluster, f"reserve class {words}")

    def granted():
        return sorted(each["status"]["start"] for each in cluster.reservations().values() if "status" in each)

    assert (granted(), len(starts), starts[0][:10]) == (starts, 3, day)
    assert "has no run" in run(cluster, "reserve class --cancel --run 2099-01-01", check=False)
    run(cluster, f"reserve class --cancel --run {day}")
    until(lambda: len(granted()) == 3 and granted()[:2] == starts[1:], granted)
    run(cluster, "reserve class --resize 8 --extend 1h")
    assert [sizes(each) for each in cluster.reservations().values()] == [[(2, 4)]] * 3
    run(cluster, "reserve class --run next --extend 1h")
    clash = f"reserve other --gpus 8 --repeat '0 15 * * *' --for 1h --start {starts[1]} {OWNERS} --ahead 2"
    assert "refused. No room" in run(cluster, f"{clash} --dry-run", check=False)
    run(cluster, "reserve class --cancel")
    until(lambda: not cluster.reservations(), cluster.reservations)


def test_a_booker_alone_books_tainted_nodes_and_is_told_which_role_it_lacks(cluster, tmp_path, monkeypatch):
    cluster.add_nodes(node("a", gpus=8, taints=[{"key": GPU, "effect": "NoSchedule"}]))
    cluster.kubectl("create", "serviceaccount", "ada")
    token = cluster.kubectl("create", "token", "ada").strip()
    own = cluster.box.write_kubeconfig(tmp_path / "ada", token=token)

    def as_ada(line, check=True):
        with monkeypatch.context() as patch:
            patch.setattr(cluster.box, "kubeconfig", own)
            return run(cluster, line, check)

    line = f"reserve mine --nodes 1 --for 1h {OWNERS}"
    assert "role berth-booker" in as_ada(line, check=False)
    account = f"{cluster.namespace}:ada"
    cluster.kubectl("create", "rolebinding", "ada", "--clusterrole=berth-booker", f"--serviceaccount={account}")
    assert "role berth-reader" in as_ada("free --nodes 1", check=False)
    assert "role berth-reader" in as_ada(f"reserve mine --gpus 1 {OWNERS}", check=False)
    assert "unknown" in as_ada(f"{line} --dry-run")
    assert "mine is Active on a" in as_ada(line)
    as_ada("reserve mine --extend 30m")
    as_ada("reserve mine --cancel")
