import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from extender.cli.main import app
from extender.model.errors import InputError
from extender.sandbox.objects import custom, node, pod

HOUR = 3600


def swf(*jobs):
    """Each job is its submit time, run time, processors and user."""
    lines = (
        f"{n} {at} -1 {run} -1 -1 -1 {size} {run} -1 1 {user} 1 -1 -1 -1 -1 -1"
        for n, (at, run, size, user) in enumerate(jobs, 1)
    )
    return "; MaxProcs: 4\n" + "\n".join(lines)


def team(name, **spec):
    return custom("Team", name, **spec)


def cpus(amount):
    return [{"resources": {"cpu": str(amount)}}]


@pytest.fixture
def printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, **files):
        for name, content in files.items():
            text = content if isinstance(content, str) else "\n---\n".join(map(json.dumps, content))
            Path(name.replace("_", ".")).write_text(text)
        return CliRunner().invoke(app, ["simulate", *words], catch_exceptions=False).stdout

    return run


@pytest.fixture
def results(printed):
    return lambda *words, **files: json.loads(printed(*words, "-o", "json", **files))["results"]


def column(result, name):
    return {each["team"]: each[name] for each in result["teams"]}


def test_each_user_is_a_team_with_its_own_figures(results):
    trace = swf((0, HOUR, 4, 7), (600, HOUR // 2, 2, -1), (2 * HOUR, HOUR, 3, 7))
    ours, stock = results("t.swf", "teams.yaml", t_swf=trace, teams_yaml=[team("default")])
    assert ours["teams"] == stock["teams"]
    assert column(ours, "started") == {"user7": 2, "unknown": 1}
    assert ours["teams"][1] == {
        "team": "unknown",
        "jobs": 1,
        "started": 1,
        "meanWaitSeconds": 3000,
        "longestWaitSeconds": 3000,
        "boundedSlowdown": 2.67,
        "resourceHours": 1,
        "share": 0.125,
    }


def test_with_no_team_jobs_of_one_second_keep_the_traces_order(results):
    ours, _ = results("t.swf", "--schedule", "out.csv", t_swf=swf((0, 500, 4, 9), (0, 500, 4, 1)))
    assert [row["start"] for row in csv.DictReader(Path("out.csv").read_text().splitlines())] == ["0", "500"]
    assert ours["teams"] == []


def test_a_selector_sees_the_files_labels_and_every_namespaces_name(results):
    labelled = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "user1", "labels": {"lab": "a"}}}
    teams = [
        team("a", namespaces=["user2"], namespaceSelector={"matchLabels": {"lab": "a"}}),
        team("b", namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "user3"}}),
    ]
    trace = swf(*((0, HOUR, 1, user) for user in (1, 2, 3, 4)))
    ours, _ = results("t.swf", "--policy", "p.yaml", t_swf=trace, p_yaml=[labelled, *teams])
    assert column(ours, "jobs") == {"a": 2, "b": 1, "user4": 1}


def test_an_evicted_pod_counts_until_it_is_gone(results):
    low = pod("low", gpus=8, terminationGracePeriodSeconds=HOUR, berth={"duration": "9h"})
    high = pod("high", gpus=8, priority=10, berth={"duration": "2h"})
    high["metadata"]["namespace"] = "urgent"
    ours, _ = results("all.yaml", all_yaml=[node("a", gpus=8), low, high, team("default")])
    assert column(ours, "resourceHours") == {"urgent": 16, "default": 8}


def test_the_terminal_lists_the_heaviest_teams_and_the_page_all(printed):
    trace = swf(*((0, 100 * user, 1, user) for user in range(1, 24)))
    files = {"t_swf": trace, "<b>_yaml": [team("default")]}
    text = printed("t.swf", "--policy", "<b>.yaml", "--no-stock", "--html", "out.html", **files)
    assert "user4 " in text
    assert "user3 " not in text
    assert "And 3 more" in text
    assert "<td>user3</td>" in Path("out.html").read_text()
    assert "Teams under &lt;b&gt;" in Path("out.html").read_text()


@pytest.mark.parametrize("words", [["teams.yaml"], ["--policy", "teams.yaml"]], ids=["as a file", "as a policy"])
def test_an_invalid_team_is_an_error(printed, words):
    with pytest.raises(InputError, match=r"teams.yaml: Team a: spec.weight: 0 is not between"):
        printed("t.swf", *words, t_swf=swf((0, 1, 1, 1)), teams_yaml=[team("a", weight=0)])


def test_a_policys_team_replaces_the_files_and_the_stand_in_obeys_none(results):
    files = {
        "t_swf": swf(*[(0, HOUR, 1, 1)] * 4),
        "teams_yaml": [team("default", limits=cpus(1))],
        "wider_yaml": [team("default", limits=cpus(2))],
        "plain_yaml": [custom("PlacementPolicy", "x")],
    }
    runs = results("t.swf", "teams.yaml", "--policy", "wider.yaml", "--policy", "plain.yaml", **files)
    assert [column(each, "longestWaitSeconds")["user1"] for each in runs] == [HOUR, 3 * HOUR, 0]


@pytest.mark.parametrize("pods", ["pods.yaml", "pods.csv"])
def test_a_pod_with_no_run_time_ends_by_its_teams_duration(results, pods):
    files = {
        "all_yaml": [node("a", gpus=8), team("default", duration={"default": "2h"})],
        "pods_yaml": [pod("p", gpus=8), pod("q", gpus=8)],
        "pods_csv": "name,cpu_milli,memory_mib,num_gpu\np,1,1,8\nq,1,1,8\n",
    }
    ours, stock = results("all.yaml", pods, **files)
    assert (ours["started"], ours["longestWaitSeconds"], stock["started"]) == (2, 2 * HOUR, 1)
    assert column(ours, "resourceHours") == {"default": 32}


@pytest.mark.parametrize("jobs", ["t.swf", "pods.yaml"], ids=["a gang", "a single pod"])
@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"limits": cpus(2)}, "asks for more than the limit of 2 cpu of team a"),
        ({"duration": {"max": "1h"}}, "states a longer duration than the limit of 1h of team a"),
    ],
)
def test_never_started_names_what_the_team_forbids(printed, jobs, spec, cause):
    files = {
        "t_swf": swf((0, 2 * HOUR, 3, 1)),
        "pods_yaml": [node("a"), pod("p", cpu=3, berth={"duration": "2h"})],
        "teams_yaml": [team("a", namespaces=["user1", "default"], **spec)],
    }
    faults = [line for line in printed(jobs, "teams.yaml", **files).splitlines() if line.startswith("Never started")]
    assert [cause in line for line in faults] == [True]


def test_a_light_user_passes_an_older_flood(results):
    trace = swf(*[(0, HOUR, 4, 1)] * 6, (600, 2 * HOUR, 4, 2))
    ours, stock = results("t.swf", "teams.yaml", t_swf=trace, teams_yaml=[team("default")])
    assert [column(each, "longestWaitSeconds")["user2"] for each in (ours, stock)] == [HOUR - 600, 6 * HOUR - 600]
