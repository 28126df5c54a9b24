"""The meter, the store and the report together, against an API server in memory."""

import asyncio
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from extender.kube import usage_store
from extender.kube.manifests.expand import read_object
from extender.kube.usage_store import UsageStore
from extender.model.devices import ClaimReference
from extender.model.events import Deleted
from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.resources import GPU
from extender.model.selectors import Labels
from extender.model.team import Team
from extender.model.usage import DAY
from extender.operator.bookkeeper import Bookkeeper
from extender.placement.queue.metering import meter_usage
from extender.sandbox import objects
from tests.builders import booking, cluster, node, owner, pod, see, team
from tests.usage_api import Api, gpu_seconds

START = 20_000 * DAY


class Replica:
    def __init__(self, api, now, *objects):
        self.state = cluster(node("a", cpu=1000, gpus=1000), *objects)
        self.bookkeeper = Bookkeeper(self.state, UsageStore(api))
        asyncio.run(self.bookkeeper.keep_up(lambda: now))

    def at(self, now, *objects):
        see(self.state, *objects)
        for event in meter_usage(self.state, now):
            self.state.apply(event)
        asyncio.run(self.bookkeeper.keep_up(lambda: now))


def running(name, namespace="x", started=START, gpus=1):
    return pod(name, gpus=gpus, on="a", namespace=namespace, started=started)


TEAM = team(created=START)


@pytest.mark.parametrize("seed", range(12))
def test_daily_totals_equal_a_sum_over_each_second_through_crashes(seed, monkeypatch):
    monkeypatch.setattr(usage_store, "LINES_PER_RECORD", 3)
    draw, api, first, last = random.Random(seed), Api(), START - 600, START + 600
    spans = [sorted(draw.sample(range(first + 1, last), 2)) for _ in range(43)]
    bookings = [
        booking(f"b{start}", gpus=6, on="a", namespace=namespace, start=start, duration=end - start)
        for namespace, (start, end) in zip("xxy", spans, strict=False)
    ]
    runs = [
        (draw.choice([pod, owner])(gpus=draw.randint(1, 4), on="a", namespace=draw.choice("xyz"), started=start), end)
        for start, end in spans[3:]
    ]

    def shown(now):
        return [
            replace(each, finished=True, stopped=end) if end <= now else each
            for each, end in runs
            if each.started <= now
        ]

    lasting = (team(created=first), *bookings)
    replica, now = Replica(api, first, *lasting), first
    while now < last + 100:
        now += draw.randint(1, 9)
        if draw.random() < 0.03:
            now += draw.randint(0, 90)
            replica = Replica(api, now, *lasting, *shown(now))
        replica.at(now, *shown(now))
    replica.at(now + 60)

    for since, until in ((first, START), (START, last)):
        used, booked, idle = Counter(), Counter(), Counter()
        for second in range(since, until):
            room = Counter()
            for each in bookings:
                room[each.namespace] += 6 * each.is_due(second)
            booked += room
            for each, end in runs:
                if each.started <= second < end:
                    used[each.namespace] += dict(each.requests)[GPU]
                    room[each.namespace] -= dict(each.requests)[GPU] * bool(each.labels)
            idle += +room
        expected = {(name, name): (used[name], booked[name], idle[name]) for name in used | booked}
        day = since - since % DAY
        assert gpu_seconds(api, now + DAY, since=day, until=day + DAY) == expected
    assert max(len(each["spec"].get("totals", ())) for each in api.records.values()) == 3


def test_it_writes_once_a_minute_after_a_change_and_never_while_idle():
    api, times = Api(), set()
    replica = Replica(api, START, TEAM)
    for now in range(START, START + 400):
        api.writes.clear()
        replica.at(now, *[running(f"p{now}", started=now)] * (now < START + 100))
        times |= {now - START for _ in api.writes}
    assert sorted(times) == [3, 63, 123]
    replica.at(START + 3 * DAY)
    Replica(api, START + 3 * DAY, TEAM, *replica.state.pods.values()).at(START + 4 * DAY)
    assert api.writes == []
    assert gpu_seconds(api, START + 4 * DAY, since=START + DAY, until=START + 2 * DAY) == {
        ("x", "x"): (100 * DAY, 0, 0)
    }


def test_with_no_team_nothing_is_written():
    api = Api()
    replica = Replica(api, START, running("p"))
    replica.at(START + 100, running("q"))
    assert api.writes == []


def test_the_count_stops_with_the_last_team_and_goes_on_with_the_next():
    api = Api()
    replica = Replica(api, START, TEAM, running("p"))
    replica.state.apply(Deleted(Team, "default"))
    for now in (100, 200):
        replica.at(START + now)
    assert gpu_seconds(api, START + DAY) == {("x", "x"): (100, 0, 0)}
    later = Replica(api, START + 1010, team(created=START + 1000), running("p"))
    assert gpu_seconds(api, START + 1010, later.state) == {("x", "x"): (110, 0, 0)}


def test_a_pod_that_vanished_during_an_outage_counts_until_berth_is_back():
    api = Api()
    Replica(api, START, TEAM, running("p"), running("q", gpus=10)).at(START + 15)
    Replica(api, START + 500, TEAM, replace(running("q", gpus=10), finished=True, stopped=START + 50)).at(START + 600)
    assert gpu_seconds(api, START + DAY) == {("x", "x"): (500 + 10 * 50, 0, 0)}


def test_an_end_that_a_stalled_watch_hid_from_the_last_write_is_booked_at_its_own_time():
    api, lasting = Api(), (TEAM, booking(gpus=6, on="a", namespace="x", start=START + 90, duration=900))
    replica = Replica(api, START, *lasting, running("p"), running("q", gpus=10))
    for now in (15, 90, 100):
        replica.at(START + now)
    ended = replace(running("q", gpus=10), finished=True, stopped=START + 60)
    later = Replica(api, START + 200, *lasting, running("p"), ended)
    assert gpu_seconds(api, START + 200, later.state) == {("x", "x"): (200 + 10 * 60, 6 * 110, 6 * 110)}


def test_reading_usage_again_does_not_make_a_stalled_watch_look_fresh():
    api, lasting = Api(), (TEAM, booking(gpus=6, on="a", namespace="x", start=START + 65))
    replica = Replica(api, START, *lasting, running("p"))
    replica.at(START + 15)
    for record in api.records.values():
        record["metadata"]["resourceVersion"] = "of a write that got no answer"
    replica.at(START + 20, running("q", started=START + 20))
    for now in range(80, 110):
        replica.at(START + now)
    ended = replace(running("p"), finished=True, stopped=START + 60)
    later = Replica(api, START + 200, *lasting, ended, running("q", started=START + 20))
    assert gpu_seconds(api, START + 200, later.state)["x", "x"][0] == 60 + 180


def test_an_end_that_a_stalled_watch_hid_is_booked_at_its_own_time_when_the_booking_has_gone():
    api = Api()
    replica = Replica(api, START, TEAM, running("p"), booking(gpus=6, on="a", namespace="x", start=START + 90))
    for now in (15, 90, 100):
        replica.at(START + now)
    later = Replica(api, START + 200, TEAM, replace(running("p"), finished=True, stopped=START + 60))
    assert gpu_seconds(api, START + 200, later.state)["x", "x"][0] == 60


@pytest.mark.parametrize("stopped", [None, START + 120])
def test_a_guest_whose_booking_vanished_during_an_outage_counts_once(stopped):
    api, shared = Api(), booking(gpus=6, on="a", namespace="x", start=START, shared_with=())
    guest = owner(gpus=4, on="a", namespace="y", started=START, berth={"booking": "x/b"})
    Replica(api, START, TEAM, Namespace("y", Labels()), shared, guest).at(START + 15)
    assert gpu_seconds(api, START + 15)["x", "x"][0] == 4 * 15
    later = Replica(api, START + 200, TEAM, replace(guest, finished=bool(stopped), stopped=stopped))
    used = sum(each[0] for each in gpu_seconds(api, START + 200, later.state).values())
    assert used == 4 * ((stopped or START + 200) - START)


@pytest.mark.parametrize("host_changes", [False, True])
def test_a_guest_that_was_stored_before_its_booking_counted_it_counts_once(host_changes):
    api, shared = Api(), booking(gpus=6, on="a", namespace="x", start=START, shared_with=())
    guest = owner(gpus=4, on="a", namespace="y", started=START + 10, berth={"booking": "x/b"})
    others = TEAM, Namespace("y", Labels()), *[running("p", started=START + 10)] * host_changes
    Replica(api, START, shared, *others).at(START + 70, replace(guest, labels=Labels()))
    assert gpu_seconds(api, START + 70)["y", "y"][0] == 4 * 60
    later = Replica(api, START + 200, shared, *others, guest)
    used = sum(each[0] for each in gpu_seconds(api, START + 200, later.state).values())
    assert used == (4 + host_changes) * 190


def test_a_whole_run_that_a_stalled_watch_hid_from_the_last_write_is_made_up():
    api, lasting = Api(), (TEAM, booking(gpus=6, on="a", namespace="y", start=START + 90, duration=900))
    seen = replace(running("p"), finished=True, stopped=START + 20)
    replica = Replica(api, START, *lasting, running("p"))
    replica.at(START + 20, seen)
    for now in (90, 100):
        replica.at(START + now)
    hidden = replace(running("q", started=START + 50), finished=True, stopped=START + 60)
    later = Replica(api, START + 200, *lasting, seen, hidden)
    assert gpu_seconds(api, START + 200, later.state)["x", "x"] == (30, 0, 0)


def test_a_deleted_pod_whose_place_was_taken_in_the_same_second_is_not_charged_for_a_later_outage():
    api, ended = Api(), replace(running("p"), finished=True, stopped=START + 100)
    replica, successor = Replica(api, START, TEAM, running("p")), running("q", started=START + 100)
    replica.at(START + 70)
    replica.at(START + 100, ended, successor)
    replica.at(START + 170)
    later = Replica(api, START + 300, TEAM, successor)
    assert gpu_seconds(api, START + 300, later.state) == {("x", "x"): (300, 0, 0)}


def test_a_pod_that_vanished_is_not_mistaken_for_one_of_its_size_that_ended_before_it_started():
    api, ended = Api(), replace(running("p"), finished=True, stopped=START + 50)
    Replica(api, START, TEAM, running("p")).at(START + 75, ended, running("q", started=START + 60))
    later = Replica(api, START + 5000, TEAM, ended)
    assert gpu_seconds(api, START + 5000, later.state) == {("x", "x"): (50 + 4940, 0, 0)}


def test_a_pod_from_a_node_whose_clock_is_ahead_counts_once_after_a_restart():
    api, early = Api(), running("p", started=START + 12)
    replica = Replica(api, START, TEAM)
    replica.at(START + 10, early)
    replica.at(START + 100)
    later = Replica(api, START + 5000, TEAM, early)
    assert gpu_seconds(api, START + 5000, later.state) == {("x", "x"): (4988, 0, 0)}


def test_a_writer_whose_clock_is_ahead_stores_no_time_in_which_a_pod_may_yet_end():
    api, lead = Api(), 10
    replica = Replica(api, START, TEAM, running("p"), running("q", gpus=10))
    replica.at(START + 20)
    replica.state.apply(Deleted(Pod, "p"))
    for now in (100, 104):
        replica.at(START + now + lead)
    later = Replica(api, START + 5000, TEAM, replace(running("q", gpus=10), finished=True, stopped=START + 106))
    assert gpu_seconds(api, START + 5000, later.state) == {("x", "x"): (5000 + 10 * 106, 0, 0)}


def test_a_writer_whose_clock_is_ahead_does_not_take_one_end_for_all_of_its_second():
    api, pods = Api(), [running("p"), running("q", gpus=10)]
    first, second = (replace(each, finished=True, stopped=START + 100) for each in pods)
    replica = Replica(api, START, TEAM, *pods)
    replica.at(START + 20)
    replica.at(START + 105, first)
    later = Replica(api, START + 5000, TEAM, first, second)
    assert gpu_seconds(api, START + 5000, later.state) == {("x", "x"): (1100, 0, 0)}


def test_a_standby_catches_up_by_the_pods_that_it_saw_end_and_go():
    api, standby = Api(), cluster(node("a", cpu=1000, gpus=1000), TEAM)
    Replica(api, START, TEAM, running("p")).at(START + 15)
    for name, started in (("p", START), ("q", START + 20)):
        see(standby, replace(running(name, started=started), finished=True, stopped=START + 50))
        standby.apply(Deleted(Pod, name))
    asyncio.run(Bookkeeper(standby, UsageStore(api)).keep_up(lambda: START + 70))
    assert gpu_seconds(api, START + 70, standby) == {("x", "x"): (50 + 30, 0, 0)}


@pytest.mark.parametrize("shows_its_end", [True, False])
def test_what_a_deleted_pod_used_is_stored_soon(shows_its_end):
    api = Api()
    replica = Replica(api, START, TEAM, running("p"))
    replica.at(START + 15)
    replica.at(START + 19, replace(running("p"), finished=shows_its_end, stopped=START + 19 if shows_its_end else None))
    replica.state.apply(Deleted(Pod, "p"))
    for now in range(START + 19, START + 33):
        replica.at(now)
    assert gpu_seconds(api, START + 500, Replica(api, START + 500, TEAM).state) == {("x", "x"): (19, 0, 0)}


def test_decayed_usage_survives_a_restart_after_idle_days():
    api, pods = Api(), [running("p", gpus=500), running("q", "y", START + 2 * DAY + 500)]
    steady = Replica(api, START, TEAM, pods[0])
    steady.at(START + 2 * DAY + 510, pods[1])
    restarted = Replica(api, START + 3 * DAY, TEAM, *pods)
    before, after = (each.state.usage.of_tenant("x", START + 4 * DAY) for each in (steady, restarted))
    assert after == pytest.approx(before)
    assert after > DAY


def test_a_namespace_is_listed_under_the_team_that_it_had_at_the_time():
    api = Api()
    replica = Replica(api, START, team("old", namespaces=["x"], created=START), running("p"))
    replica.at(START + 100, team("old", namespaces=[], created=START), team("new", namespaces=["x"]))
    replica.state.apply(Deleted(Pod, "p"))
    for now in (130, 200):
        replica.at(START + now)
    assert gpu_seconds(api, START + DAY) == {("old", "x"): (100, 0, 0), ("new", "x"): (30, 0, 0)}


def test_the_kubelets_start_time_replaces_that_of_the_binding():
    api = Api()
    replica = Replica(api, START, TEAM, running("p"))
    replica.at(START + 15)
    replica.at(START + 20, running("p", started=START + 15))
    replica.at(START + 100, replace(running("p", started=START + 15), finished=True, stopped=START + 40))
    assert gpu_seconds(api, START + DAY) == {("x", "x"): (25, 0, 0)}


@pytest.mark.parametrize("writes", range(8))
def test_a_crash_between_the_writes_of_several_days_neither_loses_nor_doubles(writes, monkeypatch):
    monkeypatch.setattr(usage_store, "LINES_PER_RECORD", 2)
    api, pods = Api(), [running("p"), running("q", "y"), running("r", started=START + 3 * DAY + 5)]
    replica = Replica(api, START, TEAM, *pods[:2])
    replica.at(START + 15)
    api.writes_left = writes
    replica.at(START + 3 * DAY + 19, pods[2])
    api.writes_left = float("inf")
    Replica(api, START + 3 * DAY + 20, TEAM, *pods).at(START + 3 * DAY + 100)
    assert gpu_seconds(api, START + 4 * DAY) == {("x", "x"): (5 * DAY - 5, 0, 0), ("y", "y"): (4 * DAY, 0, 0)}


def test_a_deposed_leader_does_not_overwrite_its_successor():
    api = Api()
    old = Replica(api, START, TEAM, running("p"))
    old.at(START + 15)
    Replica(api, START + 20, TEAM, running("p"), running("q", started=START + 15)).at(START + 80)
    stored = dict(api.records)
    old.at(START + 90, running("r", started=START + 81))
    assert api.records == stored


def test_a_failed_write_is_made_later():
    api = Api()
    replica = Replica(api, START, TEAM, running("p"))
    api.writes_left = 0
    replica.at(START + 15)
    api.writes_left = 9
    replica.at(START + 30)
    assert gpu_seconds(api, START + 30) == {("x", "x"): (30, 0, 0)}


def test_days_are_deleted_after_400():
    api = Api()
    replica = Replica(api, START, TEAM, running("p"))
    replica.at(START + 15)
    replica.at(START + 405 * DAY + 15, running("q", started=START + 405 * DAY))
    assert len(api.records) == 401 + 1
    assert gpu_seconds(api, START + 405 * DAY + 15) == {("x", "x"): (400 * DAY + 30, 0, 0)}


def test_the_end_of_a_pod_with_a_claim_is_stored_soon():
    api, claimed = Api(), pod(on="a", started=START, device_claims=(ClaimReference("default/c"),))
    replica = Replica(api, START, TEAM, read_object(objects.claim("c", 2)), claimed)
    replica.at(START + 15)
    replica.at(START + 19, replace(claimed, finished=True, stopped=START + 19))
    replica.at(START + 34)
    assert gpu_seconds(api, START + 500) == {("default", "default"): (38, 0, 0)}


def test_a_finished_pod_that_is_listed_before_its_claim_is_caught_up():
    done = pod(on="a", started=START, finished=True, stopped=START + 50, device_claims=(ClaimReference("default/c"),))
    api = Api()
    replica = Replica(api, START + 100, TEAM, done, read_object(objects.claim("c", 2)))
    assert gpu_seconds(api, START + 100, replica.state) == {("default", "default"): (100, 0, 0)}
