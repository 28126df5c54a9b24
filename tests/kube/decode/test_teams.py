import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extender.kube.decode.teams import read_team_spec
from extender.kube.kinds import TEAMS
from extender.model.errors import InputError
from extender.model.resources import GPU
from extender.model.team import Team
from tests.builders import cluster

FIELDS = "namespaces namespaceSelector matchLabels matchExpressions weight limits resources duration max bookings cpu"
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=2),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"wieght": 2}, "spec: 'wieght' is not a field; did you mean 'weight'?"),
        ({"weight": "2"}, "spec.weight: it must be a number, not text"),
        ({"weight": 0}, "spec.weight: 0 is not between 0.001 and 1000000"),
        ({"limits": {GPU: 8}}, "spec.limits: it must be a list, not a map"),
        ({"limits": [{"resource": {}}]}, "spec.limits[0]: 'resource' is not a field; did you mean 'resources'?"),
        ({"limits": [{"resources": {"gpu": 8}}]}, "'gpu' is not a resource; did you mean 'nvidia.com/gpu'?"),
        ({"limits": [{"resources": {"requests.cpu": 8}}]}, "did you mean 'cpu'?"),
        ({"limits": [{"resources": {GPU: "500m"}}]}, "'500m' is not a whole number"),
        ({"namespaces": [""]}, "'' cannot be the name of a namespace"),
        ({"namespaceSelector": {"matchLabel": {"a": "b"}}}, "did you mean 'matchLabels'?"),
        ({"namespaceSelector": {"matchExpressions": [{"key": "a"}]}}, "it needs the field operator"),
        ({"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "in"}]}}, "did you mean 'In'?"),
        ({"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "In and NotIn need values"),
        ({"duration": {"default": "2h", "max": "1h"}}, "it is longer than spec.duration.max"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(spec, message):
    with pytest.raises(InputError) as error:
        read_team_spec(spec)
    assert message in str(error.value)


@settings(max_examples=300)
@given(values)
def test_a_value_of_any_shape_is_read_or_refused(value):
    for spec in (value, {"weight": value}, {"limits": [{"resources": {"cpu": value}}]}, {"duration": {"max": value}}):
        message = ""
        try:
            read_team_spec(spec)
        except InputError as error:
            message = str(error)
        assert message.isprintable()
        assert len(message) < 1000


def stored(generation, weight, *, uid="u", **status):
    metadata = {"name": "default", "uid": uid, "generation": generation}
    return TEAMS.decode(msgspec.json.encode({"metadata": metadata, "spec": {"weight": weight}, "status": status}))


@pytest.mark.parametrize(
    ("seen", "weight"),
    [
        pytest.param([], 3, id="after a restart, the stored one"),
        pytest.param([stored(4, 4)], 4, id="an edit that is not stored yet"),
        pytest.param([stored(2, 2)], 3, id="the stored one, if the watch missed it"),
        pytest.param([stored(5, 0)], 3, id="the stored one, if it comes late"),
        pytest.param([stored(4, 4, uid="old")], 3, id="not that of an earlier Team of the name"),
    ],
)
def test_the_newest_valid_spec_stays_in_force(seen, weight):
    state = cluster(*seen, stored(5, 0, lastValid={"weight": 3}, lastValidGeneration=3))
    assert state.all(Team)["default"].spec.weight == weight


def test_a_snapshot_exempts_the_namespace_that_the_scheduler_recorded():
    tenants = cluster(stored(1, 1, homeNamespace="scheduling")).tenants
    assert (tenants.of("scheduling").team, tenants.of("berth-system").team) == ("", "default")
    tenants.home = "moved"
    assert (tenants.of("scheduling").team, tenants.of("moved").team) == ("default", "")
