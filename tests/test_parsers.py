import random
import resource
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extender.model.balance import Balance, Strictness, parse_balance
from extender.model.constraints import parse_constraints
from extender.model.resources import format_resources, parse_resources, resources
from extender.model.times import format_duration, parse_duration
from extender.simulate.swf import read_swf
from extender.simulate.trace import Trace
from tests.documents import DOCUMENTS, ODD_VALUES, places, try_changed
from tests.parsers import PARSERS, WORDS, try_text

texts = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=8).map("".join)
keys = st.from_regex(r"[a-z]{1,5}(\.[a-z]{2})?/[a-z0-9]{1,8}", fullmatch=True)
spaces = st.sampled_from([" ", "  ", "\t"])


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=100)
@given(texts)
def test_any_text_is_read_or_refused_with_a_short_printable_message(name, text):
    try_text(name, text)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_with_an_odd_value_in_any_field_is_read_or_refused(name):
    read, document = DOCUMENTS[name]
    assert read(document)
    draw = random.Random(0)
    for path in places(document):
        for value in (2**63, *draw.sample(ODD_VALUES, 2)):
            try_changed(name, path, value)


@given(st.dictionaries(st.sampled_from(["cpu", "memory", "a/b"]), st.integers(1, 2**59)))
def test_quantities_survive_being_written(amounts):
    assert parse_resources(format_resources(resources(amounts))) == resources(amounts)


@given(st.integers(1, 3650 * 86400))
def test_durations_survive_being_written(seconds):
    assert parse_duration(format_duration(seconds).upper()) == seconds


@given(keys, st.sampled_from(["=", "!=", "<", ">=", "set_contains", "version"]), st.integers(0, 99), spaces)
def test_constraints_survive_being_written(key, operator, value, space):
    (constraint,) = parse_constraints([space.join(["", key, operator.upper(), str(value), ""])])
    assert str(constraint) == f"{key} {operator} {value}"


@given(keys, st.sampled_from(Strictness), st.integers(1, 99), spaces)
def test_balance_survives_being_written(key, mode, expected, space):
    assert parse_balance(space.join([key, "mode", "=", mode.lower(), f"EXPECTED={expected}"])) == (
        Balance(key, mode, expected),
    )


@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(0, 10**6), st.integers(1, 64)), min_size=1), spaces)
def test_swf_jobs_survive_being_written(jobs, space):
    lines = [
        space.join(map(str, [n, at, -1, run, -1, -1, -1, size, *[-1] * 10])) for n, (at, run, size) in enumerate(jobs)
    ]
    read_swf("\r\n".join(lines), trace := Trace())
    assert [(each.time, each.run_time, each.count) for each in trace.submissions] == jobs


NODE = "{apiVersion: v1, kind: Node, metadata: {name: a}}\n---\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        pytest.param("deep.json", "[" * 500_000, "recursion", id="nested JSON"),
        pytest.param("deep.yaml", "[" * 500_000, "nest", id="nested YAML"),
        pytest.param(
            "bomb.yaml", BOMB + "apiVersion: v1\nkind: Node\nmetadata: {name: a}", "aliases", id="YAML aliases"
        ),
        pytest.param(
            "wide.swf", "; MaxProcs: 999999999\n1 0 0 1 1 0 0 1 1" + " 0" * 9, "limit of 100000", id="processors"
        ),
        pytest.param("gang.swf", "1 0 0 1 1 0 0 99999999 1" + " 0" * 9, "limit of 5000", id="gang size"),
        pytest.param(
            "many.yaml",
            NODE
            + "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: 999999999, template: {}}}",
            "limit of 50000",
            id="replicas",
        ),
        pytest.param("huge.yaml", None, "limit of 2 GiB", id="file size"),
    ],
)
def test_a_file_past_a_limit_is_refused_within_caps_on_memory_and_time(tmp_path, name, text, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    with (tmp_path / name).open("w") as file:
        file.write(text) if text else file.truncate(3 << 30)
    done = subprocess.run(
        [sys.executable, "-m", "extender", "simulate", tmp_path / name], capture_output=True, text=True, preexec_fn=cap
    )
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (1, 1, True), done.stderr[-300:]
