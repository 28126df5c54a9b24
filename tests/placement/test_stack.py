import pytest

from extender.model.pod import NodeRequirements
from extender.model.records import RuntimeClass
from extender.model.selectors import Labels, Requirement
from extender.placement.stack import place
from tests.builders import JOB, cluster, feasible, messages, node, pod, policy


@pytest.mark.parametrize("line", ["metadata.name = b", "nodeInfo.architecture = arm64", "annotation:team is_set"])
def test_each_kind_of_key(line):
    state = cluster(node("a"), node("b", info=Labels(architecture="arm64"), annotations=Labels(team="ml")))
    assert feasible(state, pod(berth={"constraints": line})) == {"b"}


def test_policy_pod_and_container_constraints_all_apply():
    state = cluster(*map(node, "abcd"), policy(constraints=["metadata.name != a"]))
    wants = pod(berth={"constraints": "metadata.name != b", "constraints.main": "metadata.name != c"})
    assert feasible(state, wants) == {"d"}
    assert "container main's constraint 'metadata.name != c'" in messages(state, wants)


@pytest.mark.parametrize(
    ("line", "allowed"),
    [("distinct_hosts", "bcd"), ("rack distinct_property", "c"), ("rack distinct_property 2", "abc")],
)
def test_distinct(line, allowed):
    racks = [node(name, labels={"rack": rack}) for name, rack in zip("abc", "112", strict=True)]
    state = cluster(*racks, node("d"), pod(controller=JOB, on="a"), pod(on="c"))
    assert feasible(state, pod(controller=JOB, berth={"constraints": line})) == set(allowed)


def test_drivers_and_runtime_handlers():
    state = cluster(
        node("label", labels={"driver.berth.dev/kata": "true"}),
        node("handler", handlers=("kata",)),
        node("other", handlers=("runc",)),
        node("silent"),
        RuntimeClass("secure", "kata"),
    )
    assert feasible(state, pod(berth={"drivers": "kata"})) == {"label", "handler"}
    assert feasible(state, pod(node_requirements=NodeRequirements(runtime_class="secure"))) == {
        "label",
        "handler",
        "silent",
    }


def test_a_missing_policy_names_the_nearest():
    state = cluster(node("a"), policy("training"))
    assert "no PlacementPolicy 'traning'; did you mean 'training'?" in messages(state, pod(berth={"policy": "traning"}))


def test_advise_and_preferences_leave_the_choice_to_kube_scheduler():
    state = cluster(node("a"), node("b"), policy("advise", choice="Advise"))
    assert place(state, pod(), ["a", "b"], 0).node == "a"
    assert place(state, pod(berth={"policy": "advise"}), ["a", "b"], 0).advised == ["a", "b"]
    assert place(state, pod(has_preferences=True), ["a", "b"], 0).advised == ["a", "b"]


def test_only_a_sample_leads_to_steering():
    names = [f"n{i}" for i in range(101)]
    state, wants = cluster(*map(node, names)), pod(berth={"constraints": "metadata.name = n100"})
    assert place(state, wants, names[:100], 0).steer_to == "n100"
    assert not place(state, wants, names[:99], 0).steer_to


def test_an_offer_overrules_a_pod_that_our_watch_still_shows_terminating():
    state = cluster(node("a", cpu=1), pod(on="a", deleted_by=5))
    assert place(state, pod(), ["a"], 0).node == "a"
    assert not place(state, pod(), None, 0).node


def test_node_affinity_compares_whole_numbers_exactly():
    values = {"less": str(2**62), "more": str(2**62 + 1), "text": "x"}
    state = cluster(node("none"), *(node(name, labels={"k": value}) for name, value in values.items()))
    for operator, bound, expected in [("Gt", 2**62, {"more"}), ("Lt", 2**62 + 1, {"less"}), ("Gt", "x", set())]:
        assert (
            feasible(
                state, pod(node_requirements=NodeRequirements(affinity=((Requirement("k", operator, (str(bound),)),),)))
            )
            == expected
        )
