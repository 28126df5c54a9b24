from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from extender.cli.reserve.recurrence import cron_line, local_zone
from extender.cli.spoken import parse_length
from extender.cli.typed import parse_start, read_length
from extender.model.errors import InputError
from extender.model.times import format_duration, format_time, parse_time

BERLIN = ZoneInfo("Europe/Berlin")
SATURDAY = parse_time("2027-03-27T13:00:00+01:00")
"""The clocks go forward that night."""


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("04:00:00", "4h"),
        ("100:00:30", "4d4h30s"),
        ("1-12:00:00", "1d12h"),
        ("1-12:30", "1d12h30m"),
        ("2-0", "2d"),
        ("90", "1m30s"),
        ("2 hours 30min", "2h30m"),
        ("1week", "7d"),
    ],
)
def test_durations(text, meant):
    assert format_duration(parse_length(text)) == meant


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4:00", "Slurm reads it as 4m, and a clock as 4h"),
        ("00:00:00", "'00:00:00' must be longer than zero"),
        ("1:75:00", "more than 59"),
        ("9999-0", "'9999-0' is longer than the limit"),
        ("2 months", "not a duration"),
    ],
)
def test_unclear_durations_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_length(text)


def test_a_bare_number_is_said_to_be_seconds(capsys):
    assert read_length("--for", "90", None) == 90
    assert "write 90m" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("14:00", "03-27T13:00"),
        ("noon", "03-28T10:00"),
        ("midnight", "03-27T23:00"),
        ("tomorrow 14:00", "03-28T12:00"),
        ("2 PM tomorrow", "03-28T12:00"),
        ("12am", "03-27T23:00"),
        ("tomorrow 14:00 UTC", "03-28T14:00"),
        ("now+2hours", "03-27T14:00"),
        ("now+1day", "03-28T12:00"),
        ("saturday 14:00", "03-27T13:00"),
        ("Sat at 9:00", "04-03T07:00"),
        ("tues", "03-29T22:00"),
        ("2027-04-15T14:00", "04-15T12:00"),
        ("2027-04-15 noon", "04-15T10:00"),
        ("2027-04-15 14:00 +00:00", "04-15T14:00"),
        ("2027-04-15 16:00:00 +02:00", "04-15T14:00"),  # as the page shows it
        ("2027-04-15 14:00:00 UTC", "04-15T14:00"),
        ("2027-04-15 16:00:00 +0200", "04-15T14:00"),  # as berth timeline does
    ],
)
def test_starts(text, meant):
    assert format_time(parse_start(text, SATURDAY, BERLIN)) == f"2027-{meant}:00Z"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tomorrow 2:30", "is skipped"),
        ("2027-10-31 2:30am", "comes twice"),
        ("friday midnight", "ambiguous"),
        ("next friday", "ambiguous"),
        ("01/02/27", "ambiguous"),
        ("now+4:00", "ambiguous"),
        ("25:00", "not a time of day"),
        ("2027-02-30 noon", "not a time"),
        ("9999-12-31 noon", "years"),
    ],
)
def test_unclear_starts_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_start(text, SATURDAY, BERLIN)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("weekly", "30 14 * * TUE"),
        ("daily", "30 14 * * *"),
        ("weekdays", "30 14 * * MON-FRI"),
        ("Thursdays, mon", "30 14 * * MON,THU"),
        ("monthly", "30 14 12 * *"),
        ("0 9 * * 1", "0 9 * * 1"),
    ],
)
def test_repeats(text, line):
    assert cron_line(text, datetime(2027, 1, 12, 14, 30)) == line


def test_a_series_needs_a_zone_with_a_name(monkeypatch):
    monkeypatch.setenv("TZ", ":Europe/Berlin")
    assert local_zone() == "Europe/Berlin"
    monkeypatch.setenv("TZ", "XYZ-3")
    with pytest.raises(InputError, match="--time-zone"):
        local_zone()
