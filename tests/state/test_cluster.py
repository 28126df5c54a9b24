from msgspec.structs import replace

from extender.model.events import Assumed, Deleted, Released
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.policy import Policy
from extender.state.pod_ends import Step
from tests.builders import cluster, feasible, node, pod, policy, run_pass, see, where


def test_a_choice_counts_once_from_the_reply_until_the_pod_goes():
    state, first = cluster(node("a", cpu=2)), pod()
    state.apply(Assumed(first, "a", at=0))
    assert not where(state, pod(cpu=2))
    see(state, replace(first, node="a"))
    state.apply(Released(first.uid))
    assert where(state, pod(cpu=1))
    assert not where(state, pod(cpu=2))
    state.apply(Deleted(Pod, first.uid))
    assert where(state, pod(cpu=2))


def test_a_choice_that_never_binds_lapses():
    state = cluster(node("a", cpu=1))
    state.apply(Assumed(pod(), "a", at=0))
    run_pass(state, now=30)
    assert not where(state, pod())
    run_pass(state, now=60)
    assert where(state, pod())


def test_deleting_an_old_uid_leaves_the_new_pod_of_that_name():
    state = cluster(node("a", cpu=1), pod("p", uid="old", on="a"), pod("p", uid="new", on="a"))
    state.apply(Deleted(Pod, "old"))
    assert not where(state, pod())


def test_terminating_pods_use_room_and_finished_ones_do_not():
    state = cluster(node("a", cpu=1), node("b", cpu=1), pod(on="a", deleted_by=9), pod(on="b", finished=True))
    assert feasible(state, pod()) == {"b"}


def test_pods_count_on_a_node_that_comes_later_or_comes_back():
    state = cluster(pod(on="a"), node("a", cpu=1))
    state.apply(Deleted(Node, "a"))
    see(state, node("b", cpu=1), node("a", cpu=1))
    assert feasible(state, pod()) == {"b"}


def test_cached_masks_follow_nodes_as_they_change():
    state, wants = cluster(node("a", labels={"k": "1"})), pod(berth={"constraints": "k >= 1"})
    assert feasible(state, wants) == {"a"}
    see(state, node("a"), *(node(f"n{i}", labels={"k": str(i - 28)}) for i in range(30)))
    assert feasible(state, wants) == {"n29"}


def test_an_invalid_edit_leaves_the_last_valid_rules():
    state = cluster(node("a"), node("b"), policy(constraints=["metadata.name = b"]))
    see(state, Policy(name="default", rules=None, error="bad"))
    assert feasible(state, pod()) == {"b"}


def test_a_pass_that_verbs_have_overtaken_keeps_the_loads_but_a_step_back_of_the_clock_does_not():
    state = cluster(node("a"), pod("p", on="a", berth={"duration": 15}))
    with state.profiles.planning(10):
        later = state.profiles.at(20)[0]
        assert state.profiles.at(10)[0] is later
    assert (later.pod_ends["p"].step, state.profiles.at(10)[0].pod_ends["p"].step) == (Step.OVERDUE, Step.ENDS)
