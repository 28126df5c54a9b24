import kopf
import pytest

from extender.operator.policies import validate_policy

GOOD, BAD = {"order": ["Spread"]}, {"holds": {"after": "soon"}}
LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.fixture(autouse=True)
def warnings(monkeypatch):
    posted = []
    monkeypatch.setattr(kopf, "warn", lambda _, reason, message: posted.append((reason, message)))
    return posted


def validate(spec, status=None, generation=1):
    """The patch to the status."""
    patch = kopf.Patch()
    validate_policy(kopf.Body({"metadata": {"generation": generation}, "spec": spec, "status": status or {}}), patch)
    return patch.get("status", {})


def test_a_valid_spec_is_kept_as_the_last_valid(warnings):
    status = validate(GOOD)
    assert (status["lastValid"], status["conditions"][0]["status"], warnings) == (GOOD, "True", [])


def test_the_last_valid_spec_loses_the_keys_that_an_edit_removed():
    assert validate({"limit": "Log2"}, validate(GOOD))["lastValid"] == {"order": None, "limit": "Log2"}


def test_the_last_valid_spec_loses_nested_keys_too():
    before = validate({"holds": {"after": "1m", "limit": 2}})
    assert validate({"holds": {"limit": 3}}, before)["lastValid"] == {"holds": {"after": None, "limit": 3}}


@pytest.mark.parametrize(
    ("before", "consequence"),
    [({}, "Pods that name this policy wait."), ({"lastValid": GOOD}, "The last valid spec stays in force.")],
)
def test_a_bad_spec_is_reported_with_its_consequence(warnings, before, consequence):
    status = validate(BAD, before)
    (condition,) = status["conditions"]
    assert "lastValid" not in status
    assert condition["status"] == "False"
    assert condition["message"].startswith("spec.holds.after: ")
    assert condition["message"].endswith(consequence)
    assert warnings == [("Invalid", condition["message"])]


@pytest.mark.parametrize(("spec", "warned"), [(GOOD, 0), (BAD, 1)])
def test_a_status_that_is_current_is_left_alone(warnings, spec, warned):
    assert validate(spec, validate(spec)) == {}
    assert len(warnings) == warned


@pytest.mark.parametrize(("edit", "is_kept"), [(GOOD, True), (BAD, False)])
def test_the_transition_time_moves_only_with_the_verdict(edit, is_kept):
    status = validate(GOOD)
    status["conditions"][0]["lastTransitionTime"] = LONG_AGO
    (condition,) = validate(edit, status, generation=2)["conditions"]
    assert (condition["observedGeneration"], condition["lastTransitionTime"] == LONG_AGO) == (2, is_kept)
