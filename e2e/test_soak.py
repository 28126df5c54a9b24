"""A short soak, and proof that its checker can fail."""

import time

from e2e.harness import Cluster, member, soon, until
from e2e.soak.checker import PATIENCE
from e2e.soak.history import API_SERVER_FLAGS, checked
from e2e.soak.run import soak
from extender.model.times import format_time
from extender.sandbox.cluster import Sandbox
from extender.sandbox.objects import booking, budget, custom, node, pod


def test_a_short_soak_with_every_kind_of_fault():
    violations, report = soak(seed=1, seconds=50, faults_wanted=14)
    assert violations == []
    assert len(report["faults"]) == 14
    assert report["bindings"] > 30


def test_the_checker_notices_each_promise_that_is_broken_on_purpose():
    with Sandbox(api_server_flags=API_SERVER_FLAGS) as box, checked(box) as (checker, lock):
        box.install_crds()
        cluster, began, pool = Cluster(box, "test"), time.time(), {"pool": "gpu"}
        cluster.create(*(node(name, gpus=8, labels=pool) for name in "abc"), node("cordoned", unschedulable=True))
        cluster.create(pod("too-large", cpu=9, nodeName="a"))

        status = {
            "start": format_time(soon(60)),
            "end": format_time(soon(900)),
            "placements": [{"slot": 0, "node": "b"}],
        }
        cluster.api.patch(cluster.create(booking("b")), {"status": status}, "status")
        cluster.create(pod("stranger", gpus=1, nodeName="b"))

        served = cluster.create(
            pod("served", labels={"app": "web"}, nodeName="c"),
        )
        cluster.create(budget("web", minAvailable=1))
        evicted = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
        cluster.api.patch(served, {"status": {"phase": "Running", "conditions": [evicted]}}, "status")

        cluster.create(member("half", 0, 2, nodeName="c"), pod("forgotten", nodeSelector=pool))
        until(lambda: "forgotten" in checker.objects["pods"])
        with lock:
            for now in (0, PATIENCE + 1):
                checker.check_progress(now)
            checker.check_the_end()
            checker.check_idle_since(began)
    assert [(promise, detail) for promise, detail in checker.violations if promise != "written to while idle"] == [
        ("overfilled", "too-large on a"),
        ("booked room given away", "stranger on b"),
        ("evicted without a rule", "served"),
        ("budget broken", "served"),
        ("left waiting", "forgotten"),
        ("gang partly bound", "half"),
        ("left behind", "b"),
        ("left behind", "cordoned"),
    ]
    assert checker.violations[-1][0] == "written to while idle"


def test_the_checker_notices_needless_evictions():
    with Sandbox(api_server_flags=API_SERVER_FLAGS) as box, checked(box) as (checker, _):
        box.install_crds()
        cluster, guest = Cluster(box, "test"), {"interruptible": "true"}
        cluster.create(*(node(name, gpus=8) for name in "abcd"))
        for name, gpus in (("a", 8), ("b", 8), ("c", 8), ("d", 1)):
            cluster.create(pod(f"on-{name}", gpus=gpus, berth=guest, nodeName=name))
        hold = custom("Reservation", "berth-hold-holder", slots=[{"requests": {"cpu": "1"}}])
        hold["metadata"]["labels"] = {"berth.dev/kind": "hold"}
        holder = cluster.create(hold, pod("holder", gpus=4))["metadata"]["uid"]
        evicted = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
        for name in "abcd":
            if name != "c":
                cluster.api.patch(
                    hold, {"status": {"placements": [{"slot": 0, "node": name, "pods": [holder]}]}}, "status"
                )
            cluster.api.patch(cluster.pod(f"on-{name}"), {"status": {"conditions": [evicted]}}, "status")
        until(lambda: checker.counts["evictions"] == 4)
    assert checker.violations == [
        ("needless eviction", "on-b: its hold has left on-a exiting"),
        ("needless eviction", "on-c: nobody waits for its node"),
        ("needless eviction", "on-d: its node had room already"),
    ]
