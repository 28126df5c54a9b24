from dataclasses import fields

import pytest

from extender.cli.reserve.flags import Flags
from extender.cli.typed import parse_moment, parse_start
from extender.kube.manifests.selectors import parse_selector
from extender.model.errors import InputError
from extender.model.times import format_time


@pytest.mark.parametrize(
    "text",
    ["2027-01-15T19:00:00Z", "2027-01-15 20:00 Europe/Berlin", "2027-01-15 19:00 utc", " 2027-01-15 20:00 +01:00"],
)
def test_times(text):
    assert format_time(parse_moment(text, now=0)) == "2027-01-15T19:00:00Z"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2027-10-31 02:30 Europe/Berlin", "comes twice"),
        ("2027-03-28 02:30 Europe/Berlin", "is skipped"),
        ("2027-01-15 20:00 CST", "not a zone"),
        ("01/02/2027", "not a time"),
    ],
)
def test_unclear_times_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_moment(text, now=0)


def test_selectors():
    selector = parse_selector("a=1, b != 2,c in (x, y),!d,e")
    assert selector["matchLabels"] == {"a": "1"}
    assert [each["operator"] for each in selector["matchExpressions"]] == ["NotIn", "In", "DoesNotExist", "Exists"]
    with pytest.raises(InputError, match="empty"):
        parse_selector(" ")


def test_a_misspelt_day_is_shown_a_day_that_works():
    with pytest.raises(InputError, match="like 'tomorrow 9:00'"):
        parse_start("tommorow 9:00", now=0)


@pytest.mark.parametrize(("owners", "is_warned"), [("alice", True), ("run=paper", False), (None, False)])
def test_owners_that_look_like_a_user_get_a_warning(owners, is_warned, capsys):
    unset = dict.fromkeys(field.name for field in fields(Flags))
    Flags(**unset | {"name": "paper", "owners": owners}).tell_terms({}, "default")
    assert ("not a user" in capsys.readouterr().out) == is_warned
