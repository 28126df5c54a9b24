import pytest

from extender.model.errors import InputError
from extender.model.times import format_duration, format_time, parse_duration, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("45m", 2700), ("1h30m", 5400), ("2d", 172800), ("15", 15), (" 1H 30 M\n", 5400), ("1.5h", 5400)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize(
    ("text", "cause"),
    [("0", "longer than zero"), ("-1h", "negative"), ("1h30", "not a duration"), ("5ms", "not a"), ("4000d", "limit")],
)
def test_bad_durations(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_duration(text)


def test_a_time_needs_its_zone():
    assert format_time(parse_time("2027-01-15T21:00:00+01:00")) == "2027-01-15T20:00:00Z"
    with pytest.raises(InputError, match="no time zone"):
        parse_time("2027-01-15T20:00:00")
