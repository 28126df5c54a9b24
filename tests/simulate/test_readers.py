import pytest

from e2e.harness import data_folder
from extender.model.errors import InputError
from extender.model.node import Node
from extender.model.policy import DEFAULT_RULES
from extender.simulate.readers import read_trace
from extender.simulate.replay import replay

NODES = "sn,cpu_milli,memory_mib,gpu,model\na,64000,262144,8,V100\n"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_spec,creation_time,deletion_time\np,12000,16384,1,V100|T4,5,25\n"
JOB = "1 0 -1 10 2 -1 -1 -1 20 -1 1 7 1 -1 -1 -1 -1 -1\n"


def read(tmp_path, **files):
    for name, text in files.items():
        (tmp_path / name.replace("_", ".")).write_bytes(text.encode())
    return read_trace([tmp_path / name.replace("_", ".") for name in files], now=0)


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param("\ufeff" + PODS.replace("\n", "\r\n"), id="Windows"),
        pytest.param(PODS.replace("12000", "1.2E+04"), id="an exponent"),
        pytest.param(PODS.replace(",", ";"), id="semicolons"),
        pytest.param("Pods in May\n\n" + PODS + ",,,,,,\n", id="a title and an empty row"),
        pytest.param(PODS.replace("name", "Name ").replace("12000", '" 12000.0"'), id="case, quotes and a decimal"),
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, saved):
    assert read(tmp_path, n_csv=NODES, p_csv=saved) == read(tmp_path, n_csv=NODES, p_csv=PODS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p_csv", PODS.replace("12000", "12.000"), "p.csv: line 2: cpu_milli is '12.000'"),
        ("p_csv", PODS + "q,1\n", "p.csv: line 3: it has 2 fields"),
        ("n_csv", NODES + "Total,64000,262144,8,\n", "n.csv: line 3: 'Total' looks like a row of totals"),
        ("n_yaml", "{apiVersion: v1, kind: node, metadata: {name: a}}", "'node' is not a valid kind"),
        ("n_yaml", "{apiVersion: v1, kind: NODE, metadata: {name: a}}", "did you mean Node"),
        ("p_csv", "a,b\n1,2\n", "no line has the column cpu_milli"),
        ("t_swf", "; header\n" + JOB + JOB, "t.swf: line 3: job 1 comes twice"),
        ("t_swf", JOB.replace(" 10 ", " ten "), "t.swf: line 1: field 4, the run time, is 'ten'"),
        ("n_yaml", "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: x}}}", "n.yaml: Node a"),
    ],
)
def test_a_bad_row_is_reported_with_its_file_and_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **{name: text})


def test_an_swf_job_falls_back_on_the_processors_allocated(tmp_path):
    (job,) = read(tmp_path, t_swf=JOB).submissions
    assert (job.count, job.run_time, job.pod.annotations.duration) == (2, 10, 20)


@pytest.mark.parametrize(
    ("pattern", "nodes", "jobs"),
    [("kth/*", 100, 28481), ("dumps/eks*", 2, 6), ("dumps/minikube*", 1, 12), ("dumps/aks*", 1, 0)],
)
def test_the_outside_files_are_read(pattern, nodes, jobs):
    trace = read_trace(sorted(data_folder().glob(pattern)), now=0)
    assert (sum(isinstance(each, Node) for each in trace.objects), len(trace.submissions)) == (nodes, jobs)


@pytest.mark.parametrize(("pattern", "started"), [("dumps/eks*", 0), ("dumps/minikube*", 11)])
def test_the_outside_dumps_replay_and_say_why_pods_never_start(pattern, started):
    outcome = replay(read_trace(sorted(data_folder().glob(pattern)), now=0), "", DEFAULT_RULES)
    assert (outcome.summary.started, bool(outcome.faults)) == (started, True)


def test_every_openb_list_is_read():
    machines, *lists = sorted((data_folder() / "openb").iterdir())
    for path in lists:
        trace = read_trace([machines, path], now=0)
        assert (len(trace.objects), len(trace.submissions)) == (1213, len(path.read_text().splitlines()) - 1)
