"""Bookings, gangs and drains on nodes that falter."""

import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, RequeueAt
from extender.model.events import Deleted
from extender.model.maintenance import Mode, NodeClaim, Sign
from extender.model.pod import Pod
from extender.model.reservation import Kind
from extender.model.selectors import Labels, Taint
from extender.model.times import FOREVER
from tests.builders import (
    JOB,
    booked_nodes,
    booking,
    cluster,
    gang,
    node,
    owner,
    planned,
    pod,
    run_pass,
    see,
    status,
    waiting,
    where,
)

SOUND = node("a", gpus=8)
FAULTS = [
    pytest.param(node("a", gpus=8, ready=False, down_since=100), id="not Ready"),
    pytest.param(node("a", gpus=8, taints=(Taint("node.kubernetes.io/unreachable"),)), id="still tainted"),
    pytest.param(node("a", lost_devices=("nvidia.com/gpu",)), id="no devices"),
]


def after_pass(state, now):
    run_pass(state, now)
    return booked_nodes(state), status(state).risk and status(state).risk.reason


@pytest.mark.parametrize("whole", [False, True], ids=["GPUs", "whole node"])
@pytest.mark.parametrize("faulty", FAULTS)
def test_a_booking_is_at_risk_at_once_and_moves_after_two_minutes(faulty, whole):
    state = cluster(faulty, node("b", gpus=8), booking(on=["a"], whole=whole))
    assert RequeueAt(220) in run_pass(state, 100)
    assert after_pass(state, 219) == (["a"], "NodeMayReturn")
    state = cluster(faulty, node("b", gpus=8), *state.reservations.live.values())
    assert after_pass(state, 220) == (["b"], None)


@pytest.mark.parametrize("faulty", FAULTS)
def test_an_empty_slot_moves_as_soon_as_an_owner_waits(faulty):
    state = cluster(faulty, node("b", gpus=8), booking(on=["a"]))
    assert after_pass(state, 100) == (["a"], "NodeMayReturn")
    see(state, waiting(gpus=8, labels={"run": "big"}))
    assert after_pass(state, 101) == (["b"], None)


@pytest.mark.parametrize("whole", [False, True], ids=["GPUs", "whole node"])
def test_a_booking_never_leaves_an_owner_whose_devices_vanish(whole):
    running = owner(name="mine", gpus=8, on="a")
    state = cluster(node("a"), node("b", gpus=8), booking(on=["a"], whole=whole, duration=1000, start=0), running)
    see(state, waiting(gpus=8, labels={"run": "big"}, gated=False))
    assert [after_pass(state, now) for now in (100, 900)] == [(["a"], "NodeMayReturn"), (["a"], "OwnerRuns")]
    see(state, SOUND)
    assert after_pass(state, 901) == (["a"], None)
    assert "mine" in state.profiles.at(1000)[state.nodes.rows["a"]].charged_to


@pytest.mark.parametrize(
    ("now_has", "then"),
    [
        pytest.param(node("a"), (["b"], None), id="nothing"),
        pytest.param(node("a", info=Labels(bootID="new")), (["a"], None), id="nothing after a reboot"),
        pytest.param(node("a", more={"nvidia.com/mig-1g.10gb": 7}), (["a"], None), id="partitions"),
    ],
)
def test_devices_stay_lost_when_the_kubelet_drops_them_from_the_capacity_too(now_has, then):
    state = cluster(SOUND, node("b", gpus=8), booking(on=["a"], whole=True))
    see(state, now_has)
    run_pass(state, 100)
    see(state, now_has)
    assert after_pass(state, 220) == then


def test_an_owner_on_a_node_that_has_been_down_for_two_minutes_does_not_count():
    down = node("a", gpus=8, ready=False, down_since=100)
    state = cluster(down, node("b", gpus=8), booking(on=["a"]), owner(gpus=8, on="a"))
    assert [after_pass(state, now)[0] for now in (100, 219, 220)] == [["a"], ["a"], ["b"]]


def test_only_the_slots_in_use_stay_on_a_cordoned_node_and_only_until_their_owners_terminate():
    running = owner(gpus=2, on="a")
    state = cluster(replace(SOUND, cordoned=True), node("b", gpus=8), booking(on=["a"], gpus=1, count=8), running)
    assert after_pass(state, 1) == (["a", "b"], "OwnerRuns")
    assert [assignment.count for assignment in status(state).assignments] == [2, 6]
    see(state, replace(running, deleted_by=30))
    assert after_pass(state, 2) == (["b"], None)


@pytest.mark.parametrize(("duration", "nodes"), [(500, ["a"]), (501, ["b"]), (FOREVER, ["b"])])
def test_no_booking_crosses_an_expiry(duration, nodes):
    expiring = NodeClaim("a", "a", Sign(Mode.SCHEDULED, 500, (500, FOREVER)))
    state = cluster(SOUND, node("b", gpus=8), booking(on=["a"], start=0, duration=duration), expiring)
    assert after_pass(state, 1) == (nodes, None)


def test_a_booking_with_no_start_waits_out_a_clouds_maintenance():
    state = cluster(replace(SOUND, sign=Sign(Mode.SCHEDULED, 500, (500, 900))), booking(duration=600))
    run_pass(state, 1)
    assert status(state).start == 900


def bound_gang(*more_nodes):
    members = gang(2, gpus=8, controller=JOB)
    state = cluster(SOUND, node("b", gpus=8), *more_nodes, *members)
    nodes = planned(state)
    members = [replace(each, node=nodes[each.uid], started=1, starting=True) for each in members]
    see(state, *members)
    run_pass(state, 2)
    return state, members


def test_a_member_that_its_kubelet_rejects_is_replaced_on_another_node():
    state, (running, rejected) = bound_gang(node("c", gpus=8))
    see(state, replace(running, starting=False), replace(rejected, starting=False, finished=True, rejected=True))
    run_pass(state, 3)
    see(state, replace(rejected, uid="new", node="", starting=False))
    assert planned(state, 4) == {running.uid: running.node, "new": "c"}


def test_a_gang_whose_rejected_member_is_not_replaced_gives_its_room_back_in_ten_minutes():
    state, (running, rejected) = bound_gang()
    see(state, replace(running, starting=False), replace(rejected, starting=False, finished=True, rejected=True))
    state.apply(Deleted(Pod, rejected.uid))
    assert [[each.pod.uid for each in run_pass(state, now, Evict)] for now in (600, 601)] == [[], [running.uid]]


def test_members_that_are_still_pulling_are_left_alone():
    state, _ = bound_gang()
    assert not run_pass(state, 601, Evict)
    assert not state.reservations.by_kind[Kind.GANG]


def test_a_rejected_pods_replacement_takes_that_node_only_if_there_is_no_other():
    state = cluster(SOUND, pod("p", gpus=8, on="a", controller=JOB, index="0", finished=True, rejected=True))
    assert where(state, pod(gpus=8, controller=JOB, index="0")) == "a"
    see(state, node("b", gpus=8))
    assert where(state, pod(gpus=8, controller=JOB, index="0")) == "b"


def test_two_bookings_that_share_a_node_wait_for_one_lost_gpu():
    both = [booking(name, on=["a"], gpus=4, start=0) for name in ("b", "c")]
    state = cluster(node("a", gpus=7), node("z", gpus=8), *both)
    run_pass(state, 1)
    assert [status(state, name).risk.reason for name in "bc"] == ["NodeMayReturn"] * 2


def test_a_booking_fits_between_a_clouds_maintenance_and_an_expiry():
    expiring = NodeClaim("a", "a", Sign(Mode.SCHEDULED, 9000, (9000, FOREVER)))
    state = cluster(replace(SOUND, sign=Sign(Mode.SCHEDULED, 500, (500, 900))), expiring, booking(duration=600))
    run_pass(state, 1)
    assert status(state).start == 900


def test_a_booking_does_not_move_onto_a_member_that_has_waited_at_the_barrier_for_longer_than_it_will_run():
    members = [replace(each, annotations=replace(each.annotations, duration=1), grace=1) for each in gang(2, gpus=8)]
    state = cluster(SOUND, node("b", gpus=8), node("c", gpus=8), booking(on=["a"], start=0, duration=1000), *members)
    run_pass(state, 100)
    assert {each.node for each in state.assumed.values()} == {"b", "c"}
    see(state, pod("foreign", gpus=2, on="a"))
    assert [after_pass(state, now) for now in (101, 105)] == [(["a"], "CannotMove")] * 2
