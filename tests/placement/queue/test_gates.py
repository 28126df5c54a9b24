from msgspec.structs import replace

from extender.model.actions import Nominate, Ungate
from tests.builders import booking, cluster, gang, node, pod, run_pass, see, waiting, window


def gated(name, **options):
    return waiting(name, parked=True, **options)


def uids(actions):
    return sorted(action.pod.uid for action in actions)


def test_only_as_many_are_called_as_there_is_room_for():
    state = cluster(node("a", gpus=8), *(gated(f"p{i}", gpus=4, since=i) for i in range(5)))
    assert uids(run_pass(state, 10, Nominate)) == ["p0", "p1"]


def test_one_pod_of_each_kind_goes_ahead_so_that_preemption_and_autoscalers_see_it():
    pods = [gated(f"{gpus}-{i}", gpus=gpus, since=i, berth={"duration": 100 + i}) for gpus in (4, 8) for i in range(3)]
    state = cluster(node("a", gpus=8), pod(on="a", gpus=8), *pods)
    assert uids(run_pass(state, 10, Ungate)) == ["4-0", "8-0"]
    see(state, replace(pods[0], parked=False), replace(pods[3], parked=False))
    assert not run_pass(state, 11, Ungate)
    see(state, replace(pods[0], parked=False, nominated="a"))
    assert uids(run_pass(state, 12, Ungate)) == ["4-1"]


def test_a_pod_that_only_a_booking_refuses_stays_gated():
    state = cluster(node("a", gpus=8), booking(on=["a"], start=0, duration=9000), gated("p", gpus=1))
    assert not run_pass(state, 10, Ungate | Nominate)


def test_a_gang_is_called_whole_or_not_at_all():
    state = cluster(node("a", gpus=8), *gang(2, gpus=8, parked=True))
    assert not run_pass(state, 10, Nominate)
    see(state, node("b", gpus=8))
    assert uids(run_pass(state, 11, Nominate)) == ["g-0", "g-1"]


def test_one_scout_stands_for_owners_of_any_length():
    owners = [gated(f"p{i}", gpus=8, labels={"run": "big"}, berth={"duration": 100 + i}) for i in range(5)]
    state = cluster(node("a", gpus=8), pod(on="a", gpus=8), booking(gpus=1, start=5000, duration=60), *owners)
    assert len(run_pass(state, 10, Ungate)) == 1


def test_a_scout_goes_when_berths_own_reason_hides_that_the_nodes_are_full():
    late = gated("p", gpus=8, berth={"duration": "9h"})
    state = cluster(node("a", gpus=8), window(on="a", start=5000, duration=60), late)
    assert not run_pass(state, 10, Ungate)
    see(state, pod(on="a", gpus=8))
    assert uids(run_pass(state, 11, Ungate)) == ["p"]


def test_a_nomination_that_outlived_a_restart_does_not_keep_a_pod_gated():
    state = cluster(node("a", gpus=8), pod(on="a", gpus=8), gated("p", gpus=8, nominated="a"))
    assert uids(run_pass(state, 10, Ungate)) == ["p"]


def test_a_pod_that_was_given_to_another_scheduler_loses_the_gate():
    state = cluster(node("a"), stray := gated("p", scheduler="volcano"))
    assert uids(run_pass(state, 10, Ungate)) == ["p"]
    see(state, replace(stray, parked=False))
    assert not run_pass(state, 11, Ungate)
