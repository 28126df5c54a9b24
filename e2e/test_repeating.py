"""CronReservations, through the real API server."""

import json
import re
from datetime import UTC, datetime

import pytest

from e2e.harness import Cluster, condition_of, soon, until
from extender.sandbox.api import ApiError
from extender.sandbox.loading import load
from extender.sandbox.objects import cron, node, pod, team


def daily(hours_on=6):
    """A schedule whose next run is hours away."""
    return f"0 {datetime.fromtimestamp(soon(hours_on * 3600), UTC).hour} * * *"


def settled(cluster, made, reason="Booked", booked=None):
    def is_settled():
        read = cluster.read(made)
        ready = condition_of(read, "Ready")
        is_current = (ready.get("reason"), ready.get("observedGeneration")) == (reason, read["metadata"]["generation"])
        return is_current and booked in (None, read["status"]["booked"]) and read["status"]

    return until(is_settled, lambda: cluster.read(made).get("status"))


def uids(cluster):
    return {name: each["metadata"]["uid"] for name, each in cluster.reservations().items()}


def test_a_class_is_booked_skipped_edited_and_deleted(cluster, crash):
    cluster.add_nodes(node("a", gpus=8))
    made = cluster.create(cron("c" * 63, "0 14 1 1,4,7,10 *", timeZone="Europe/Berlin"))
    runs = settled(cluster, made, booked="4/4")["runs"]
    assert {run["start"][11:] for run in runs} == {"14:00:00+01:00", "14:00:00+02:00"}
    assert re.search(r"Europe/Berlin +1h +Booked +4/4 +20\d\d-", cluster.kubectl("get", "cronreservations"))
    assert "would book nothing more" in cluster.berth("doctor", "--uninstall", check=False)

    skipped = runs[1]["name"]
    cluster.kubectl("delete", "reservation", skipped)
    crash()
    cluster.api.patch(made, {"spec": {"ahead": 1}})
    until(lambda: list(uids(cluster)) == [runs[0]["name"]], lambda: uids(cluster))
    crash()
    cluster.api.patch(made, {"spec": {"ahead": 3}})
    assert [run["state"] for run in settled(cluster, made, booked="3/3")["runs"]] == [
        "Booked",
        "Skipped",
        "Booked",
        "Booked",
    ]

    before = uids(cluster)
    cluster.api.patch(made, {"spec": {"schedule": "0 0 30 2 *"}})
    assert "never fires" in settled(cluster, made, "InvalidEdit")["conditions"][0]["message"]
    crash()
    owners = {"matchLabels": {"run": None, "course": "ml"}}
    cluster.api.patch(made, {"spec": {"schedule": "0 16 1 1,4,7,10 *", "template": {"owners": owners}}})
    assert settled(cluster, made, booked="3/3")["next"][11:16] == "16:00"
    assert uids(cluster) == before
    for each in cluster.reservations().values():
        assert each["spec"]["owners"] == {"matchLabels": {"course": "ml"}}
        assert each["status"]["start"] == each["spec"]["start"]

    cluster.delete(made)
    until(lambda: not uids(cluster), "the garbage collector", seconds=90)


@pytest.mark.parametrize("is_stored", [False, True], ids=["before it is stored", "before it is listed"])
def test_a_kill_while_the_next_booking_is_made_loses_nothing_and_makes_nothing_twice(cluster, proxy, is_stored):
    cluster.add_nodes(node("a", gpus=8))
    made = cluster.create(cron("c", daily(), ahead=2))
    settled(cluster, made, booked="2/2")
    before = uids(cluster)
    held = proxy.add("POST", "/reservations", passes_on=is_stored, delay=600)
    cluster.api.patch(made, {"spec": {"ahead": 3}})
    until(lambda: not held.times and len(uids(cluster)) == 2 + is_stored)
    assert len(cluster.read(made)["status"]["runs"]) == 2
    before |= uids(cluster)

    cluster.box.start_berth(kubeconfig=proxy.kubeconfig)
    runs = settled(cluster, made, booked="3/3")["runs"]
    assert [run["name"] for run in runs] == sorted(uids(cluster))
    assert before.items() <= uids(cluster).items()

    proxy.requests.clear()
    cluster.run("unrelated")
    assert [path for _, path in proxy.requests if "reservations/" in path] == []


def test_a_lagging_watch_makes_no_run_twice_and_skips_none(cluster, proxy):
    cluster.add_nodes(node("a", gpus=8))
    proxy.paused.add("reservations")
    made = cluster.create(cron("c", daily(), ahead=2))
    cluster.status(made, lambda status: len(status.get("runs", ())) == 2)
    cluster.run("unrelated")
    proxy.paused.clear()
    assert len(settled(cluster, made, booked="2/2")["runs"]) == len(uids(cluster)) == 2


def test_a_student_of_another_namespace_runs_in_it_and_the_next_run_is_made(cluster):
    cluster.add_nodes(node("a", gpus=8))
    student = Cluster(cluster.box, f"{cluster.namespace}-student")
    cluster.kubectl("label", "namespace", student.namespace, "students=true")
    shared = {"sharedWith": {"matchLabels": {"students": "true"}}}
    made = cluster.create(cron("class", "* * * * *", duration="1m", ahead=1, template=shared))
    first = settled(cluster, made)["runs"][0]["name"]
    try:
        student.create(pod("unasked", gpus=1, labels={"run": "big"}))
        student.refused("unasked", "booked")
        student.create(pod("asked", gpus=1, labels={"run": "big"}, berth={"booking": f"{cluster.namespace}/class"}))
        assert student.bound("asked", seconds=90) == "a"
        until(lambda: max(uids(cluster)) > first, "the next run", seconds=90)
    finally:
        student.clear()


def test_the_status_names_refused_runs_and_a_name_that_is_taken_costs_none(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.status(cluster.create(team("t", cluster.namespace, bookings={"maxHours": {"nvidia.com/gpu": 17}})))
    taken = f"c-{datetime.fromtimestamp(soon(6 * 3600), UTC):%Y%m%d}"
    own = cluster.book(taken, gpus=1, duration="10m")
    made = cluster.create(cron("c", daily(), ahead=3))
    status = settled(cluster, made, "Refused", "2/3")
    assert status["runs"][0]["name"].startswith(f"{taken}-")
    assert "bookings.maxHours" in status["conditions"][0]["message"]
    assert cluster.read(own)["spec"] == own["spec"]


def test_a_write_that_the_api_server_refuses_is_reported_and_tried_again(cluster, proxy):
    cluster.add_nodes(node("a", gpus=8))
    fault = proxy.add("POST", "/reservations", status=422, times=10_000)
    made = cluster.create(cron("c", daily()))
    assert "a fault in the proxy" in settled(cluster, made, "Failed")["failure"]
    fault.times = 0
    assert "failure" not in settled(cluster, made, booked="4/4")


def test_a_dump_is_loaded_with_its_skips_and_orphans_are_adopted(cluster):
    cluster.add_nodes(node("a", gpus=8))
    made = cluster.create(cron("c", daily(), ahead=2))
    cluster.kubectl("delete", "reservation", settled(cluster, made, booked="2/2")["runs"][0]["name"])
    cluster.status(made, lambda status: [run["state"] for run in status["runs"]] == ["Skipped", "Booked", "Booked"])
    dump = json.loads(cluster.kubectl("get", "cronreservations,reservations", "-o", "json"))["items"]
    names = sorted(uids(cluster))
    cluster.box.stop("berth")
    cluster.kubectl("delete", "cronreservations,reservations", "--all")
    load(cluster.api, dump)
    cluster.api.patch(cluster.reservations()[names[0]], {"metadata": {"ownerReferences": None}})
    cluster.box.start_berth()
    until(lambda: all("ownerReferences" in each["metadata"] for each in cluster.reservations().values()))
    assert settled(cluster, made, booked="2/2")["runs"][0]["state"] == "Skipped"
    assert sorted(uids(cluster)) == names


def test_an_invalid_one_is_refused_in_words(cluster):
    endless = cron("c", "@daily")
    del endless["spec"]["template"]["duration"]
    for manifest, words in [
        (endless, "say how long each run lasts"),
        (cron("c", "@daily", template={"start": soon(0)}), "the schedule gives each start"),
        (cron("c" * 64, "@daily"), "at most 63 characters"),
    ]:
        with pytest.raises(ApiError, match=words):
            cluster.create(manifest)
    made = cluster.create(cron("c", "@hourly", duration="2h"))
    assert "would overlap" in settled(cluster, made, "Invalid")["conditions"][0]["message"]
    assert not uids(cluster)
