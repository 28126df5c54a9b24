from collections import Counter
from itertools import combinations, product
from random import Random

import pytest
from msgspec.structs import replace

from extender.model.actions import Evict
from extender.model.events import Assumed, Deleted, Refused
from extender.model.pod import Controller, Pod
from extender.model.reservation import Kind
from extender.placement.queries.topology import places_of
from extender.placement.stack import place
from tests.builders import (
    cluster,
    feasible,
    gang,
    messages,
    node,
    planned,
    pod,
    policy,
    run_pass,
    see,
    timed,
    where,
)


def racks(**sizes):
    """`a1=3` is three nodes in rack 1 of block a, named a1-0 to a1-2. So rack names repeat between blocks."""
    return [
        node(f"{rack}-{number}", labels={"block": rack[0], "rack": rack[1]})
        for rack, size in sizes.items()
        for number in range(size)
    ]


def members(size, *levels, berth=None, **options):
    """Each takes a whole node."""
    wishes = {"gang-topology": "\n".join(levels)} if levels else {}
    return gang(size, cpu=8, berth=wishes | (berth or {}), **options)


def owned(pods, *identities):
    """An identity is a pod's name, its controller's kind and name, and its index."""
    return [
        replace(each, name=name, controller=Controller(kind, owner, owner) if kind else None, index=str(index))
        for each, (name, kind, owner, index) in zip(pods, identities, strict=True)
    ]


def job(size):
    return [(f"train-{index}-x", "Job", "train", index) for index in range(size)]


def racks_of(nodes, pods):
    return [nodes[each.uid][:2] for each in pods]


def start(state, pods):
    nodes = planned(state)
    running = [replace(each, node=nodes[each.uid], started=1) for each in pods]
    see(state, *running)
    assert not planned(state, 2)
    return running


def successor(lost):
    name = f"{lost.name}2" if lost.controller and lost.controller.kind == "Job" else lost.name
    return replace(lost, uid=f"{lost.uid}-again", name=name, node="", started=0, created=3)


@pytest.mark.parametrize(
    ("sizes", "size", "levels", "expected"),
    [
        pytest.param({"a1": 5, "a2": 3, "a3": 2}, 3, ["rack"], {"a2": 3}, id="the fullest rack that fits"),
        pytest.param({"a1": 9, "a2": 8}, 2, ["rack"], {"a2": 2}, id="the fuller of two roomy racks"),
        pytest.param({"a1": 2, "a2": 2}, 3, ["rack"], {}, id="a hard level is never split"),
        pytest.param({"a1": 2, "b1": 2}, 3, ["block mode=soft", "rack"], {}, id="racks of one name are two racks"),
        pytest.param(
            {"a1": 1, "a2": 2, "a3": 4, "a4": 3},
            6,
            ["rack mode=soft"],
            {"a3": 4, "a2": 2},
            id="a soft level takes few racks, and the last is the fullest that will do",
        ),
        pytest.param(
            {"a1": 2, "a2": 2, "b1": 4, "b2": 3},
            4,
            ["block", "rack mode=soft"],
            {"b1": 4},
            id="fewer racks outweigh a fuller block",
        ),
        pytest.param(
            {"a1": 3, "a2": 1, "b1": 2, "b2": 2, "b3": 1},
            4,
            ["block", "rack size=2"],
            {"b1": 2, "b2": 2},
            id="a block with room but not for the slices is passed over",
        ),
        pytest.param({"a1": 1, "a2": 4}, 5, ["rack size=2"], {"a2": 4, "a1": 1}, id="the last slice may be short"),
        pytest.param({"a1": 3, "a2": 1}, 4, ["rack size=2 mode=soft"], {"a1": 3, "a2": 1}, id="a soft slice splits"),
    ],
)
def test_levels(sizes, size, levels, expected):
    nodes = planned(cluster(*racks(**sizes), *members(size, *levels)))
    assert Counter(name[:2] for name in nodes.values()) == expected


@pytest.mark.parametrize(("mode", "count"), [("hard", 0), ("soft", 2)])
def test_only_a_soft_level_uses_nodes_without_the_label(mode, count):
    assert len(planned(cluster(*racks(a1=1), node("x"), node("y"), *members(2, f"rack mode={mode}")))) == count


IN_RANK_ORDER = {
    "a Job": [(f"train-{9 - index}", "Job", "train", index) for index in range(6)],
    "a JobSet": [
        (f"set-w-{number}-{index}-x", "Job", f"set-w-{number}", index) for number in (0, 1) for index in (0, 1, 2)
    ],
    "a JobSet of two kinds of Job": [
        (f"set-{role}-0-{index}-x", "Job", f"set-{role}-0", index)
        for role, size in [("a", 2), ("b", 4)]
        for index in range(size)
    ],
    "a LeaderWorkerSet": [
        ("lws-3", "StatefulSet", "lws", 0),
        *((f"lws-3-{index}", "StatefulSet", "lws-3", index) for index in range(1, 6)),
    ],
    "three groups of a LeaderWorkerSet": [
        (name, "StatefulSet", owner, index)
        for group in ("lws-0", "lws-1", "lws-2")
        for name, owner, index in [(group, "lws", 0), (f"{group}-1", group, 1)]
    ],
    "a StatefulSet": [(f"db-{index}", "StatefulSet", "db", index) for index in range(6)],
    "a PyTorchJob": [
        ("torch-master-0", "PyTorchJob", "torch", 0),
        *((f"torch-worker-{index}", "PyTorchJob", "torch", index) for index in range(5)),
    ],
    "indexed pods with no controller": [(name, "", "", index) for index, name in enumerate("fbdace")],
    "pods numbered from 0": [(f"p-{number}", "", "", "") for number in range(6)],
    "pods numbered from 1": [(f"p-{number}", "", "", "") for number in range(1, 7)],
    "pods with only names": [(name, "", "", "") for name in "abcdef"],
}


@pytest.mark.parametrize("kind", IN_RANK_ORDER)
def test_consecutive_indexes_share_a_rack(kind):
    pods = owned(members(6, "rack size=2"), *IN_RANK_ORDER[kind])
    pods = [replace(each, created=created) for each, created in zip(pods, (1, 4, 2, 5, 3, 6), strict=True)]
    found = racks_of(planned(cluster(*racks(a1=2, a2=2, a3=2), *pods), 9), pods)
    assert found[::2] == found[1::2]
    assert len(set(found)) == 3


def test_no_two_members_have_one_place():
    roles = [(f"tf-{role}-{index}", "TFJob", "tf", index) for role in ("chief", "ps", "worker") for index in range(3)]
    assert sorted(index for _, index in places_of(owned(members(9), *roles)).values()) == list(range(9))


@pytest.mark.parametrize("kind", [kind for kind in IN_RANK_ORDER if kind != "pods with only names"])
def test_a_replacement_keeps_its_slices_rack_while_another_member_is_missing(kind):
    pods = owned(members(6, "rack size=2"), *IN_RANK_ORDER[kind])
    state = cluster(*racks(a1=3, a2=3, a3=3), *pods)
    running = start(state, pods)
    for lost in (running[3], running[4]):
        state.apply(Deleted(Pod, lost.uid))
    see(state, late := successor(running[4]))
    assert {name[:2] for name in feasible(state, late, 3)} == {running[5].node[:2]}


def test_a_failed_pod_that_is_kept_does_not_shift_the_slices():
    pods = owned(members(4, "rack size=2"), *job(4))
    state = cluster(*racks(a1=3, a2=3), *pods)
    running = start(state, pods)
    see(state, replace(running[1], finished=True), late := successor(running[1]))
    assert {name[:2] for name in feasible(state, late, 3)} == {running[0].node[:2]}


def lose_a_slice(**sizes):
    """Of a gang in racks a1 and a2. The other racks come afterwards."""
    pods = owned(members(4, "block", "rack size=2"), *job(4))
    state = cluster(*racks(a1=2, a2=2), *pods)
    lost = start(state, pods)[2:]
    for each in lost:
        state.apply(Deleted(Pod, each.uid))
        see(state, pod(cpu=8, on=each.node))
    see(state, *racks(**sizes), *map(successor, lost))
    return state, *map(successor, lost)


def test_replacements_of_a_whole_slice_follow_the_first_before_it_is_bound():
    state, first, second = lose_a_slice(a3=2, a4=2, b1=2)
    assert {name[:2] for name in feasible(state, first, 3)} == {"a3", "a4"}
    state.apply(Assumed(first, "a4-0", 3))
    assert feasible(state, second, 3) == {"a4-1"}


def test_the_first_replacement_of_a_whole_slice_prefers_a_rack_with_room_for_the_rest():
    state, first, _ = lose_a_slice(a3=1, a4=2)
    assert where(state, first, 3) == "a4-0"


def test_a_replacement_that_must_wait_does_not_keep_another_slices_waiting():
    pods = owned(members(4, "rack size=2"), *job(4))
    state = cluster(policy(holds={"limit": 0}), *racks(a1=2, a2=2), *pods)
    running = start(state, pods)
    for lost in (running[0], running[2]):
        state.apply(Deleted(Pod, lost.uid))
    see(state, pod(cpu=8, on=running[0].node), successor(running[0]), successor(running[2]))
    reasons = place(state, successor(running[0]), None, 3).verdict.own_reasons()
    for lost in (running[0], running[2]):
        state.apply(Refused(successor(lost).uid, reasons, 3))
    run_pass(state, 3)
    assert state.assumed[successor(running[2]).uid].node == running[2].node


def test_a_replacement_prefers_a_soft_level_and_may_leave_it():
    pods = members(2, "rack mode=soft")
    state = cluster(*racks(a1=1, a2=2), *pods)
    lost = start(state, pods)[0]
    state.apply(Deleted(Pod, lost.uid))
    see(state, late := successor(lost))
    assert where(state, late, 3) == lost.node
    see(state, pod(cpu=8, on=lost.node))
    assert where(state, late, 3) == "a1-0"


def test_a_hold_is_on_the_first_racks_to_have_room_for_whole_slices():
    ends = {"a1-0": 100, "a1-1": 900, "a2-0": 200, "a2-1": 300, "a3-0": 400, "a3-1": 400}
    busy = [timed(end, cpu=8, on=name, started=1) for name, end in ends.items()]
    pods = owned(members(4, "rack size=2"), *job(4))
    state = cluster(policy(holds={"after": 0}), *racks(a1=2, a2=2, a3=2), *busy, *pods)
    run_pass(state, 2)
    (hold,) = state.reservations.by_kind[Kind.HOLD].values()
    assert racks_of(hold.status.node_of, pods) in (["a2", "a2", "a3", "a3"], ["a3", "a3", "a2", "a2"])


@pytest.mark.parametrize(("mode", "victims"), [("hard", {"a2-0", "a2-1"}), ("soft", {"a2-0"})])
def test_preemption_keeps_hard_levels_and_evicts_nobody_for_soft_ones(mode, victims):
    busy = [pod(name, cpu=8, on=name, priority=priority) for name, priority in [("a1-0", 9), ("a2-0", 0), ("a2-1", 0)]]
    state = cluster(*racks(a1=2, a2=2), *busy, *members(2, f"rack mode={mode}", priority=5))
    assert {each.pod.name for each in run_pass(state, 2, Evict)} == victims


def test_preemption_takes_the_rack_with_the_fewest_victims():
    busy = [pod(name, cpu=8, on=name) for name in ("a1-0", "a1-1", "a2-1")]
    state = cluster(*racks(a1=2, a2=2), *busy, *members(2, "rack", priority=5))
    assert [each.pod.name for each in run_pass(state, 2, Evict)] == ["a2-1"]


def test_a_gang_whose_slices_fit_no_rack_is_told():
    pods = members(4, "rack size=4")
    state = cluster(*racks(a1=3, a2=3), *pods)
    assert not planned(state)
    assert "within one rack size=4" in messages(state, pods[0], 1)


def test_a_gang_that_the_greedy_search_misses_is_not_called_hopeless():
    sizes = {"a": 3, "b": 2, "c": 2, "d": 2}
    jobs = [(f"{name}-{index}-x", "Job", name, index) for name, size in sizes.items() for index in range(size)]
    pods = owned(members(9, "rack size=3"), *jobs)
    state = cluster(*racks(a1=4, a2=5), *pods)
    assert planned(state) or "never" not in messages(state, pods[0], 1)


@pytest.mark.parametrize(
    ("levels", "berth", "expected"),
    [
        pytest.param([], {}, {"b1"}, id="it is the default"),
        pytest.param([], {"policy": "other"}, {"b1"}, id="also under another policy"),
        pytest.param(["block"], {}, {"a1", "a2"}, id="a gang's own levels replace it"),
    ],
)
def test_the_policys_topology(levels, berth, expected):
    policies = policy(topology=["block", "rack"]), policy("other")
    state = cluster(*policies, *racks(a1=2, a2=1, b1=4), *members(3, *levels, berth=berth))
    assert {name[:2] for name in planned(state).values()} == expected


def test_the_policys_topology_keeps_no_gang_waiting():
    assert planned(cluster(policy(topology=["block", "rack"]), *racks(a1=1, b1=1), node("x"), *members(3)))


@pytest.mark.parametrize(
    ("levels", "held"),
    [
        pytest.param([], {"a1", "a2"}, id="the policy's levels do not take an idle node from others"),
        pytest.param(["rack mode=soft"], {"a1"}, id="the gang's own do"),
    ],
)
def test_a_hold_with_soft_levels(levels, held):
    busy = [timed(100, cpu=8, on=name, started=1) for name in ("a1-0", "a2-0")]
    state = cluster(policy(topology=["rack"], holds={"after": 0}), *racks(a1=2, a2=1), *busy, *members(2, *levels))
    run_pass(state, 2)
    (hold,) = state.reservations.by_kind[Kind.HOLD].values()
    assert {name[:2] for name in hold.status.nodes} == held


def obeys(found, block_size, rack_size):
    """Whether racks, one for each index, keep each slice in one block and in one rack."""
    return all(
        found[index][:width] == found[index - index % size][:width]
        for width, size in [(1, block_size), (2, rack_size)]
        for index in range(len(found))
    )


@pytest.mark.parametrize("seed", range(60))
def test_hard_levels_find_a_plan_whenever_brute_force_does(seed):
    random = Random(seed)
    sizes = {rack: random.randint(0, 4) for rack in ("a1", "a2", "b1", "b2")}
    size, rack_size = random.randint(3, 7), random.randint(1, 3)
    block_size = rack_size * random.choice([1, 2, 9])
    pods = owned(members(size, f"block size={block_size}", f"rack size={rack_size}"), *job(size))
    obeying = (found for found in product(sizes, repeat=size) if obeys(found, block_size, rack_size))
    is_possible = any(Counter(found) <= Counter(sizes) for found in obeying)
    nodes = planned(cluster(*racks(**sizes), *pods))
    assert bool(nodes) == is_possible
    if nodes:
        assert obeys(racks_of(nodes, pods), block_size, rack_size)
        assert len(set(nodes.values())) == size


@pytest.mark.parametrize("seed", range(60))
def test_soft_levels_span_as_few_blocks_and_then_racks_as_brute_force(seed):
    random = Random(seed)
    sizes = {block + rack: random.randint(1, 5) for block in "abc" for rack in "123"}
    size = random.randint(2, sum(sizes.values()))

    def spans(used):
        return len({rack[0] for rack in used}), len(used)

    choices = (used for count in range(1, 10) for used in combinations(sizes, count))
    least = min(spans(used) for used in choices if sum(map(sizes.get, used)) >= size)
    nodes = planned(cluster(*racks(**sizes), *members(size, "block mode=soft", "rack mode=soft")))
    found = spans({name[:2] for name in nodes.values()})
    assert found == least if least[0] == 1 else found[0] == least[0]
