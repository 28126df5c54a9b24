from extender.model.records import Namespace
from extender.model.selectors import Labels
from extender.model.team import Team
from tests.builders import cluster, see, team

VISION = {"matchLabels": {"team": "vision"}}


def test_a_namespace_goes_to_the_team_that_names_it_and_else_to_the_older():
    older, younger = (
        team("older", namespaceSelector=VISION),
        team("younger", created=5, namespaceSelector=VISION, namespaces=["x"]),
    )
    state = cluster(older, younger, *(Namespace(name, Labels(team="vision")) for name in "xy"))
    assert [state.tenants.of(name).name for name in "xy"] == ["younger", "older"]
    assert (state.tenants.lost_by(older), state.tenants.lost_by(younger)) == ({"x": "younger"}, {"y": "older"})


def test_default_gives_its_settings_to_each_other_namespace_by_itself():
    state = cluster(team(weight=3), team("vision", namespaces=["v"]), Namespace("x", Labels()))
    assert [
        (each.name, each.spec.weight) for each in map(state.tenants.of, ["x", "unseen", "v", "vision", "kube-system"])
    ] == [("x", 3), ("unseen", 3), ("vision", 1), ("default/vision", 3), ("kube-system", 1)]


def test_the_last_valid_spec_stays_in_force():
    state = cluster(team("a", weight=2))
    see(state, Team(name="a", uid="a", spec=None, error="spec.weight: 0 is too low"))
    assert state.tenants.of("a").spec.weight == 2
