from msgspec.structs import replace

from extender.model.events import Approved, Assumed, Deleted
from extender.model.pod import Pod
from extender.placement.eviction.preempt import Candidate, approve
from tests.builders import booking, cluster, gang, node, planned, pod, see, where

A, B = Candidate("a", ("on-a",)), Candidate("b", ("on-b",))


def full():
    return cluster(node("a", gpus=8), node("b", gpus=8), pod("on-a", gpus=8, on="a"), pod("on-b", gpus=8, on="b"))


def test_only_a_node_that_filter_would_accept_is_approved():
    state = full()
    assert approve(state, pod(gpus=8, berth={"constraints": "metadata.name = b"}), [A, B], 0) == B
    state = cluster(node("a", gpus=8), pod("on-a", gpus=8, on="a"), booking(start=50, on=["a"]))
    assert approve(state, pod(gpus=8), [A], 0) is None
    assert not where(state, pod(gpus=8, berth={"duration": 5})), "the victim is still there"


def test_a_lone_victim_is_preferred_to_a_gangs_and_a_member_never_preempts():
    members = [replace(each, node="a") for each in gang(2, gpus=4)]
    state = cluster(node("a", gpus=8), node("b", gpus=8), *members, pod("on-b", gpus=8, on="b"))
    assert approve(state, pod(gpus=4), [Candidate("a", ("g-0",)), B], 0) == B
    assert approve(state, gang(1, "h", gpus=4)[0], [B], 0) is None


def test_no_other_node_is_approved_until_the_victims_are_gone_or_time_is_up():
    state, urgent = full(), pod(gpus=8)
    state.apply(Approved(urgent.uid, "a", A.victims, at=0))
    assert [approve(state, urgent, each, now) for each, now in [([B, A], 1), ([B], 29), ([B], 30)]] == [None, None, B]
    state.apply(Deleted(Pod, "on-a"))
    assert approve(state, urgent, [B], 1) is None, "the room is there now"
    see(state, pod("rival", gpus=8, on="a"))
    assert approve(state, urgent, [B], 1) == B


def test_a_gang_can_be_preempted_before_the_next_pass_withdraws_its_plan():
    members = gang(2, gpus=4)
    state = cluster(node("a", gpus=8), *members)
    assert planned(state) == {"g-0": "a", "g-1": "a"}
    see(state, *(replace(each, node="a") for each in members))
    both = Candidate("a", ("g-0", "g-1"))
    assert approve(state, pod(gpus=8, priority=9), [both], 1) == both


def test_a_victim_whose_binding_the_watch_has_yet_to_show_counts_as_one():
    state = cluster(node("a", gpus=8))
    state.apply(Assumed(pod("on-a", gpus=8), "a", 0))
    assert approve(state, pod(gpus=8), [A], 0) == A
    assert not where(state, pod(gpus=8)), "the victim is still there"
