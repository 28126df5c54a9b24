import pytest

from extender.model.constraints import parse_constraints
from extender.model.errors import InputError


@pytest.mark.parametrize(
    ("line", "passes", "fails"),
    [
        ("k = a100", ["a100"], ["A100", None]),
        ("k=8", ["8", "8.0"], ["9", None]),
        ('k == "Ubuntu 22"', ["Ubuntu 22"], ["Ubuntu"]),
        ("k != a", ["b", None], ["a"]),
        ("k < 10", ["9"], ["10", "a", None]),
        ("k<=10", ["10"], ["11"]),
        ("k > b", ["c"], ["b", "10"]),
        ("k >= 9", ["9", "10"], ["8.5"]),
        ("k regexp [ah]10+", ["nvidia-h100-sxm"], ["t4", None]),
        ("k version >= 1.30, < 1.34", ["v1.31.2-eks-7f9249a", "1.30"], ["1.34.0", "v1.4", "x", None]),
        ("k VERSION ~> 5.15", ["5.15.0-1066-azure", "5.99"], ["5.14.9", "6.0"]),
        ("k version ~> 1.7.2", ["containerd://1.7.11"], ["1.8.0"]),
        ("k set_contains a, b", ["b,c,a"], ["a", None]),
        ("k set_contains_any a,b", ["c, b"], ["c", None]),
        ("k is_set", ["", "a"], [None]),
        ("k  Is_Not_Set ", [None], [""]),
        ("k distinct_property 2", ["a"], [None]),
    ],
)
def test_operators(line, passes, fails):
    (constraint,) = parse_constraints([line])
    assert [value for value in passes + fails if constraint.accepts(value)] == passes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gpu regex a", "did you mean 'regexp'"),
        ("gpu", "KEY OP"),
        ("gpu =", "needs a value"),
        ("gpu is_set yes", "takes no value"),
        ("gpu regexp (", "not valid RE2"),
        ("gpu version latest", "not a version range"),
        ("rack distinct_property 0", "1 or more"),
        ("distinct_host", "did you mean 'distinct_hosts'"),
        ("distinct_hosts = true", "stands alone"),
        ("nodeInfo.kernel = 5", "did you mean 'kernelVersion'"),
        ("anotation:a = b", "did you mean 'annotation'"),
        ("k regexp " + ".{0,999}" * 5, "limit of 4000"),
        ("k regexp (.?){500}", "limit of 4000"),
        (r"k regexp (?i)\PL", "labels are ASCII"),
        ("k regexp " + "a" * 2000, "limit of 1024"),
    ],
)
def test_a_bad_line_names_its_cause(line, message):
    with pytest.raises(InputError, match=message):
        parse_constraints([line])
