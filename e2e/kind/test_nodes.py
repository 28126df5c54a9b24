"""Workers that are really stopped and started."""

from e2e.harness import condition_of, until
from e2e.kind.cluster import GPU, WORKERS
from e2e.kind.workloads import real
from extender.sandbox.objects import budget, deployment, pod, window


def test_a_drain_keeps_the_budget_and_waits_for_each_restarted_workers_gpus(cluster):
    cluster.create(real(deployment("web", 4, gpus=1), exit_after=2), budget("web", maxUnavailable=1))
    cluster.running("web", 4)
    drain = cluster.create(window("kernel", {"pool": "gpu"}, drain={}))

    def turns():
        assert len(cluster.ready("web")) >= 3
        return {each["name"]: each for each in cluster.read(drain).get("status", {}).get("nodes", [])}

    def drained():
        return {name for name, turn in turns().items() if turn["state"] == "Drained"} - finished

    finished = set()
    for _ in WORKERS:
        (name,) = until(drained, turns, 120)
        assert name not in {each["spec"]["nodeName"] for each in cluster.running("web", 4)}
        cluster.box.stop_node(name)
        cluster.box.start_node(name)
        until(lambda name=name: GPU in turns()[name].get("message", ""), turns)
        assert cluster.node(name)["spec"]["unschedulable"]
        cluster.box.offer_gpus(name, 8)
        finished.add(name)
    cluster.status(drain, lambda status: status["phase"] == "Completed")
    until(lambda: not any(cluster.node(name)["spec"].get("unschedulable") for name in WORKERS), "the uncordons")


def test_a_booking_is_at_risk_while_its_worker_is_down_and_stays_on_it(cluster):
    booked = cluster.book("training", duration="1h")
    (placement,) = booked["status"]["placements"]

    def is_at_risk():
        now = cluster.read(booked)
        assert now["status"]["placements"] == [placement]
        return condition_of(now, "AtRisk").get("status") == "True"

    cluster.box.stop_node(placement["node"])
    # The node lifecycle controller takes 50 s to notice.
    until(is_at_risk, "the booking to be at risk", 120)
    cluster.box.start_node(placement["node"])
    assert is_at_risk()
    cluster.box.offer_gpus(placement["node"], 8)
    until(lambda: not is_at_risk(), "the risk to pass")

    cluster.create(real(pod("owner", gpus=8, labels={"run": "big"})))
    (owner,) = cluster.running("owner")
    assert owner["spec"]["nodeName"] == placement["node"]
