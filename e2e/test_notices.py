"""Nobody is surprised: what pods, administrators and calendars are told about bookings."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

from icalendar import Calendar

from e2e.chart import HOME
from e2e.harness import soon, until
from extender.model.times import parse_time
from extender.sandbox.objects import STOCK, job, node, pod, window

BIG = {"run": "big"}


def shown_end(cluster, name):
    return cluster.pod(name)["metadata"].get("annotations", {}).get("berth.dev/end")


def events(cluster, reason):
    return [each["message"] for each in cluster.items("events").values() if each["reason"] == reason]


def windows(cluster):
    return cluster.api.get("/apis/berth.dev/v1alpha1/maintenancewindows")["items"]


def test_a_pod_is_bound_with_its_end_and_an_owners_follows_its_booking(cluster):
    cluster.add_nodes(node("a", gpus=8))
    before = soon(0)
    cluster.run("timed", berth={"duration": "1h", "end": "never"})
    assert before + 3601 <= parse_time(shown_end(cluster, "timed")) <= soon(3601)
    cluster.run("endless")
    assert shown_end(cluster, "endless") is None

    made = cluster.book("b", duration="2h")
    cluster.run("owner", gpus=4, labels=BIG)
    assert shown_end(cluster, "owner") == made["status"]["end"]
    start = parse_time(made["status"]["start"])
    cluster.api.patch(made, {"spec": {"duration": "3h"}})
    until(lambda: parse_time(shown_end(cluster, "owner")) == start + 3 * 3600)
    cluster.box.stop("berth")
    cluster.api.patch(made, {"spec": {"duration": "1h"}})
    cluster.restart_berth()
    until(lambda: parse_time(shown_end(cluster, "owner")) == start + 3600)
    cluster.delete(made)
    until(lambda: shown_end(cluster, "owner") is None)
    later = cluster.book("later", duration="5h", gpus=4)["status"]
    until(lambda: shown_end(cluster, "owner") == later["end"])


def test_an_owner_is_warned_once_for_each_end(cluster):
    cluster.add_nodes(node("a", gpus=8))
    made = cluster.book("b", duration="30s")
    cluster.run("owner", gpus=8, labels=BIG)
    cluster.told("owner", f"b ends at {made['status']['end']}")
    cluster.api.patch(made, {"spec": {"duration": "40s"}})
    until(lambda: len(events(cluster, "BookingEnding")) == 2)
    cluster.restart_berth()
    cluster.run("probe", berth={"booking": "no/such"})
    cluster.told("probe", "no/such")  # its Event is posted after any repeated warning
    assert len(events(cluster, "BookingEnding")) == 2


def test_an_owner_that_cannot_run_on_is_warned_before_and_after_it_binds(cluster, tmp_path):
    cluster.add_nodes(node("a", gpus=8))
    end = cluster.book("short", duration="10m")["status"]["end"]
    cluster.book("next", start=parse_time(end), duration="1h", owners={"matchLabels": {"run": "other"}})
    long = pod("long", gpus=8, labels=BIG, berth={"duration": "8h"})
    (tmp_path / "pod.json").write_text(json.dumps(long))
    warning = f"It states 8h, but ends with Reservation {cluster.namespace}/short at {end}"
    assert warning in cluster.berth("explain", "-f", tmp_path / "pod.json")
    cluster.create(long)
    cluster.told("long", warning)
    print(text := cluster.berth("explain", "long"))
    assert warning in text


def test_a_pod_that_names_a_booking_in_vain_is_told(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("b")
    cluster.create(
        pod("unlabelled", gpus=8, berth={"booking": f"{cluster.namespace}/b"}),
        pod("misspelt", labels=BIG, berth={"booking": f"{cluster.namespace}/c"}),
        pod("stranger", gpus=8, labels=BIG, berth={"booking": "default/b"}),
    )
    for name, text in {"unlabelled": "'run=big'", "misspelt": "no such booking", "stranger": "is shared with"}.items():
        cluster.told(name, text)
        assert text in cluster.berth("explain", name)


def on_a_terminal(cluster, typed, *words):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [sys.executable, "-m", "extender", *words, "--kubeconfig", cluster.box.kubeconfig]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # the terminal closes with the command
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode()


def test_drain_names_the_bookings_in_its_way_and_asks_on_a_terminal(cluster):
    cluster.add_nodes(node("a", gpus=8, labels={"pool": "x"}), node("b", gpus=4, cpu=0, labels={"pool": "x"}))
    cluster.book("large", start=soon(7200), duration="1h")
    cluster.book("small", gpus=4, start=soon(7200), duration="1h")
    durations = {"long": "3d", "brief": "5m"}
    cluster.create(*(job(name, 1, run_for=300, berth={"duration": each}) for name, each in durations.items()))
    cluster.all_bound(2)
    cluster.add_nodes(node("spare", gpus=4))
    words = ["drain", "-l", "pool=x", "--start=+1h", "--for=4h", "--no-wait"]
    print(preview := cluster.berth(*words, "--dry-run"))
    for line in ("at risk: {}/large", "moves: {}/small", "may finish: {}/brief", "evicted 1h into the turn: {}/long"):
        assert line.format(cluster.namespace) in preview

    code, shown = on_a_terminal(cluster, "\n", *words)
    print(shown)
    assert (code, "/large" in shown, "Drain anyway?" in shown, windows(cluster)) == (1, True, True, [])
    assert on_a_terminal(cluster, "y\n", *words)[0] == 0
    cluster.status(cluster.reservations()["large"], lambda status: "CannotMove" in str(status))
    cluster.status(cluster.reservations()["small"], lambda status: status["placements"][0]["node"] == "spare")
    code, shown = on_a_terminal(cluster, "n\n", *words, "--yes")
    assert (code, "/large" in shown, "Drain anyway?" in shown) == (0, True, False)
    cluster.berth(*words, input="n\n")
    assert len(windows(cluster)) == 3


def test_doctor_finds_another_schedulers_pod_behind_the_gpu_taint(cluster):
    cluster.add_nodes(node("a", gpus=8, taints=[{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]))
    tolerations = [{"key": "nvidia.com/gpu", "operator": "Exists"}]
    made = cluster.book("b", slots=[{"requests": {"nvidia.com/gpu": "8"}, "tolerations": tolerations}])
    cluster.run("intruder", gpus=2, scheduler=STOCK, tolerations=tolerations)
    cluster.status(made, lambda status: "CannotMove" in str(status))
    print(text := cluster.berth("doctor", "--url", cluster.box.berth_url, namespace=HOME))
    for part in ("can fill a.", f"1 at risk. {cluster.namespace}/b: No other", f"{cluster.namespace}/intruder (on a"):
        assert part in text


def test_the_calendar(cluster):
    cluster.add_nodes(node("a", gpus=8, labels={"pool": "x"}), node("b"))
    made = cluster.book("firm", start=soon(3600), duration="1h")
    cluster.book("refused", start=soon(3600), duration="1h")
    cluster.create(window("kernel", {"pool": "x"}, start=soon(86400)))

    def listed(*words, **options):
        text = cluster.berth("timeline", "-o", "ics", *words, **options)
        return {str(each["uid"]): each["status"] for each in Calendar.from_ical(text).walk("VEVENT")}

    print(cluster.berth("timeline", "-o", "ics"))
    assert list(listed().values()) == ["CONFIRMED", "TENTATIVE", "CONFIRMED"]
    assert f"{made['metadata']['uid']}@berth.dev" in listed("-l", "pool=x")
    assert list(listed("-l", "pool!=x").values()) == ["TENTATIVE"]
    assert len(listed(namespace="default")) == 1
    assert "cannot go with" in cluster.berth("timeline", "-o", "ics", "--serve", check=False)
