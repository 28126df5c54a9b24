"""Names and messages stay text, whatever they hold."""

import csv
import io
import json
import shlex

import pytest
import yaml
from icalendar import Calendar
from msgspec.structs import replace
from typer.testing import CliRunner

from extender.cli.explain.text import print_report
from extender.cli.main import app
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.cli.queue import queue_table
from extender.cli.timeline.ics import calendar_of
from extender.cli.timeline.text import print_chart
from extender.cli.usage.tables import usage_csv, usage_table
from extender.model.errors import InputError
from extender.model.selectors import selector_of
from extender.questions.explaining import ExplainRequest, answer_explain
from extender.questions.request import BookingRequest
from extender.report import front_page
from extender.report.pages import Defaults
from extender.report.usage import UsageRow
from extender.sandbox import objects
from extender.server.page.finder import read_search
from tests.builders import booking, cluster, node, waiting

MARKUP = "[bold]:smile:[/x]<b>"
ODD = f"=1;+2,\"'`$(x){MARKUP}\x1b]0;t\x07\x9b\u202e\u2028\r\nFORGED"


def assert_stays_text(text):
    lines = text.split("\n")
    assert all(map(str.isprintable, lines))
    assert not any(line.lstrip().upper().startswith("FORGED") for line in lines)
    assert MARKUP in text


def odd_booking():
    made = booking(on=["a"], start=100, duration=50)
    return replace(made, owners=selector_of({ODD: "v"}), status=replace(made.status, message=ODD))


def odd_cluster():
    odd_pod = waiting(ODD, gpus=8, more={ODD: 1}, message=ODD, berth={"policy": ODD})
    return cluster(node("a", gpus=8), odd_booking(), odd_pod)


def test_in_the_queue():
    queue = front_page.queue(Defaults(visible=None), odd_cluster(), 10)
    assert_stays_text(queue_table(queue, with_namespaces=True))


def test_in_the_timeline(capsys):
    print_chart(front_page.chart(Defaults(visible=None), odd_cluster(), 10), 3600)
    assert_stays_text(capsys.readouterr().out)


def test_in_an_explanation(capsys):
    state = cluster(node("a"), waiting("p", more={ODD: 1}, message=ODD))
    print_report(answer_explain(state, ExplainRequest(namespace="default", target="p"), 10), verbose=True)
    assert_stays_text(capsys.readouterr().out)


@pytest.mark.parametrize(("output", "load"), [(Format.JSON, json.loads), (Format.YAML, yaml.safe_load)])
def test_in_data(capsys, output, load):
    print_data({"name": f"{ODD}é\x7f\U000e0041"}, output)
    text = capsys.readouterr().out
    assert_stays_text(text)
    assert load(text) == {"name": f"{ODD}é\x7f\U000e0041"}


def assert_no_formula(text):
    """Whichever separator the spreadsheet expects."""
    assert_stays_text(text)
    for delimiter in ",;":
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
        assert len(rows) == 2
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in rows[1])


def test_in_usage():
    rows = [UsageRow(team=ODD, namespace="@a", resource=" -1", used_hours=1, booked_hours=0, idle_hours=0, unit="GPU")]
    assert_stays_text(usage_table(rows, by_namespace=True))
    assert_no_formula(usage_csv(rows, by_namespace=True))


def test_in_a_simulation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("extender.cli.terminal.out._width", 400)
    (tmp_path / "nodes.json").write_text(json.dumps(objects.node("a")))
    with (tmp_path / "jobs.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["JobID", "User", "Account", "Submit", "Start", "Elapsed", "Timelimit", "AllocTRES"],
                [ODD, ODD, ODD, 1800000000, 1800000000, "1:00", "2:00", "cpu=1"],
                [f"1.{ODD}", "", "", "", "", "", "", ""],
            ]
        )
    words = ["simulate", "nodes.json", "jobs.csv", "--no-stock", "--schedule", "out.csv", "--html", "out.html"]
    assert_stays_text(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert_no_formula((tmp_path / "out.csv").read_text())
    html = (tmp_path / "out.html").read_text()
    assert "[/x]&lt;b&gt;" in html
    assert MARKUP not in html


def test_in_a_calendar():
    written = calendar_of([replace(odd_booking(), name=ODD)], [], None, 0).decode()
    assert_stays_text(written.replace("\r\n ", "").replace("\r\n", "\n"))
    (event,) = Calendar.from_ical(written).walk("VEVENT")
    assert_stays_text(event["summary"])
    assert_stays_text(event["description"].split("\n")[0])


def test_a_copied_command_has_each_value_as_one_word_on_one_line():
    typed = {"owners": "a in (b,\r\nc),!d", "selector": None, "tolerate": None, "context": "it's $(x); `y`"}
    command = BookingRequest(name="n", gpus=1, gpu_resource="a/b", namespace=None, **typed).command_for({"slots": [{}]})
    assert command.isprintable()
    assert shlex.split(command)[5:] == [
        *("--owners", "a in (b,  c),!d"),
        *("--gpu-resource", "a/b"),
        *("--context", typed["context"]),
    ]


@pytest.mark.parametrize("field", ["nodes", "tolerate", "resource", "name", "namespace"])
def test_a_link_to_the_page_puts_no_control_code_into_a_command(field):
    """Pasted into a terminal, Ctrl-C would end the quoted word, and the rest would run."""
    with pytest.raises(InputError):
        read_search({"gpus": "1", "hours": "1", field: "a!=\x03id"}).offers(cluster(node("a", gpus=1)), 0)
