"""`berth explain`: it names the true cause, its advice works, and its forecast comes true."""

import json
import re
import subprocess
import sys

import pytest

from e2e.harness import condition_of, member, soon, until
from extender.model.selectors import HOSTNAME, ZONE
from extender.model.times import parse_time
from extender.sandbox.objects import job, node, pod, window
from extender.sandbox.processes import free_port
from tests.cli.test_simulate import EASY, swf


def explain(cluster, *words):
    return json.loads(cluster.berth("explain", *words, "-o", "json"))


def hold(cluster):
    cluster.set_holds(after="0s", limit=1)
    cluster.run("running", berth={"duration": "2h"})
    cluster.create(pod("big", cpu=8))
    cluster.reserved("hold")


def stated(advice):
    return {"berth": {"duration": re.fullmatch(r"state berth.dev/duration of (\w+) or less", advice)[1]}}


def plain(_):
    return {}


TAINT = {"key": "gpu", "effect": "NoSchedule"}
CASES = {
    # The cause, then what brings it about, the pod, part of the advice, and the pod that follows the advice.
    "invalid": (plain, {"berth": {"duraton": "1h"}}, "correct", plain),
    "constraint": (plain, {"berth": {"constraints": "k is_set"}}, "remove the constraint 'k is_set'", plain),
    "driver": (plain, {"berth": {"drivers": "kata"}}, "remove kata", plain),
    "balance": (
        plain,
        {"berth": {"balance": ZONE}},
        "mode=soft",
        lambda advice: {"berth": {"balance": advice.split("'")[1]}},
    ),
    "selector": (plain, {"nodeSelector": {"k": "v"}}, "node selector", plain),
    "taint": (plain, {}, "taint gpu", lambda _: {"tolerations": [TAINT]}),
    "too_small": (plain, {"cpu": 9}, "cpu or less", lambda advice: {"cpu": advice.split()[1]}),
    "full": (lambda c: c.run("other", cpu="6500m"), {"cpu": 2}, "1500m cpu", lambda advice: {"cpu": advice.split()[1]}),
    "booked": (
        lambda c: c.book("b", start=soon(3 * 3600)),
        {"gpus": 1},
        "duration of 2h5",
        lambda a: {"gpus": 1, **stated(a)},
    ),
    "held": (hold, {}, "duration of 1h5", stated),
    "maintenance": (
        lambda c: c.status(c.create(window("w", {HOSTNAME: "a"}, start=soon(3600)))),
        {"berth": {"duration": "9h"}},
        "duration of 5",
        stated,
    ),
}


@pytest.mark.parametrize("cause", CASES)
def test_it_names_the_cause_and_following_its_advice_binds_the_pod(cluster, cause):
    arrange, options, expected, follow = CASES[cause]
    cluster.add_nodes(node("a", gpus=8, taints=[TAINT] if cause == "taint" else []))
    arrange(cluster)
    made = cluster.create(pod("p", **options))
    until(lambda: cluster.message("p"))
    report = explain(cluster, "p")
    assert [(stage["cause"], stage["remaining"]) for stage in report["stages"]] == [(cause, 0)]
    assert expected in report["advice"][0]
    assert report["autoscalerHelps"] == (cause in ("selector", "taint", "too_small", "full"))
    cluster.delete(made)
    assert cluster.run("advised", **follow(report["advice"][0])) == "a"


def test_the_plain_causes_come_first(cluster):
    cluster.add_nodes(node("a", unschedulable=True))
    cluster.create(
        pod("foreign", scheduler="volcano"),
        pod("gated", schedulingGates=[{"name": "x/y"}]),
        member("g", 0, 2),
        pod("p"),
    )
    assert "uncordon a node" in cluster.berth("explain", "p")
    cluster.kubectl("uncordon", "a")
    assert "Its scheduler is volcano" in cluster.berth("explain", "foreign")
    assert "scheduling gate" in cluster.berth("explain", "gated")
    assert "create 1 more of its gang" in cluster.berth("explain", "g-0")
    cluster.create(member("g", 1, 2))
    assert cluster.bound("g-0") == cluster.bound("p") == "a"
    assert "is bound to a" in cluster.berth("explain", "p")


def test_advice_tells_what_must_come_first_from_what_would_then_start_the_pod(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("b", gpus=4, start=soon(3 * 3600))
    gate = {"schedulingGates": [{"name": "x/y"}]}
    cluster.create(pod("fits", **gate), pod("gated", gpus=8, **gate), member("g", 0, 2, gpus=4))
    fits, gated, short = (explain(cluster, name) for name in ("fits", "gated", "g-0"))
    assert fits["advice"] == fits["required"] == gated["required"] != []
    assert short["required"] == ["create 1 more of its gang"]
    assert "no room now for the whole gang" in short["causes"][-1]
    assert "Then, to start it now" in cluster.berth("explain", "gated")
    assert "duration of 2h5" in gated["advice"][1]
    cluster.create(*(member("advised", i, 2, gpus=4, **stated(short["advice"][1])) for i in range(2)))
    assert cluster.bound("advised-0") == cluster.bound("advised-1") == "a"


@pytest.mark.parametrize("obstacle", ["pod", "booking", "window"])
def test_the_expected_start_is_the_real_one(cluster, obstacle):
    cluster.add_nodes(node("a", gpus=8))
    if obstacle == "pod":
        cluster.run("first", gpus=8, run_for=12, berth={"duration": "12s"}, terminationGracePeriodSeconds=0)
    elif obstacle == "booking":
        cluster.book("b", duration=12)
    else:
        cluster.status(cluster.create(window("w", {HOSTNAME: "a"}, duration=12)))
    cluster.create(pod("p", gpus=8))
    report = explain(cluster, "p")
    assert cluster.bound("p") == report["expectedNode"]
    real = parse_time(condition_of(cluster.pod("p"), "PodScheduled")["lastTransitionTime"])
    assert real == pytest.approx(parse_time(report["expectedStart"]), abs=3)


def test_a_job_not_yet_submitted_and_one_node(cluster, tmp_path):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=4), node("c"))
    (file := tmp_path / "job.yaml").write_text(json.dumps(job("train", 4, gpus=4)))
    report = explain(cluster, "-f", file)
    assert ([each["node"] for each in report["candidates"]], report["startingNow"]) == (["a", "b"], 3)
    assert {"Fragmentation", "BinPack"} <= report["candidates"][0]["keys"].keys()
    assert "refused: node(s) were too small for the pod's nvidia.com/gpu" in cluster.berth("explain", "-f", file, "c")
    assert not cluster.items("jobs", "/apis/batch/v1")


@pytest.mark.parametrize("command", [["explain", "p"], ["timeline"], ["doctor"]])
def test_an_unreachable_cluster_or_a_missing_permission_is_one_line(cluster, tmp_path, command):
    box = cluster.box
    unreachable = box.write_kubeconfig(tmp_path / "far", server=f"https://127.0.0.1:{free_port()}")
    cluster.kubectl("create", "serviceaccount", "nobody")
    forbidden = box.write_kubeconfig(tmp_path / "weak", token=cluster.kubectl("create", "token", "nobody").strip())
    posing = tmp_path / "posing"
    posing.write_text(box.kubeconfig.read_text().replace("    token:", "    as: nobody\n    token:"))
    cases = {unreachable: "no answer", forbidden: "forbidden", tmp_path / "none": "kubeconfig", posing: "forbidden"}
    for kubeconfig, cause in cases.items():
        done = subprocess.run(
            [sys.executable, "-m", "extender", *command, "--kubeconfig", kubeconfig], capture_output=True, text=True
        )
        assert (done.returncode, cause in done.stderr, done.stderr.count("\n")) == (1, True, 1), done.stderr


def simulated_order(folder, *words):
    """The jobs, in groups that start together."""
    command = [sys.executable, "-m", "extender", "simulate", *words, "--schedule=out.csv", "--no-stock"]
    subprocess.run(command, cwd=folder, check=True)
    rows = [line.split(",") for line in (folder / "out.csv").read_text().splitlines()[1:]]
    return [[row[0] for row in rows if int(row[1]) == start] for start in sorted({int(row[1]) for row in rows})]


def test_the_simulator_and_the_sandbox_start_single_pods_in_the_same_order(cluster, tmp_path):
    machine = node("a", gpus=8)
    pods = [pod(name, gpus=8, berth={"duration": time}) for name, time in (("p1", "1h"), ("p2", "3h"), ("p3", "2h"))]
    (tmp_path / "w.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [machine, *pods]}))
    assert simulated_order(tmp_path, "w.json") == [["default/p1"], ["default/p2"], ["default/p3"]]

    cluster.add_nodes(machine)
    first = cluster.create(pods[0])
    cluster.bound("p1")
    for made in pods[1:]:
        cluster.create(made)
        until(lambda made=made: cluster.message(made["metadata"]["name"]))
    cluster.delete(first)
    assert cluster.bound("p2") == "a"
    assert "nodeName" not in cluster.pod("p3")["spec"]


def test_the_simulator_and_the_sandbox_start_gangs_in_the_same_order(cluster, tmp_path):
    jobs = [(0, 16, 3), (2, 4, 4), (4, 40, 1), (6, 3, 1), (8, 4, 2)]
    (tmp_path / "t.swf").write_text(swf(*jobs))
    (tmp_path / "easy.yaml").write_text(EASY)
    simulated = simulated_order(tmp_path, "t.swf", "--policy=easy.yaml")

    cluster.set_holds(after="0s", limit=1)
    cluster.add_nodes(*(node(f"n{i}", cpu=1) for i in range(4)))
    began = soon(1)
    for number, (at, run, size) in enumerate(jobs, start=1):
        until(lambda at=at: soon(0) >= began + at)
        cluster.create(*(member(f"j{number}", i, size, run_for=run, berth={"duration": str(run)}) for i in range(size)))
        if number == 1:
            cluster.all_bound(size)
        elif number == 2:  # or the third would take the free node
            until(lambda: len(cluster.reserved("hold")["placements"]) == 4, "the second job's hold")
    until(lambda: None not in cluster.spread())
    starts = {str(n): condition_of(cluster.pod(f"j{n}-0"), "PodScheduled")["lastTransitionTime"] for n in range(1, 6)}
    assert simulated == [["1"], ["4"], ["2"], ["3", "5"]]
    assert max(starts["1"], starts["4"]) == starts["4"] < starts["2"] < min(starts["3"], starts["5"])
