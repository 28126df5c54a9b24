import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, RequeueAt, SyncScaleDownGuards, WriteReservation
from extender.model.events import Deleted, EvictionRefused
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import DaemonSet
from extender.model.reservation import Phase
from extender.model.selectors import ZONE
from extender.model.times import format_time
from extender.placement.bookings import grants
from extender.placement.bookings.search import SlotSearch
from extender.state.pod_ends import Step
from tests.builders import (
    DAEMON_SET,
    booked_nodes,
    booking,
    cluster,
    node,
    owner,
    pod,
    run_pass,
    see,
    status,
    timed,
    waiting,
    where,
)

SPARE = {"interruptible": "true"}


def waiting_owner(**options):
    return waiting(labels={"run": "big"}, **options)


def evicted(state, now):
    return sorted(action.pod.name for action in run_pass(state, now, Evict))


def test_phases_follow_the_clock_and_the_pass_asks_to_be_woken_for_each():
    state = cluster(node("a", gpus=8), booking(start=10, duration=10))
    assert [run_pass(state, now, RequeueAt) for now in (0, 10)] == [[RequeueAt(10)], [RequeueAt(20)]]
    for now, phase in [(9, Phase.BOOKED), (10, Phase.ACTIVE), (20, Phase.EXPIRED)]:
        run_pass(state, now)
        assert status(state).phase is phase
        assert not run_pass(state, now, WriteReservation)


def test_all_slots_or_none_with_the_earliest_start():
    state = cluster(
        node("a", gpus=8), node("b", gpus=8), timed(100, gpus=1, on="b"), booking(count=2, start=10, duration=5)
    )
    run_pass(state, 0)
    assert not status(state).assignments
    assert format_time(100) in status(state).message


def test_an_open_start_skips_a_gap_that_is_too_short():
    state = cluster(
        node("a", gpus=8),
        timed(10, gpus=8, on="a"),
        booking("other", start=15, duration=10, on=["a"]),
        booking(duration=6),
    )
    run_pass(state, 0)
    assert (status(state).start, status(state).end) == (25, 31)


def test_small_bookings_share_a_node_so_that_a_large_one_fits():
    small = [booking(f"s{i}", gpus=4, created=i) for i in range(2)]
    state = cluster(node("a", gpus=8), node("b", gpus=8), *small, booking(created=9))
    run_pass(state, 0)
    assert booked_nodes(state) == ["b"]


@pytest.mark.parametrize(("start", "duration", "chosen"), [(1200, 100, "b"), (5000, 100, "a")])
def test_a_booking_spares_a_node_while_it_is_held(start, duration, chosen):
    running = [timed(1000, gpus=1, on="a"), timed(1100, gpus=1, on="b")]
    state = cluster(node("a", gpus=8), node("b", gpus=8), *running, waiting(gpus=8, berth={"duration": "600"}))
    run_pass(state, 200)
    assert list(state.reservations.on) == ["a"]
    see(state, booking(gpus=2, start=start, duration=duration))
    run_pass(state, 201)
    assert booked_nodes(state) == [chosen]


def test_a_whole_node_leaves_room_for_daemons_only():
    state = cluster(node("a"), node("b"), pod(on="a"), pod(on="b", controller=DAEMON_SET), booking(whole=True))
    see(state, DaemonSet(DAEMON_SET.uid, "default"))
    run_pass(state, 0)
    assert booked_nodes(state) == ["b"]
    assert where(state, owner(cpu=7)) == "b"
    see(state, pod(on="b", controller=DAEMON_SET))
    assert not run_pass(state, 1, WriteReservation)


def test_a_moved_slot_keeps_the_topology_and_running_owners_stay():
    nodes = [node(name, gpus=8, zone=zone) for name, zone in zip("abcd", "1121", strict=True)]
    state = cluster(*nodes, booking(count=2, topology=ZONE, on=["a", "b"]), owner(gpus=8, on="a"))
    state.apply(Deleted(Node, "b"))
    run_pass(state, 5)
    assert booked_nodes(state) == ["a", "d"]


def test_when_a_stranger_takes_room_the_younger_booking_moves():
    older, younger = booking("older", gpus=4, on=["a"]), booking("younger", gpus=4, created=1, on=["a"])
    state = cluster(node("a", gpus=8), node("b", gpus=8), older, younger, pod(gpus=2, on="a"))
    run_pass(state, 0)
    assert (booked_nodes(state, "older"), booked_nodes(state, "younger")) == (["a"], ["b"])


def test_an_active_booking_is_extended_under_its_running_owner():
    made = booking(start=0, duration=10, on=["a"])
    state = cluster(node("a", gpus=8), made, owner(gpus=8, on="a"))
    see(state, replace(made, duration=20))
    run_pass(state, 5)
    assert status(state).end == 20


def test_from_its_bookings_end_an_owner_is_overdue():
    first, second = booking("first", start=0, duration=10, owners="x", on=["a"]), booking(start=10, on=["a"])
    state = cluster(
        node("a", gpus=8),
        first,
        second,
        pod("late", gpus=8, labels={"run": "x"}, on="a", grace=30),
        waiting_owner(gpus=8),
    )
    assert evicted(state, 9) == []
    assert evicted(state, 10) == ["late"]
    assert not status(state).risk
    assert evicted(state, 11) == []


def test_nobody_is_evicted_until_an_owner_waits_and_then_the_fewest():
    spares = [pod(f"s{gpus}", gpus=gpus, berth=SPARE, on="a") for gpus in (1, 3, 4)]
    state = cluster(node("a", gpus=8), booking(on=["a"]), *spares)
    assert evicted(state, 0) == []
    see(state, waiting_owner(gpus=4))
    assert evicted(state, 1) == ["s4"]
    assert evicted(state, 2) == []


def test_interruptible_pods_stay_out_while_an_owner_waits():
    state = cluster(node("a", gpus=8), booking(on=["a"]), pod(gpus=4, on="a", deleted_by=30))
    assert where(state, pod(gpus=4, berth=SPARE))
    see(state, waiting_owner(gpus=8))
    run_pass(state, 1)
    assert not where(state, pod(gpus=4, berth=SPARE), 1)


def test_a_refused_eviction_moves_the_booking():
    state = cluster(node("a", gpus=8), node("b", gpus=8), booking(on=["a"]), pod("kept", gpus=8, berth=SPARE, on="a"))
    state.apply(EvictionRefused("kept", at=0))
    run_pass(state, 0)
    assert booked_nodes(state) == ["b"]


def test_only_booked_nodes_are_guarded():
    state = cluster(node("a", gpus=8), node("b", gpus=8), booking())
    [guard] = run_pass(state, 0, SyncScaleDownGuards)
    assert (guard.node, guard.change.annotations["karpenter.sh/do-not-disrupt"]) == ("a", "true")


def test_an_expired_booking_is_on_its_node_only_while_an_owner_runs_in_it():
    late = owner(name="late", gpus=8, on="a")
    state = cluster(node("a", gpus=8), node("b", gpus=8), booking(on=["a", "b"], count=2, start=0, duration=10), late)
    run_pass(state, 10)
    assert list(state.reservations.on) == ["a"]
    restarted = cluster(node("a", gpus=8), *state.reservations.live.values(), late)
    assert restarted.profiles.at(11)[0].pod_ends["late"].step is Step.OVERDUE
    state.apply(Deleted(Pod, "late"))
    see(state, owner(gpus=8, on="b", started=11))
    assert state.reservations.on == {}


def test_a_pending_booking_is_searched_again_only_when_something_has_changed(monkeypatch):
    searches = []
    monkeypatch.setattr(grants, "SlotSearch", lambda *arguments: searches.append(1) or SlotSearch(*arguments))
    state = cluster(node("a", gpus=8), pod("endless", gpus=8, on="a"), booking())
    for now in range(5):
        run_pass(state, now)
    assert (len(searches), status(state).reason) == (1, "NoRoom")
    state.apply(Deleted(Pod, "endless"))
    run_pass(state, 5)
    assert booked_nodes(state) == ["a"]
