import pytest
from msgspec.structs import replace

from extender.model.events import Metered
from extender.model.records import Namespace
from extender.model.resources import GPU
from extender.model.selectors import Labels
from extender.model.team import Team
from extender.operator.team_status import summary_of, verdict_on
from extender.placement.queries.team_figures import accelerators_of, team_figures
from extender.webhook.team_metrics import MOST_TEAMS, team_metrics
from tests.builders import booking, cluster, gpu_limit, hours, node, pod, see, team, waiting


def namespace(name, **labels):
    return Namespace(name, Labels(labels))


def summary(state, name):
    state.apply(Metered(0, hours(1)))
    figures = [each for each in team_figures(state) if each.tenant.team == name]
    return summary_of(state.all(Team)[name], figures, accelerators_of(state))


def conditions(state, name, before=None, now=0):
    return verdict_on(state.all(Team)[name], state.tenants, before or {}, now)["conditions"]


def test_a_teams_figures_cover_its_namespaces_and_no_other():
    state = cluster(
        node("a", gpus=8),
        node("b", gpus=8),
        team("vision", namespaces=["x", "y"], weight=2.0, limits=[gpu_limit(32), gpu_limit(16, pool="h100")]),
        *(pod(gpus=2, on="a", namespace=name) for name in "xyz"),
        *(waiting(gpus=8, namespace=name) for name in "xz"),
    )
    assert summary(state, "vision") == {
        "namespaces": 2,
        "weight": "2",
        "limit": "32 gpu; 16 gpu on pool=h100",
        "inUse": "4 gpu",
        "booked": "0 gpu",
        "waiting": 1,
        "share": "25%",
    }


def test_default_shows_totals_beside_what_each_namespace_gets():
    state = cluster(
        node("a", gpus=8),
        team(limits=[gpu_limit(4)]),
        *map(namespace, ("x", "y", "kube-system")),
        *(pod(gpus=gpus, on="a", namespace=name) for name, gpus in (("x", 4), ("y", 2), ("kube-system", 1))),
    )
    expected = {"namespaces": 2, "weight": "1 each", "limit": "4 gpu each", "inUse": "6 gpu", "share": "max 50%"}
    assert expected.items() <= summary(state, "default").items()


@pytest.mark.parametrize(
    ("offered", "limited", "in_use"),
    [
        ({}, {}, "1.5 cpu"),
        ({}, {"memory": "1Ti"}, "2.5Gi memory"),
        ({GPU: 8, "amd.com/gpu": 8}, {}, "0 amd.com/gpu"),
    ],
)
def test_what_is_shown_is_accelerators_and_what_is_limited_or_else_cpu(offered, limited, in_use):
    limits = [{"resources": limited}] if limited else []
    running = pod(cpu="1500m", memory="2560Mi", on="a", namespace="x")
    assert summary(cluster(node("a", more=offered), team("x", limits=limits), running), "x")["inUse"] == in_use


@pytest.mark.parametrize(("second_starts", "booked"), [(hours(1.5), "12 gpu"), (hours(2), "8 gpu")])
def test_booked_is_the_most_at_one_time(second_starts, booked):
    state = cluster(
        node("a", gpus=8),
        node("b", gpus=8),
        team("x", namespaces=["default"]),
        booking("whole", whole=True, on="a", start=hours(1), duration=hours(1)),
        booking("half", gpus=4, on="b", start=second_starts, duration=hours(1)),
        booking("pending", gpus=8),
    )
    assert summary(state, "x")["booked"] == booked


def test_only_the_team_that_loses_a_namespace_has_a_conflict():
    selecting = team("old", namespaceSelector={"matchLabels": {"lab": "a"}})
    state = cluster(selecting, team("x", created=9), namespace("x", lab="a"), namespace("y", lab="a"))
    assert [conditions(state, name)[1]["status"] for name in ("old", "x")] == ["True", "False"]
    assert "namespace x to Team x. " in conditions(state, "old")[1]["message"]
    see(state, namespace("x", lab="b"))
    assert conditions(state, "old")[1]["status"] == "False"


def test_a_transition_time_moves_only_with_its_condition():
    state = cluster(team("x"))
    before = {"conditions": conditions(state, "x")}
    assert conditions(state, "x", before, now=60) == before["conditions"]
    see(state, replace(team("x"), error="spec.weight: bad"))
    valid, conflict = conditions(state, "x", before, now=60)
    assert valid["message"] == "spec.weight: bad. The last valid spec stays in force."
    assert (valid["lastTransitionTime"], conflict) == ("1970-01-01T00:01:00Z", before["conditions"][1])


def test_metrics_are_bounded_and_keep_named_teams_and_the_largest_namespaces():
    limits = [gpu_limit(4), gpu_limit(2)]
    state = cluster(node("a", gpus=8), team(limits=limits), team("zoo"), *(namespace(f"n{i}") for i in range(999)))
    see(state, pod(gpus=1, more={"made.up/gpu": 1}, on="a", namespace="n998"))
    state.apply(Metered(0, hours(1)))
    samples = {family.name: family.samples for family in team_metrics(state, now=0)}
    teams = {sample.labels["team"] for sample in samples["berth_team_in_use"]}
    assert (len(teams), {"zoo", "n998"} <= teams, samples["berth_teams"][0].value) == (MOST_TEAMS, True, 1000)
    assert {sample.labels["resource"] for sample in samples["berth_team_in_use"]} == {"cpu", "memory", GPU}
    assert [each.value for each in samples["berth_team_limit"] if each.labels["team"] == "n998"] == [2]
