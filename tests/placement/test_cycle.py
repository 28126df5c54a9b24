"""What filter, preempt and bind decide, with no server."""

import pytest
from msgspec.structs import replace

from extender.model.events import Deleted
from extender.model.pod import Pod
from extender.model.reasons import STEERED
from extender.placement.cycle import on_bind, on_failed_binding, on_filter, on_preempt
from extender.placement.eviction.preempt import Candidate, approve
from extender.placement.gangs.barrier import barrier_outcome
from tests.builders import booking, cluster, gang, node, owner, planned, pod, see, waiting, where

NAMES = [f"n{i:03}" for i in range(101)]


def test_filter_assumes_the_pod_and_a_second_cycle_releases_it_first():
    state = cluster(node("a"), new := pod(cpu=8))
    assert [on_filter(state, state.apply, new, ["a"], now).node for now in (0, 1)] == ["a", "a"]
    assert on_filter(state, state.apply, pod(), ["a"], 1).node == ""


def test_filter_steers_beyond_the_sample_and_backs_off_a_node_that_is_then_not_offered():
    state = cluster(*(node(name) for name in NAMES), booking(gpus=0, cpu=8, on=NAMES[-1:]), new := owner())
    decision = on_filter(state, state.apply, new, NAMES[:100], 0)
    assert (decision.steer_to, decision.verdict.own_reasons()) == (NAMES[-1], {STEERED})
    assert on_filter(state, state.apply, replace(new, nominated=NAMES[-1]), NAMES[:100], 1).node in NAMES[:100]
    assert state.attempts[new.uid].backed_off(1) == {NAMES[-1]: 11}


def test_preempt_keeps_rivals_off_the_room_and_changes_no_profile_by_asking():
    state = cluster(node("a"), pod("low", cpu=8, on="a"), high := waiting(cpu=8, priority=5))
    candidate, version = Candidate("a", ("low",)), state.profiles.version
    assert approve(state, high, [candidate], 0) == candidate
    assert state.profiles.version == version
    assert on_preempt(state, state.apply, high, [candidate], 0) == candidate
    state.apply(Deleted(Pod, "low"))
    assert where(state, pod()) == ""


def test_bind_checks_a_node_that_filter_did_not_choose():
    state = cluster(node("a", gpus=8), node("b", gpus=8), booking(on=["a"]), new := pod(gpus=1))
    assert on_bind(state, state.apply, new, "a", 0) is None
    assert on_bind(state, state.apply, new, "b", 0).node == "b"


@pytest.mark.parametrize("may_be_written", [True, False])
def test_a_pod_counts_on_while_its_failed_binding_may_have_been_written(may_be_written):
    state = cluster(node("a"), new := pod())
    on_failed_binding(state, state.apply, on_bind(state, state.apply, new, "a", 0), 1, may_be_written=may_be_written)
    assert (new.uid in state.assumed) == may_be_written


def test_the_barrier_opens_once_all_have_arrived_and_the_plan_is_stored():
    state, key = cluster(node("a"), *gang(2)), "default/berth-gang-g"
    planned(state)
    assert barrier_outcome(state, key, state.assumed) is None
    see(state, state.reservations.live[key])
    assert barrier_outcome(state, key, {"g-0": state.assumed["g-0"]}) is None
    assert barrier_outcome(state, key, state.assumed) == ""
