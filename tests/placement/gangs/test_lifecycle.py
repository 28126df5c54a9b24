from collections import Counter

import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, Nominate, PostEvent, WriteReservation
from extender.model.events import Deleted, NodeBackedOff
from extender.model.node import Node
from extender.model.pod import HostPort, Pod
from extender.model.records import DisruptionBudget
from extender.model.reservation import Kind
from extender.model.selectors import ZONE, selector_of
from extender.placement.gangs.lifecycle import LIFETIME
from extender.simulate.forecast import forecast
from tests.builders import (
    JOB,
    booking,
    cluster,
    feasible,
    gang,
    gpu_limit,
    messages,
    node,
    planned,
    pod,
    policy,
    run_pass,
    see,
    team,
    timed,
    waiting,
    where,
    window,
    zoned,
)

POOL = {"pool": "new"}
EAGER = policy(holds={"after": 0, "limit": 1})


def bind(state, members, nodes):
    see(state, *(replace(each, node=nodes[each.uid], started=1) for each in members))


def test_a_member_is_told_what_is_missing():
    first, second = gang(2, cpu=8)
    state = cluster(node("a"), node("b"), pod(on="b"), first)
    assert "waiting for members: 2 pods" in messages(state, first)
    see(state, second)
    assert not planned(state)
    assert "waiting for room" in messages(state, first)
    see(state, *gang(3, count=1))
    assert "disagree about its size: 2, 3" in messages(state, second)


def test_same_node_members_add_up_and_all_their_constraints_apply():
    first, second, third = gang(3)
    pair = [
        replace(first, annotations=pod(berth={"same-node": "x", "constraints": "metadata.name != a"}).annotations),
        replace(second, annotations=pod(berth={"same-node": "x", "constraints": "metadata.name != b"}).annotations),
    ]
    nodes = planned(cluster(node("a"), node("b"), node("c", cpu=1), node("d"), *pair, third))
    assert nodes["g-0"] == nodes["g-1"] == "d"


def test_members_of_different_shapes_need_backtracking():
    members = [replace(each, requests=pod(cpu=cpu).requests) for each, cpu in zip(gang(4), (5, 4, 3, 2), strict=True)]
    nodes = planned(cluster(node("a", cpu=7), node("b", cpu=7), *members))
    assert nodes["g-0"] == nodes["g-3"] != nodes["g-1"] == nodes["g-2"]


def test_room_is_reduced_by_the_timeline_over_the_gangs_run():
    fixed = [node("a", gpus=8), node("b", gpus=8), booking(start=100, on=["b"])]
    assert planned(cluster(*fixed, *gang(2, gpus=8, berth={"duration": 99})))
    assert not planned(cluster(*fixed, *gang(2, gpus=8, berth={"duration": 100})))


def test_a_gang_runs_inside_its_booking_and_a_second_waits():
    owners = {"gpus": 8, "labels": {"run": "big"}}
    state = cluster(*(node(name, gpus=8) for name in "abc"), booking(count=2, on=["b", "c"]), *gang(2, **owners))
    assert sorted(planned(state).values()) == ["b", "c"]
    see(state, *gang(2, "h", **owners))
    assert not planned(state, name="h")


@pytest.mark.parametrize(("size", "mode", "zones"), [(3, "hard", {"B"}), (4, "hard", set()), (4, "soft", {"B", "C"})])
def test_topology(size, mode, zones):
    state = cluster(*zoned("AABBBC"), *gang(size, cpu=8, berth={"gang-topology": f"{ZONE} mode={mode}"}))
    assert {name[0] for name in planned(state).values()} == zones


@pytest.mark.parametrize(
    ("options", "spread"),
    [
        ({"berth": {"balance": ZONE}}, [1, 1, 2]),
        ({"berth": {"constraints": f"{ZONE} distinct_property 2"}}, [2, 2]),
        ({"berth": {"constraints": "distinct_hosts"}}, [1, 1, 2]),
        ({"ports": (HostPort("TCP", 80),)}, [1, 1, 2]),
        ({}, [4]),
    ],
)
def test_members_keep_apart_from_each_other(options, spread):
    state = cluster(*zoned("AABC"), *gang(4, **options))
    assert sorted(Counter(name[0] for name in planned(state).values()).values()) == spread
    assert len(state.assumed) == 4


def test_members_return_to_their_last_nodes():
    state = cluster(*map(node, "abc"), pod("g-0", on="c", finished=True), pod("g-1", on="b", finished=True), *gang(2))
    assert planned(state) == {"g-0": "c", "g-1": "b"}


def test_a_gang_holds_the_nodes_that_free_up_last_and_short_pods_backfill():
    running = [timed(100, cpu=8, on="c"), timed(200, cpu=16, on="d"), timed(900, cpu=8, on="e")]
    state = cluster(EAGER, *map(node, "abce"), node("d", cpu=16), *running, *gang(4, cpu=8))
    run_pass(state, 1)
    (hold,) = state.reservations.by_kind[Kind.HOLD].values()
    assert (hold.status.start, [assignment.node for assignment in hold.status.assignments]) == (200, ["a", "c", "d"])
    assert (feasible(state, timed(199), 1), feasible(state, pod(), 1)) == ({"a", "b"}, {"b"})


def test_the_plan_goes_with_the_last_bind_and_a_replacement_keeps_the_topology_and_holds_at_once():
    members = gang(2, count=3, cpu=8, berth={"gang-topology": ZONE})
    state = cluster(*zoned("ABB"), *members[:2])
    bind(state, members[:2], planned(state))
    assert not planned(state, 2)
    see(state, members[2])
    assert not where(state, members[2], 3)
    assert not run_pass(state, 3, Evict)
    assert len(state.reservations.by_kind[Kind.HOLD]) == 1


def test_a_lost_node_is_replaced_beside_the_bound_members():
    members = gang(2, cpu=8)
    state = cluster(*map(node, "abc"), *members)
    bind(state, members[:1], planned(state))
    state.apply(Deleted(Node, "b"))
    assert planned(state, 2) == {"g-0": "a", "g-1": "c"}


@pytest.mark.parametrize("priority", [0, 9], ids=["is overdue", "is of a lower priority"])
def test_a_starting_gangs_member_is_not_evicted_for_room_that_its_plan_would_keep_though_it(priority):
    members = gang(2, cpu=8, berth={"duration": "1h" if priority else "10s"})
    state = cluster(node("a"), node("b"), node("c"), *members)
    bind(state, members[:1], planned(state))
    state.apply(Deleted(Pod, "g-1"))
    see(state, *gang(2, "other", cpu=8, priority=priority))
    actions = run_pass(state, 100)
    assert not [each for each in actions if isinstance(each, Evict | Nominate)]
    assert Kind.GANG not in {each.reservation.kind for each in actions if isinstance(each, WriteReservation)}


def test_a_plan_that_lapses_evicts_its_bound_members_and_frees_its_room():
    members = gang(2, cpu=8)
    state = cluster(node("a"), node("b"), *members)
    bind(state, members[:1], planned(state))
    state.apply(Deleted(Pod, "g-1"))
    assert not run_pass(state, LIFETIME, Evict)
    assert not where(state, pod(), LIFETIME)
    assert [each.pod.name for each in run_pass(state, LIFETIME + 1, Evict)] == ["g-0"]
    assert where(state, pod(), LIFETIME + 1) == "b"
    state.apply(Deleted(Pod, "g-0"))
    assert not planned(state, LIFETIME + 2)


def low(name, on, **options):
    return pod(name, cpu=4, on=on, labels={"app": name[0]}, **options)


@pytest.mark.parametrize(
    ("size", "options", "more", "victims"),
    [
        pytest.param(1, {}, [], [], id="free room first"),
        pytest.param(2, {}, [], ["x1"], id="no more than is needed"),
        pytest.param(5, {}, [], [], id="nobody for a gang that would still not fit"),
        pytest.param(2, {"preempts": False}, [], [], id="preemptionPolicy Never"),
        pytest.param(
            2, {}, [DisruptionBudget("x", "default", selector_of({"app": "x"}), 0)], ["y1"], id="around a budget"
        ),
        pytest.param(
            4, {}, [DisruptionBudget("y", "default", selector_of({"app": "y"}), 1)], [], id="a budget for one of two"
        ),
    ],
)
def test_a_gang_of_higher_priority_evicts(size, options, more, victims):
    running = [low("x1", "a"), low("equal", "a", priority=5), low("y1", "b"), low("y2", "b")]
    state = cluster(node("a"), node("b"), node("c", cpu=4), *running, *more, *gang(size, cpu=4, priority=5, **options))
    assert [each.pod.name for each in run_pass(state, 1, Evict)] == victims
    assert not run_pass(state, 2, Evict)
    for name in victims:
        state.apply(Deleted(Pod, name))
        assert run_pass(state, 3, Nominate)


def test_a_gang_is_told_when_no_node_suits_a_member():
    state = cluster(node("a"), *gang(2, berth={"drivers": "x"}))
    assert "didn't offer the driver x" in run_pass(state, 1, PostEvent)[0].message


def test_a_gang_that_was_whole_only_between_two_passes_is_not_evicted():
    members = gang(2)
    state = cluster(node("a"), *members)
    bind(state, members, planned(state))
    state.apply(Deleted(Pod, "g-1"))
    assert not run_pass(state, LIFETIME + 1, Evict)
    assert not state.reservations.live
    short = cluster(node("a"), *members)
    bind(short, members[:1], planned(short))
    short.apply(Deleted(Pod, "g-1"))
    assert [each.pod.name for each in run_pass(short, LIFETIME + 1, Evict)] == ["g-0"]


def test_a_gang_is_judged_by_all_its_members():
    first, second = gang(2, gpus=8)
    guest = replace(first, annotations=replace(first.annotations, interruptible=True))
    state = cluster(node("a", gpus=8), node("b", gpus=8), booking(on=["a", "b"], count=2), guest, second)
    assert forecast(state, {"g-0", "g-1"}, 1).starts == {}
    assert not [each for now in range(1, 100) for each in run_pass(state, now, WriteReservation)][1:]


def test_a_gang_passes_a_hold_only_if_its_lowest_priority_does():
    high, low = (replace(each, priority=priority) for each, priority in zip(gang(2, since=9), (9, 0), strict=True))
    state = cluster(policy(holds={"after": 0}), node("a"), pod(on="a"), waiting(cpu=8, priority=5), high, low)
    assert run_pass(state, 10, Nominate) == []
    assert not state.reservations.by_kind[Kind.GANG]
    see(state, replace(low, priority=9))
    assert len(run_pass(state, 11, Nominate)) == 2


def test_replacements_start_when_the_rest_of_their_plan_has_already_succeeded():
    members = gang(4, cpu=8, controller=JOB)
    state = cluster(*map(node, "abcd"), *members)
    bind(state, members[:2], planned(state))
    for each in members[2:]:
        state.apply(Deleted(Pod, each.uid))
    see(state, *(replace(state.pods[each.uid], finished=True, succeeded=True) for each in members[:2]))
    see(state, *(replace(each, uid=f"new-{each.uid}", name=f"new-{each.name}") for each in members[2:]))
    run_pass(state, 20)
    assert set(state.assumed) == {"new-g-2", "new-g-3"}


def test_one_failed_plan_closes_a_node_for_one_back_off():
    state = cluster(node("a"), *gang(2))
    for _ in range(3):
        state.apply(NodeBackedOff("g-0", "a", 5, by_scheduler=False))
    assert state.attempts["g-0"].backed_off(5) == {"a": 15}


@pytest.mark.parametrize(
    "ahead",
    [
        [booking(on=["a"], start=150, duration=1000)],
        [window(on=["a"], start=150, duration=1000, lead_time=0)],
        [
            node("c", gpus=8, cpu=0, labels=POOL),
            booking(on=["c"], start=150, duration=1000),
            team(limits=[gpu_limit(12, **POOL)]),
        ],
    ],
    ids=["a booking", "a window", "its team's booking"],
)
@pytest.mark.parametrize(("exit_at", "steered"), [(20, 2), (21, 0)])
def test_a_member_that_waits_for_the_rest_must_still_end_in_time(ahead, exit_at, steered):
    guest = pod("guest", gpus=8, on="b", berth={"interruptible": "true"})
    members = gang(2, gpus=8, berth={"duration": "100s"}, grace=30)
    state = cluster(node("a", gpus=8, labels=POOL), node("b", gpus=8), guest, *ahead, *members)
    assert len(run_pass(state, 1, Evict)) == 1
    assert [each.node for each in state.assumed.values()] == ["a"]
    state.apply(Deleted(Pod, guest.uid))
    run_pass(state, exit_at)
    assert len(state.assumed) == steered
