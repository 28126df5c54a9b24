import pytest

from extender.cli.usage.period import parse_period
from extender.cli.usage.tables import usage_csv, usage_table
from extender.model.errors import InputError
from extender.model.times import format_time, parse_time
from extender.model.usage import Amounts, DailyTotal
from extender.report.usage import usage_rows

NOW = parse_time("2027-03-10T12:00:00Z")


@pytest.mark.parametrize(
    ("since", "until", "start", "end", "note"),
    [
        pytest.param(None, None, "2027-03-01T00", "2027-03-10T12", "", id="this month"),
        pytest.param("2027-01-01", "2027-02-01", "2027-01-01T00", "2027-02-01T00", "", id="dates are in UTC"),
        pytest.param(None, "2027-02-01", "2027-01-01T00", "2027-02-01T00", "", id="the month before the end"),
        pytest.param("2d", "2030-01-01", "2027-03-08T00", "2027-03-10T12", "whole days", id="a span back"),
        pytest.param("2027-01-01", "2027-01-02T00:00:01Z", "2027-01-01T00", "2027-01-03T00", "whole days", id="a time"),
        pytest.param("2020-01-01", None, "2026-02-03T00", "2027-03-10T12", "400 days", id="too long ago"),
    ],
)
def test_the_period_is_of_whole_days(since, until, start, end, note):
    period = parse_period(since, until, NOW)
    assert [format_time(time)[:13] for time in period[:2]] == [start, end]
    assert [note in each for each in period.notes] == [True] * bool(note)


@pytest.mark.parametrize(
    ("since", "until", "cause"),
    [
        ("last week", None, "--since: 'last week' is not a date"),
        (None, "2027-02-30", "--until: '2027-02-30' is not a date"),
        ("2028-01-01", None, "in the future"),
        ("2027-01-01", "2027-01-01", "give the next date"),
        (None, "2020-01-01", "kept for 400 days"),
    ],
)
def test_a_bad_period_names_its_cause(since, until, cause):
    with pytest.raises(InputError, match=cause):
        parse_period(since, until, NOW)


def test_csv_has_readable_units_and_no_formula():
    totals = [
        DailyTotal(day=0, namespace=namespace, team="=t", resource=resource, seconds=Amounts(3600 * size), until=0)
        for resource, size in (("cpu", 500), ("memory", 2**30), ("nvidia.com/gpu", 2))
        for namespace in "xy"
    ]
    assert usage_csv(usage_rows(totals, 0, 1, by_namespace=False), by_namespace=False).splitlines() == [
        "team,resource,usedHours,bookedHours,idleHours,unit",
        "'=t,nvidia.com/gpu,4.0000000,0.0000000,0.0000000,GPU",
        "'=t,cpu,1.0000000,0.0000000,0.0000000,core",
        "'=t,memory,2.0000000,0.0000000,0.0000000,GiB",
    ]


def test_the_table_keeps_each_row_on_one_line():
    seconds = Amounts(3600 * 1234, 1800, 1)
    total = DailyTotal(day=0, namespace="n" * 63, team="t", resource="nvidia.com/gpu", seconds=seconds, until=0)
    _, row = usage_table(usage_rows([total], 0, 1, by_namespace=True), by_namespace=True).splitlines()
    assert row.split() == ["t", "n" * 63, "nvidia.com/gpu", "1,234", "0.50", "<0.01", "GPU-hours"]
