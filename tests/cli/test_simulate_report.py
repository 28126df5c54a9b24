import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from e2e.harness import ROOT
from extender.cli.main import app
from extender.sandbox.objects import custom, node, pod
from tests.cli.test_simulate import swf
from tests.simulate.test_sacct import HOUR, JOB, gpu_node, sacct

STRANDED = {
    "n.csv": "sn,cpu_milli,memory_mib,gpu\nn0,64000,524288,8\nn1,64000,524288,8\n",
    "p.csv": "name,cpu_milli,memory_mib,num_gpu,creation_time,deletion_time\n"
    "nb1,1000,100,1,0,\nnb2,1000,100,1,1,\nhuge,1000,100,16,10,3610\n"
    + "".join(f"big{i},1000,100,8,10,3610\n" for i in range(3)),
}
WHOLE_NODE = "cpu=8,gres/gpu=8,mem=1G,node=1"


@pytest.fixture
def printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *words, policies=None):
        for name, content in (files | (policies or {})).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(content if isinstance(content, str) else "\n---\n".join(map(json.dumps, content)))
        flags = [f"--policy={name}" for name in policies or ()]
        return CliRunner().invoke(app, ["simulate", *files, *flags, *map(str, words)], catch_exceptions=False).stdout

    return run


@pytest.fixture
def report(printed):
    return lambda *words, **options: json.loads(printed(*words, "-o", "json", "--schedule=out.csv", **options))


def schedule(column):
    return {row["job"]: row[column] for row in csv.DictReader(Path("out.csv").read_text().splitlines())}


def ordered(key, name="default"):
    return [custom("PlacementPolicy", name, order=[key])]


def test_a_policy_gains_nothing_by_leaving_jobs_unstarted(report):
    found = report(STRANDED, "--no-stock", policies={"spread.yaml": ordered("Spread"), "pack.yaml": ordered("BinPack")})
    figures = [(each["strandedGpus"], each["meanWaitSeconds"], each["stillWaiting"]) for each in found["results"]]
    assert figures == [(14, 9 * HOUR / 5, 3), (4, 3 * HOUR / 5, 0)]
    assert (found["best"], found["spanSeconds"]) == (["pack"], 3 * HOUR + 10)
    assert found["verdict"][0] == "Best: pack, by jobs started."
    assert "mean wait (36m against at least 1h48m)" in found["verdict"][1]
    assert "bounded slowdown (2.0 against at least 4.0)" in found["verdict"][1]
    assert [(each["jobs"], each["policies"]) for each in found["neverStarted"]] == [
        (["big0", "big1", "big2"], ["spread"]),
        (["huge"], ["spread", "pack"]),
    ]


def test_a_policy_alone_shows_the_jobs_that_it_starves(printed):
    text = printed(STRANDED, "--no-stock", policies={"spread.yaml": ordered("Spread")})
    assert ["spread", "2", "of", "6", "12.5%", "14", ">=36m", ">=1h", ">=2.0"] in map(str.split, text.splitlines())
    assert "spread: order [Spread]" in text
    assert "Stranded GPUs: the mean number" in text


@pytest.mark.parametrize(
    ("names", "shown"), [(["pack", "spread"], ["pack", "spread"]), (["default"] * 2, ["a/policy", "b/policy"])]
)
def test_policies_whose_files_have_one_name_are_told_apart(report, names, shown):
    policies = {"a/policy.yaml": ordered("BinPack", names[0]), "b/policy.yaml": ordered("Spread", names[1])}
    assert [each["policy"] for each in report(STRANDED, "--no-stock", policies=policies)["results"]] == shown


def test_swf_jobs_run_on_the_given_nodes_and_are_measured_in_cpus(report):
    trace = swf((0, 100, 2), (0, 100, 2), (0, -1, 2))
    found = report({"t.swf": trace, "nodes.yaml": [node("mine", cpu=2, gpus=8)]})
    assert schedule("nodes") == {"1": "mine mine", "2": "mine mine"}
    assert (found["measured"], found["results"][0]["allocation"]) == ("CPU", 1)
    assert found["leftOut"] == [{"reason": "jobs that never ran", "names": ["3"]}]
    assert found["verdict"] == ["No policy is better: they tie on every figure that is compared."]


def test_pods_with_generated_names_start(report):
    member = pod("", berth={"gang-size": "2"})
    member["metadata"] |= {"generateName": "pair-", "labels": {"berth.dev/gang": "pair"}}
    assert report({"all.yaml": [node("a"), member, member]})["results"][0]["started"] == 2


def test_an_operators_pods_are_replayed_or_listed_as_left_out(report):
    operators = sorted((ROOT / "manifests/examples/operators").iterdir())
    found = report({"nodes.yaml": [gpu_node(f"n{i}") for i in range(3)]}, *operators)
    result = found["results"][0]
    assert (result["jobs"], result["started"] + result["stillWaiting"]) == (6, 6)
    assert sorted(name for each in found["leftOut"] for name in each["names"]) == ["serve", "slices", "tune"]


def test_berths_waits_stand_beside_the_recorded_ones_by_team(report, printed):
    later = {"Submit": "2027-03-01T11:00:00", "Start": "2027-03-01T14:00:00", "End": "2027-03-01T15:00:00"}
    history = sacct(
        {"AllocTRES": WHOLE_NODE}, later | {"JobID": "8_1", "User": "bo", "Account": "speech", "AllocTRES": WHOLE_NODE}
    )
    files = {"jobs.txt": history, "nodes.yaml": [gpu_node("a")]}
    found = report(files)
    assert schedule("start") == {"7": "0", "8_1": str(2 * HOUR)}
    teams = found["results"][0]["teams"]
    waits = {each["team"]: (each["meanWaitSeconds"], each["recordedMeanWaitSeconds"]) for each in teams}
    assert waits == {"vision": (0, HOUR / 2), "speech": (HOUR, 3 * HOUR)}
    assert found["verdict"][-1] == "default against the recorded waits: mean 30m against 1h45m, longest 1h against 3h."
    row = ["speech", "1", "of", "1", "1h", "3h", "1h", "3h", "8.0", "33.3%"]
    assert row in map(str.split, printed(files).splitlines())


def test_a_job_keeps_to_its_partition_and_gpu_type_or_says_why_it_cannot(report):
    nodes = [
        gpu_node("a10", product="NVIDIA-A10"),
        gpu_node("a100"),
        gpu_node("other", pool="Debug", **{"pool.short": ""}),
    ]
    nodes[1]["spec"] = {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}
    history = sacct(
        {"JobID": "1"},
        {"JobID": "2", "AllocTRES": "cpu=1,gres/gpu:a10=1"},
        {"JobID": "3", "Partition": "debug"},
        {"JobID": "4", "Partition": "short"},
        {"JobID": "5", "Partition": "<b>"},
        {"JobID": "6", "AllocTRES": "cpu=1,gres/gpu:h100=1"},
        {"JobID": "7", "AllocTRES": "cpu=3,node=3"},
    )
    found = report({"jobs.txt": history, "nodes.yaml": nodes}, "--html=out.html")
    assert list(schedule("nodes").values()) == ["a100", "a10", "other", "other", "", "", ""]
    reasons = {each["jobs"][0]: each["reason"] for each in found["neverStarted"]}
    assert "no node has the label pool=<b>" in reasons["5"]
    assert "names the GPU type h100" in reasons["6"]
    assert reasons["7"].startswith("its gang can never start")
    assert found["recorded"]["started"] == 4
    assert "pool=&lt;b&gt;" in Path("out.html").read_text()


@pytest.mark.parametrize(("label", "placed"), [("queue", "b"), ("", "a")])
def test_a_flag_names_the_partitions_label(report, label, placed):
    nodes = [gpu_node("a", pool="x", queue="cpu"), gpu_node("b", pool="x", queue="gpu")]
    report({"jobs.txt": sacct({}), "nodes.yaml": nodes}, "--partition-label", label)
    assert schedule("nodes") == {"7": placed}


def test_a_jobs_nodes_differ_and_its_components_start_together(report):
    two = {"AllocTRES": "cpu=2,gres/gpu=2,node=2"}
    parts = [{"JobID": f"9+{i}", "Submit": JOB["Start"], "AllocTRES": f"cpu=1,gres/gpu={7 + i}"} for i in (0, 1)]
    report({"jobs.txt": sacct(two, *parts), "nodes.yaml": [gpu_node("a"), gpu_node("b")]})
    assert sorted(schedule("nodes")["7"].split()) == ["a", "b"]
    assert schedule("start") == {"7": "0", "9+0": str(2 * HOUR), "9+1": str(2 * HOUR)}


def test_a_team_of_an_accounts_name_limits_its_users(report):
    history = sacct(*({"JobID": user, "User": user, "Account": "ml_lab"} for user in ("1", "2")))
    limited = [custom("Team", "ml-lab", limits=[{"resources": {"nvidia.com/gpu": "2"}}])]
    found = report({"jobs.txt": history, "nodes.yaml": [gpu_node("a")]}, policies={"limited.yaml": limited})
    waits = [[(team["team"], team["longestWaitSeconds"]) for team in each["teams"]] for each in found["results"]]
    assert waits == [[("ml-lab", 2 * HOUR)], [("ml-lab", 0)]]
    assert found["best"] == ["stock-stand-in"]
    assert found["verdict"][-1].startswith("limited against the recorded waits: mean 1h against 30m")


def test_the_example_export_replays_on_the_example_nodes(report):
    found = report({}, ROOT / "manifests/examples/nodes.yaml", ROOT / "manifests/examples/sacct.txt")
    assert [(each["started"], each["jobs"]) for each in found["results"]] == [(7, 7), (7, 7)]
    assert found["leftOut"] == [{"reason": "jobs that never ran", "names": ["105"]}]
