import os
import subprocess
import sys
from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

from extender.model.schedule import Schedule, parse_schedule
from extender.model.times import parse_time


@pytest.mark.parametrize(
    ("expression", "zone", "since", "expected"),
    [
        pytest.param(
            "0 14 * * TUE",
            "Europe/Berlin",
            "2027-03-22T00:00Z",
            ["03-23T14:00:00+01:00", "03-30T14:00:00+02:00"],
            id="the local hour stays",
        ),
        pytest.param(
            "30 2 * * *",
            "Europe/Berlin",
            "2027-03-27T12:00Z",
            ["03-28T03:00:00+02:00", "03-29T02:30:00+02:00"],
            id="a skipped time follows the gap",
        ),
        pytest.param(
            "*/20 2 * * *",
            "Europe/Berlin",
            "2027-03-27T12:00Z",
            ["03-28T03:00:00+02:00", "03-29T02:00:00+02:00"],
            id="several skipped times are one run",
        ),
        pytest.param(
            "30 2 * * *",
            "Europe/Berlin",
            "2027-10-30T12:00Z",
            ["10-31T02:30:00+02:00", "11-01T02:30:00+01:00"],
            id="a repeated time comes once",
        ),
        pytest.param(
            "30 * * * *",
            "Europe/Berlin",
            "2027-10-31T00:00Z",
            ["10-31T02:30:00+02:00", "10-31T03:30:00+01:00"],
            id="also in an hourly schedule",
        ),
        pytest.param(
            "30 2 * * *",
            "Europe/Berlin",
            "2027-10-31T01:10Z",
            ["11-01T02:30:00+01:00"],
            id="also when asked within the second hour",
        ),
        pytest.param(
            "10 2 * * *",
            "Australia/Lord_Howe",
            "2027-10-02T00:00Z",
            ["10-03T02:30:00+11:00"],
            id="a change of half an hour",
        ),
        pytest.param(
            "30 23 * * SAT",
            "America/Nuuk",
            "2027-03-28T00:59Z",
            ["03-28T00:00:00-01:00"],
            id="a gap that ends on the next day",
        ),
        pytest.param("@monthly", "UTC", "2027-01-01T00:00Z", ["02-01T00:00:00+00:00"], id="a macro"),
    ],
)
def test_runs(expression, zone, since, expected):
    schedule = Schedule(parse_schedule(expression), zone)
    runs = list(islice(schedule.runs_after(parse_time(since)), len(expected)))
    assert [run.local[5:] for run in runs] == expected
    assert all(schedule.has(run) and parse_time(run.local) == run.time for run in runs)


@given(
    st.tuples(
        st.sampled_from(["0", "*/7", "5,55"]),
        st.sampled_from(["*", "0", "9-17/4"]),
        st.sampled_from(["*", "1,15", "L", "*/2"]),
        st.sampled_from(["*", "FEB", "3-5"]),
        st.sampled_from(["*", "MON-FRI", "7"]),
    ).map(" ".join),
    st.integers(0, 4 * 10**9),
)
def test_without_clock_changes_the_runs_are_those_of_the_librarys_own_iterator(expression, time):
    expected = [int(each.timestamp()) for each in islice(CronSim(expression, datetime.fromtimestamp(time, UTC)), 5)]
    assert [run.time for run in islice(Schedule(expression).runs_after(time), 5)] == expected


def test_zones_need_no_files_of_the_system():
    code = (
        "import zoneinfo; from extender.model.schedule import *; assert not zoneinfo.TZPATH;"
        "print(next(Schedule('0 14 * * *', parse_zone('Asia/Kolkata')).runs_after(0)).local)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONTZPATH": ""}, text=True)
    assert printed == "1970-01-01T14:00:00+05:30\n"
