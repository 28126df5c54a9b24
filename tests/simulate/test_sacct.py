import csv
import io
import json

import pytest

from extender.model.errors import InputError
from extender.model.resources import parse_resources
from extender.sandbox.objects import node
from extender.simulate.readers import read_trace
from extender.simulate.sacct.nodes import names_type
from extender.simulate.sacct.values import read_length

HOUR = 3600
JOB = {
    "JobID": "7",
    "User": "ann",
    "Account": "vision",
    "Partition": "gpu",
    "Submit": "2027-03-01T10:00:00",
    "Start": "2027-03-01T10:30:00",
    "End": "2027-03-01T12:30:00",
    "Timelimit": "1-00:00:00",
    "State": "COMPLETED",
    "AllocTRES": "billing=4,cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=62.50G,node=1",
}


def gpu_node(name, pool="gpu", product="NVIDIA-A100-SXM4-80GB", **labels):
    made = node(name, gpus=8, cpu=64, memory="512Gi")
    made["metadata"].setdefault("labels", {}).update({"pool": pool, "nvidia.com/gpu.product": product, **labels})
    return made


NODES = (gpu_node("a"),)


def sacct(*jobs, without=()):
    """Each job is how it differs from JOB."""
    rows = [JOB | each for each in jobs]
    columns = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in without]
    return "".join(
        "|".join(row) + "\n" for row in [columns, *([row.get(name, "") for name in columns] for row in rows)]
    )


@pytest.fixture
def read(tmp_path):
    def run(*texts, nodes=NODES, suffix=".txt", **options):
        paths = [tmp_path / f"{i}{suffix}" for i in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        (tmp_path / "nodes.yaml").write_text("\n---\n".join(map(json.dumps, nodes)))
        return read_trace([*paths, tmp_path / "nodes.yaml"], 0, **options)

    return run


def requests(**amounts):
    return parse_resources({name.replace("gpus", "nvidia.com/gpu"): n for name, n in {**amounts, "pods": 1}.items()})


def test_a_job_becomes_a_pod_that_states_its_limit(read):
    trace = read(sacct({}))
    (job,) = trace.submissions
    assert (job.id, job.namespace, job.run_time, job.recorded_start - job.time) == ("7", "ann", 2 * HOUR, HOUR / 2)
    assert (job.pod.requests, job.pod.annotations.duration) == (requests(cpu=4, memory="64000Mi", gpus=2), 24 * HOUR)
    assert {name: team.spec.namespaces for name, team in trace.teams.items()} == {"vision": ("ann",)}


CLEAN = sacct({"JobName": "x"}, {"JobID": "8_1", "JobName": "y"})


def saved(delimiter, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(line.split("|") for line in CLEAN.splitlines())
    return text.getvalue()


@pytest.mark.parametrize("suffix", [".csv", ""])
@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN.replace("\n", "|\n"), id="-p"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="Windows"),
        pytest.param(CLEAN.upper(), id="upper case"),
        pytest.param(CLEAN.lower(), id="lower case"),
        pytest.param("\n".join("|".join(line.split("|")[::-1]) for line in CLEAN.splitlines()), id="reversed"),
        pytest.param(saved(","), id="a spreadsheet's commas"),
        pytest.param(saved(";", quoting=csv.QUOTE_ALL), id="semicolons and quotes"),
        pytest.param(saved("\t"), id="tabs"),
        pytest.param(CLEAN.replace("|", ","), id="commas with no quotes"),
        pytest.param(CLEAN.replace("|", ";|;"), id="a long separator"),
        pytest.param(CLEAN.replace("|", " | "), id="padded"),
        pytest.param(CLEAN.replace("|x", '|"a|b'), id="a name with a quote and the separator"),
        pytest.param("$ sacct -P -o JobID,Submit,Start\n\n" + CLEAN + "\n|||\n", id="the command and empty rows"),
        pytest.param(CLEAN.replace("01T", "01 ").replace("2027-03-", "2027/3/"), id="other dates"),
    ],
)
def test_an_export_as_people_save_it_reads_like_a_clean_one(read, text, suffix):
    assert read(text, suffix=suffix) == read(CLEAN)


@pytest.mark.parametrize("column", ["JobID", "Submit", "Start", "End", "Timelimit", "AllocTRES"])
def test_a_missing_column_is_named_with_the_command(read, column):
    with pytest.raises(InputError, match=rf"0.txt: the header has no column {column}; .*: sacct .* -P .*{column}"):
        read(sacct({}, without=[column]))


def test_a_column_that_the_replay_can_do_without_is_noted(read):
    trace = read(sacct({}, without=["Account", "Partition"]))
    assert list(trace.teams) == ["ann"]
    assert "with no column Account, each user counts as a team" in trace.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sacct({}, {"Start": "01/03/2027 10:30"}), "line 3: Start: '01/03/2027 10:30' is not a time like"),
        (sacct({"Timelimit": "0.5"}), "line 2: Timelimit: '0.5' is not a duration"),
        (sacct({"AllocTRES": "cpu=4,mem=lots"}), "line 2: AllocTRES: 'lots' is not an amount of memory"),
        (sacct({"End": "2027-03-01T10:20:00"}), "ends before it starts"),
        (sacct({"NCPUS": "4"}, without=["AllocTRES"]), "no column AllocTRES, which gives the GPUs"),
        (sacct({"JobName": "a|b", "Comment": "c"}), "line 2: it has 13 fields, and the header has 12"),
        (sacct({}) + "8|ann\n", "line 3: it has 2 fields"),
        (sacct({}).replace("|", "   "), "aligned with spaces.*-P"),
        (sacct({}).partition("\n")[2], "no header; export it without -n"),
        ("\n", "0.txt: the file is empty"),
        ("JobID|MaxRSS\n7|1G\n", "no column Submit and no Start"),
        (sacct({"Start": "None"}), "holds no job that ran"),
        (sacct({"Partition": "debug"}), "no node has the label 'pool' with any of the partitions 'debug'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_manifest_with_no_suffix_is_not_taken_for_an_export(read):
    other = gpu_node("b", state="new", user="ann", partition="gpu")
    assert [each.name for each in read(json.dumps(other), suffix="").nodes] == ["b", "a"]


def test_steps_and_jobs_that_never_ran_are_listed_as_left_out(read):
    trace = read(
        sacct(
            {"JobID": "8_10"},
            {"JobID": "8_10.batch", "User": "", "Timelimit": ""},
            {"JobID": "8_2", "AllocTRES": "cpu=1,license/matlab=1"},
            {"JobID": "8_[11-20%2]", "State": "PENDING", "Start": "Unknown", "End": "Unknown", "AllocTRES": ""},
            {"JobID": "9", "State": "CANCELLED by 1000", "Start": "None", "AllocTRES": ""},
            {"JobID": "10", "State": "CANCELLED by 1000", "Start": JOB["End"]},
            {"JobID": "11", "State": "FAILED", "Start": JOB["End"]},
            {"JobID": "12", "State": "NODE_FAIL", "AllocTRES": ""},
        )
    )
    assert [each.id for each in trace.submissions] == ["8_2", "8_10", "11"]
    assert trace.left_out == {
        "steps, which run inside their jobs": ["8_10.batch"],
        "jobs that never ran": ["8_[11-20%2]", "9", "10"],
        "jobs for which sacct gives no CPU and no GPU": ["12"],
        "the license/matlab of jobs that are replayed without it": ["8_2"],
    }


def test_exports_that_overlap_give_each_run_once(read):
    march = sacct({"State": "RUNNING", "End": "Unknown"})
    april = sacct({"State": "REQUEUED"}, {"Submit": JOB["End"], "Start": JOB["End"], "End": "2027-03-01T13:30:00"})
    for trace in (read(march, april), read(april + march)):
        assert [(each.id, each.run_time) for each in trace.submissions] == [("7", 2 * HOUR), ("7#2", HOUR)]


def test_a_running_job_runs_until_the_exports_last_time(read):
    trace = read(sacct({}, {"JobID": "8", "Start": JOB["Submit"], "End": "Unknown", "State": "RUNNING"}))
    assert trace.submissions[1].run_time == 2.5 * HOUR
    assert any("still running" in note for note in trace.notes)


def test_a_job_arrives_when_it_became_eligible_and_runs_for_elapsed(read):
    (job,) = read(sacct({"Eligible": "2027-03-01T10:20:00", "Elapsed": "01:00:00"})).submissions
    assert (job.recorded_start - job.time, job.run_time) == (600, HOUR)


@pytest.mark.parametrize(
    ("limit", "stated"),
    [("UNLIMITED", None), ("Partition_Limit", None), ("24855-03:14:00", None), ("01:59:00", 2 * HOUR)],
)
def test_a_job_states_no_less_than_it_ran_or_nothing(read, limit, stated):
    assert read(sacct({"Timelimit": limit})).submissions[0].pod.annotations.duration == stated


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 5400), ("30:15", 1815), ("4:00:00", 14400), ("2-0", 172800), ("1-12:30", 131400)]
)
def test_durations_are_slurms(text, seconds):
    assert read_length(text) == seconds


def test_a_job_of_several_nodes_is_a_gang_that_shares_out_its_resources(read):
    (job,) = read(sacct({"AllocTRES": "cpu=5,gres/gpu=5,mem=3G,node=2"})).submissions
    assert [pod.requests for pod in job.pods()] == [requests(cpu=2.5, memory="1536Mi", gpus=n) for n in (3, 2)]
    assert job.pod.gang.size == 2


def test_an_old_export_with_no_tres_gives_its_resources_by_node(read):
    old = {"NNodes": "2", "NCPUS": "8", "ReqMem": "2Gc", "ReqGRES": "gpu:a100:2"}
    (job,) = read(sacct(old, without=["AllocTRES"])).submissions
    assert (job.count, job.pod.requests) == (2, requests(cpu=4, memory="8Gi", gpus=2))


def test_each_user_of_each_account_gets_a_valid_namespace_of_its_own(read):
    pairs = [("ann", "vision"), ("ann", "vision"), ("ann", "ml_lab"), ("b.o", "default"), ("b_o", "default")]
    trace = read(
        sacct(*({"JobID": str(n), "User": user, "Account": account} for n, (user, account) in enumerate(pairs)))
    )
    assert trace.accounts == {"vision": ["ann"], "ml_lab": ["ann-ml-lab"], "default-account": ["b-o", "b-o-2"]}


@pytest.mark.parametrize(
    ("product", "gpu_type", "is_named"),
    [
        ("NVIDIA-A100-SXM4-80GB", "a100", True),
        ("NVIDIA-A100-SXM4-80GB", "a100_80g", True),
        ("NVIDIA-A100-SXM4-40GB", "a100_80gb", False),
        ("NVIDIA-A100-SXM4-80GB", "a10", False),
        ("NVIDIA-GeForce-RTX-2080-Ti", "rtx2080ti", True),
        ("NVIDIA-L40S", "l4", False),
        ("Tesla-V100-SXM2-32GB", "v100-32", True),
    ],
)
def test_a_gpu_type_is_looked_for_by_whole_words(product, gpu_type, is_named):
    assert names_type(product, gpu_type) == is_named


def test_gpus_are_counted_where_an_old_database_has_a_number_for_their_name(read):
    (job,) = read(sacct({"NCPUS": "1", "AllocGRES": "7696487:2"}, without=["AllocTRES"])).submissions
    assert job.pod.requests == requests(cpu=1, gpus=2)


def test_clocks_that_disagreed_spoil_only_their_own_job(read):
    trace = read(sacct({"Start": "2027-03-01T09:59:50"}, {"JobID": "8", "Elapsed": "49710-06:28:06"}))
    (job,) = trace.submissions
    assert trace.origin == job.time == job.recorded_start
    assert trace.left_out == {"jobs that ran for longer than the limit of 3650d": ["8"]}
