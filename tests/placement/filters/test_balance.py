import numpy as np
import pytest
from msgspec.structs import replace

from extender.model.records import Volume, VolumeClaim
from extender.model.selectors import HOSTNAME, ZONE, selector_of
from extender.placement.scoring.balance import soft_scores
from tests.builders import JOB, REPLICA_SET, cluster, feasible, node, pod, ranking, see, where


def zones(*counts):
    nodes = [node(name, zone=name) for name in "ABC"]
    return cluster(*nodes, *(sibling(on=name) for name, n in zip("ABC", counts, strict=True) for _ in range(n)))


def sibling(options="", **fields):
    return pod(controller=JOB, berth={"balance": f"{ZONE} {options}"}, **fields)


@pytest.mark.parametrize(
    ("counts", "allowed"),
    [((0, 0, 0), "ABC"), ((1, 0, 0), "BC"), ((1, 1, 1), "ABC"), ((2, 1, 1), "BC"), ((3, 2, 1), "BC")],
)
def test_hard_balance_expecting_three(counts, allowed):
    assert feasible(zones(*counts), sibling("expected=3")) == set(allowed)


def test_a_value_expected_but_absent_counts_as_zero():
    assert not feasible(zones(1, 1, 1), sibling("expected=4"))


def test_soft_scores():
    assert soft_scores(np.array([2, 1, 0]), expected=3).tolist() == [0, 0.5, 1]
    assert ranking(zones(5, 4, 0), sibling("mode=soft")) == ["C", "B", "A"]


def test_unlabelled_nodes_are_refused_and_their_siblings_not_counted():
    state = cluster(node("a", zone="A"), node("empty", zone=""), node("none"), sibling(on="none"))
    assert feasible(state, sibling()) == {"a"}


def test_cordoned_values_and_terminating_siblings_do_not_count():
    state = zones(2, 2, 0)
    see(state, node("C", zone="C", cordoned=True), sibling(on="A", deleted_by=5))
    assert feasible(state, sibling()) == {"A", "B"}


def test_a_pod_pinned_by_its_volume_is_exempt():
    state = zones(1, 0, 0)
    see(state, VolumeClaim("default/data", "pv"), Volume("pv", (selector_of({ZONE: "A"}),)))
    assert feasible(state, sibling("expected=3", volume_claims=("data",))) == {"A"}


def test_the_group_label_joins_controllers_within_a_namespace():
    group = {"berth.dev/group": "g"}
    state = zones(0, 0, 0)
    see(state, pod(labels=group, on="A"), pod(labels=group, namespace="other", on="B"))
    assert feasible(state, sibling(labels=group)) == {"B", "C"}


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        pytest.param({}, 3, id="replicas span three hosts and then pack"),
        pytest.param({"gpus": 1}, 1, id="accelerators pack"),
        pytest.param({"berth": {"balance": f"{HOSTNAME} mode=off"}}, 1, id="off replaces the default"),
        pytest.param({"berth": {"balance": "rack mode=soft"}}, 3, id="another label leaves it"),
    ],
)
def test_the_default_for_replicas(options, hosts):
    state, used = cluster(*(node(name, gpus=8) for name in "abcde")), set()
    for _ in range(6):
        replica = pod(controller=REPLICA_SET, **options)
        used.add(chosen := where(state, replica))
        see(state, replace(replica, node=chosen))
    assert len(used) == hosts
