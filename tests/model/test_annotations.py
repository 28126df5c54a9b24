import pytest

from extender.model.annotations import parse_annotations
from tests.builders import pod


def test_spaces_blank_lines_and_case_do_not_matter():
    clean = {"balance": "zone expected=3 mode=soft", "constraints": "a = b\ndistinct_hosts", "drivers": "a,b"}
    typed = {
        "balance": "\n  zone  Expected = 3   MODE=Soft \r\n",
        "constraints": "\r\n a=b \r\n\r\n DISTINCT_HOSTS\n",
        "drivers": " b , a,\n",
    }
    assert pod(berth=typed).annotations == pod(berth=clean).annotations
    assert not pod(berth=typed).annotations.error


@pytest.mark.parametrize(
    ("key", "text", "parts"),
    [
        ("constraint", "a = b", ["'berth.dev/constraint'", "did you mean 'berth.dev/constraints'"]),
        ("constraints.mian", "a = b", ["no such container", "'berth.dev/constraints.main'"]),
        ("balance", "zone mode=sof", ["'berth.dev/balance'", "did you mean 'Soft'"]),
        ("balance", "zone expect=3", ["did you mean 'expected'"]),
        ("balance", "zone\nzone", ["twice"]),
        ("drivers", "a b", ["not a valid key"]),
        ("balance", "\x1b[31m", ["\\x1b[31m"]),
    ],
)
def test_a_bad_annotation_is_named_and_the_rest_are_read(key, text, parts):
    wishes = pod(berth={key: text, "policy": "gpu"}).annotations
    assert all(part in wishes.error for part in parts), wishes.error
    assert wishes.policy == "gpu"


def test_a_pods_patterns_share_one_limit():
    line = "k regexp " + "a" * 1000
    names = ("a", "b", "c")
    annotations = [("berth.dev/constraints", line), *((f"berth.dev/constraints.{name}", line) for name in names)]
    assert not parse_annotations(tuple(annotations[:3]), names).error
    assert "limit of 4000" in parse_annotations(tuple(annotations), names).error


def test_a_count_may_end_in_any_kind_of_space():
    assert parse_annotations((("berth.dev/gang-size", "2\n\x1d"),), ()).gang_size == 2
