import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from e2e.harness import ROOT
from extender.cli.main import app
from extender.sandbox.objects import custom, node, pod

EASY = (
    "{apiVersion: berth.dev/v1alpha1, kind: PlacementPolicy, metadata: {name: x}, spec: {holds: {after: 0s, limit: 1}}}"
)


def swf(*jobs):
    """Each job is its submit time, run time and processors."""
    lines = (
        f"{n} {at} -1 {run} -1 -1 -1 {size} {run} -1 1 1 1 -1 -1 -1 -1 -1" for n, (at, run, size) in enumerate(jobs, 1)
    )
    return "; MaxProcs: 4\n" + "\n".join(lines)


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, **files):
        for name, text in files.items():
            Path(name.replace("_", ".")).write_text(text)
        done = CliRunner().invoke(app, ["simulate", *map(str, words), "-o", "json"], catch_exceptions=False)
        return json.loads(done.stdout)["results"]

    return run


def test_easy_backfill_by_hand(simulate):
    trace = swf((0, 100, 3), (1, 50, 4), (2, 500, 1), (3, 20, 1))
    easy, stock = simulate("t.swf", "--policy", "easy.yaml", "--schedule", "out.csv", t_swf=trace, easy_yaml=EASY)
    assert [line.split(",")[:2] for line in Path("out.csv").read_text().splitlines()] == [
        ["job", "start"],
        ["1", "0"],
        ["2", "100"],
        ["3", "150"],
        ["4", "3"],
    ]
    assert (easy["policy"], easy["longestWaitSeconds"], stock["longestWaitSeconds"]) == ("easy", 148, 501)
    assert easy["boundedSlowdown"] == pytest.approx((1 + 149 / 50 + 648 / 500 + 1) / 4, abs=0.01)


def test_a_seed_repeats_and_packing_beats_the_stand_in(simulate):
    nodes = "sn,cpu_milli,memory_mib,gpu\n" + "".join(f"n{i},64000,262144,8\n" for i in range(20))
    pods = "name,cpu_milli,memory_mib,num_gpu\nsmall,4000,1000,1\nother,6000,1000,1\nwide,32000,1000,8\n"
    first, again, other = (
        simulate("n.csv", "p.csv", "--fill", "--seed", seed, n_csv=nodes, p_csv=pods) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first[0]["allocation"] > first[1]["allocation"]
    assert first[0]["strandedGpus"] < first[1]["strandedGpus"]


def test_a_cron_reservation_books_all_through_a_trace(simulate):
    day, noon = 86400, 43200
    template = {
        "slots": [{"count": 4, "requests": {"cpu": 1}}],
        "owners": {"matchLabels": {"a": "b"}},
        "duration": "1h",
    }
    daily = json.dumps(custom("CronReservation", "c", schedule="0 12 * * *", ahead=1, template=template))
    trace = swf((0, 100, 1), (20 * day + noon - 50, 100, 1))
    result = simulate("t.swf", "c.json", t_swf=trace, c_json=daily)[0]
    assert (result["started"], result["longestWaitSeconds"]) == (2, 3650)


def test_manifests_replay_and_names_stay_text(simulate):
    examples = sorted((ROOT / "manifests/examples").glob("*.yaml"))
    assert simulate(*examples)[0]["started"] == 3
    files = {
        "n_csv": "sn,cpu_milli,memory_mib,gpu\na,1,1,0\n",
        "p_csv": "name,cpu_milli,memory_mib,num_gpu\n=1+1,1,1,0\n",
        "<b>_yaml": EASY,
    }
    simulate("n.csv", "p.csv", "--policy", "<b>.yaml", "--schedule", "out.csv", "--html", "out.html", **files)
    assert "\n'=1+1,0," in Path("out.csv").read_text()
    assert "&lt;b&gt;" in Path("out.html").read_text()


@pytest.mark.parametrize(("words", "offered"), [(["ti"], "timeline\n:0\n"), (["timeline", "--ht"], "--html\n:0\n")])
def test_completion_for_kubectl(words, offered):
    assert (
        subprocess.check_output([Path(sys.executable).with_name("kubectl_complete-berth"), *words], text=True)
        == offered
    )


def test_a_job_that_starts_before_it_would_hold_leaves_the_clock_running(simulate):
    assert simulate("t.swf", t_swf=swf((0, 10, 4), (1, 500, 4), (900, 1, 1)))[0]["longestWaitSeconds"] == 9


def test_a_dump_without_its_jobs_says_why_their_gangs_never_start(tmp_path):
    member = pod("p", berth={"gang-size": "all"})
    member["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "train", "uid": "u", "controller": True}]
    (tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [node("a"), member]}))
    printed = CliRunner().invoke(app, ["simulate", str(tmp_path / "dump.json")]).stdout
    assert "Never started: gang 'train' has no size: its PodGroup or Job does not exist" in printed


def test_a_daemon_in_a_dump_keeps_its_room(simulate):
    daemon = pod("agent", cpu=6, nodeName="a")
    daemon["metadata"]["ownerReferences"] = [{"kind": "DaemonSet", "name": "agent", "uid": "u", "controller": True}]
    dump = json.dumps({"apiVersion": "v1", "kind": "List", "items": [node("a"), daemon, pod("p", cpu=2), pod("q")]})
    assert [(each["jobs"], each["started"]) for each in simulate("dump.json", dump_json=dump)] == [(2, 1)] * 2
