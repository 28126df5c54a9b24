"""Bookings, gangs and holds, with containers that take time to start and to exit."""

from datetime import datetime
from itertools import permutations

from e2e.harness import soon, until
from e2e.kind.cluster import WORKERS
from e2e.kind.workloads import LAST_WORDS, container_state, kept, real
from extender.sandbox.objects import job, pod

INTERRUPTIBLE = {"interruptible": "true"}


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def test_a_job_backfills_then_an_interruptible_pod_yields_to_the_owner(cluster):
    start = soon(45)
    assert cluster.book("training", count=2, start=start, duration="1h")["status"]["phase"] == "Booked"
    short = cluster.create(real(job("short", 1, gpus=8, berth={"duration": "15s"}), seconds=2))
    cluster.create(real(pod("long", gpus=1, berth={"duration": "2h"})))
    cluster.refused("long", "would not end")
    assert moment(cluster.status(short, lambda status: "completionTime" in status)["completionTime"]) < start

    cluster.create(*(kept(real(pod(f"spot-{n}", gpus=8, berth=INTERRUPTIBLE), exit_after=4)) for n in range(2)))
    cluster.running("spot", 2)
    cluster.create(real(pod("owner", gpus=8, labels={"run": "big"})))
    (owner,) = cluster.running("owner")

    (victim,) = cluster.deleted()
    metadata = cluster.pod(victim)["metadata"]
    assert cluster.node_of(victim) == owner["spec"]["nodeName"]
    assert moment(metadata["deletionTimestamp"]) >= start
    assert not cluster.node_of("long")
    ended = cluster.ended(victim)
    assert ended["message"].strip() == LAST_WORDS
    assert start < moment(ended["finishedAt"]) <= moment(container_state(owner, "running")["startedAt"])


def test_a_gang_starts_whole_and_its_members_reach_each_other(cluster):
    blocker = cluster.create(real(pod("blocker", gpus=8)))
    cluster.running("blocker")
    cluster.create(real(job("train", 4, gpus=4, berth={"gang-size": "all"})))
    until(lambda: cluster.spread("train").total() == 4, "the Job's pods")
    for name in cluster.items("pods").keys() - {"blocker"}:
        cluster.refused(name, "gang")

    cluster.delete(blocker)
    members = cluster.running("train", 4)
    assert cluster.spread("train") == dict.fromkeys(WORKERS, 2)
    for one, other in permutations(members, 2):
        url = f"http://{other['status']['podIP']}:8080"
        assert cluster.execute(one["metadata"]["name"], "wget", "-qO-", url).strip() == other["spec"]["hostname"]


def test_a_hold_ends_starvation_with_one_eviction(cluster):
    cluster.set_holds(after="2s")
    cluster.create(*(kept(real(pod(f"spot-{n}", gpus=4, berth=INTERRUPTIBLE), exit_after=10)) for n in range(4)))
    cluster.running("spot", 4)
    cluster.create(real(pod("starved", gpus=4)))
    (starved,) = cluster.running("starved")

    (victim,) = cluster.deleted()
    assert cluster.node_of(victim) == starved["spec"]["nodeName"]
    cluster.told(victim, "starved")
    assert cluster.ended(victim)["message"].strip() == LAST_WORDS
