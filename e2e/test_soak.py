"""A short soak, and proof that its checker can fail."""

import time

from e2e.harness import Cluster, member, soon, until
from e2e.soak.checker import PATIENCE
from e2e.soak.history import API_SERVER_FLAGS, checked
from e2e.soak.run import soak
from extender.model.times import format_time
from extender.sandbox.cluster import Sandbox
from extender.sandbox.objects import booking, budget, node, pod


def test_a_short_soak_with_every_kind_of_fault():
    violations, report = soak(seed=1, seconds=50, faults_wanted=12)
    assert violations == []
    assert len(report["faults"]) == 12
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
