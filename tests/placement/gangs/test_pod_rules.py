"""Gang plans, holds and victims under affinity, anti-affinity and spread."""

import pytest
from msgspec.structs import replace

from extender.kube.manifests.expand import read_object
from extender.model.actions import Evict, PostEvent, RequeueAt, Unnominate
from extender.model.events import BindsInWaves, Deleted, PlanFailed, Upserted
from extender.model.pod import Pod
from extender.model.pod_rules import PodRules, Spread, Term
from extender.model.records import DisruptionBudget, Namespace, StorageClass, VolumeClaim
from extender.model.reservation import Kind
from extender.model.selectors import HOSTNAME, ZONE, Labels, selector_of
from extender.placement.cycle import on_filter
from extender.placement.planner import plan
from tests.builders import (
    apply,
    booking,
    cluster,
    feasible,
    gang,
    hours,
    messages,
    node,
    owner,
    planned,
    pod,
    run_pass,
    see,
    timed,
    waiting,
    where,
    zoned,
)
from tests.rule_cases import random_case


def term(app, key=ZONE):
    return Term(key, selector_of({"app": app}), ("default",))


def avoiding(app, key=ZONE):
    return PodRules(anti_affinity=(term(app, key),))


def spreading(app):
    return PodRules(spread=(Spread(term(app)),))


def app(name):
    return {"labels": {"app": name}}


def evicted(state, now=1):
    return {action.pod.uid for action in run_pass(state, now, Evict)}


def leave(state, *uids, now=1):
    see(state, *(replace(state.pods[uid], deleted_by=now + 30, evicted=True) for uid in uids))


def arrive(state, now=1):
    """Each steered member comes to filter."""
    steered = [each for each in state.assumed.values() if each.steered]
    for each in steered:
        assert on_filter(state, state.apply, each.pod, [each.node], now).node == each.node
    return [each.node for each in steered]


def test_a_plan_is_found_whenever_brute_force_finds_one_and_its_waves_are_safe_in_any_order():
    found = 0
    for seed in range(400):
        case = random_case(seed)
        state = cluster(*(read_object(each) for part in case.manifests() for each in part))
        see(state, *(replace(each, unschedulable_since=1) for each in state.pods.values() if not each.node))
        run_pass(state, 1)
        assert bool(state.reservations.by_kind[Kind.GANG]) == case.can_start(), seed
        present, actors = list(case.running), {each.name: each for each in case.members}
        while wave := [(actors[each.pod.name], each.node) for each in state.assumed.values() if each.steered]:
            for pair in wave:
                others = [other for other in wave if other is not pair]
                assert case.accepts(*pair, present), seed
                assert case.accepts(*pair, present + others), seed
            present += wave
            arrive(state)
            run_pass(state, 1)
        found += len(present) > len(case.running)
        assert len(present) - len(case.running) == len(case.members) * case.can_start(), seed
        assert not (
            state.gangs.hopeless and any(state.gangs.hopeless.values()) and case._replace(running=[]).can_start()
        )
    assert 120 < found < 320


def test_a_large_spread_gang_goes_in_waves_of_one_for_each_zone():
    state = cluster(*zoned("ABC" * 20), *gang(30, cpu=8, rules=spreading("g"), **app("g")))
    for _ in range(10):
        run_pass(state, 1)
        assert sorted(name[0] for name in arrive(state)) == ["A", "B", "C"]


def test_a_member_that_comes_before_its_turn_is_refused():
    state = cluster(*zoned("AB"), *gang(4, rules=spreading("g"), **app("g")))
    nodes = planned(state)
    late = next(each for each in state.unschedulable.values() if each.uid not in state.assumed)
    assert not on_filter(state, state.apply, late, [nodes[late.uid]], 1).node


def test_a_gang_evicts_nobody_while_a_pod_that_it_cannot_evict_bars_it():
    victims = [pod(on=name, cpu=8) for name in ("A0", "A1")]
    state = cluster(*zoned("AAA"), *victims, pod(on="A2", priority=9, **app("db")))
    see(state, *gang(2, cpu=8, priority=9, rules=avoiding("db")))
    assert not evicted(state)
    assert not planned(state)


@pytest.mark.parametrize("whose", ["its own", "the other's"])
def test_a_gang_preempts_only_the_pods_that_bar_it_even_on_other_nodes(whose):
    own, others = (avoiding("db"), PodRules()) if whose == "its own" else (PodRules(), avoiding("g"))
    barring = [pod(f"db-{name}", on=name, rules=others, **app("db")) for name in ("A2", "B3", "B4")]
    state = cluster(*zoned("AAABBBB"), *barring, pod("bystander", on="A2"))
    see(state, *gang(2, cpu=8, priority=9, rules=own, **app("g")))
    assert evicted(state) == {"db-A2"}
    leave(state, "db-A2")
    assert not evicted(state, 2)
    assert not state.assumed
    state.apply(Deleted(Pod, "db-A2"))
    run_pass(state, 3)
    assert sorted(arrive(state, 3)) == ["A0", "A1"]


def test_no_more_are_evicted_than_a_spread_needs():
    crowd = [pod(f"w{number}", on="A0", **app("w")) for number in range(4)]
    state = cluster(node("A0", zone="A"), node("B1", zone="B"), *crowd, pod(on="B1", cpu=8, priority=99, **app("w")))
    see(state, *gang(2, priority=9, rules=spreading("w")))
    assert len(evicted(state)) == 2


def test_a_budget_keeps_a_pod_that_bars_a_gang():
    state = cluster(*zoned("AAA"), pod(on="A2", **app("db")), *gang(2, priority=9, rules=avoiding("db")))
    see(state, DisruptionBudget("default/b", "default", selector_of({"app": "db"}), 0))
    assert not evicted(state)
    assert not planned(state)


def test_the_pod_that_a_gang_must_be_near_is_no_victim():
    near = PodRules(affinity=(term("cache"),))
    state = cluster(
        *zoned("AA"), pod("cache", on="A0", cpu=8, **app("cache")), pod("other", on="A1", cpu=8, priority=5)
    )
    see(state, *gang(2, cpu=4, priority=9, rules=near))
    assert evicted(state) == {"other"}


@pytest.mark.parametrize("size", [1, 2])
def test_a_hold_starts_when_the_pod_that_bars_it_ends(size):
    state = cluster(*zoned("AAA"), timed("2h", on="A2", **app("db")))
    see(state, *(gang(2, cpu=8, rules=avoiding("db")) if size > 1 else [waiting(rules=avoiding("db"))]))
    run_pass(state, hours(1))
    (hold,) = state.reservations.by_kind[Kind.HOLD].values()
    assert hold.status.start == hours(2)


@pytest.mark.parametrize("change", [None, {"annotations": pod().annotations}], ids=["goes", "loses its end"])
def test_the_pod_that_bars_a_holder_may_change_at_any_step_of_the_search(change):
    starts = set()
    for step in range(60):
        barring, *others = (timed("2h", on=f"A{number}", **app("db")) for number in range(8))
        state = cluster(*zoned("A" * 8), barring, *others, waiting(rules=avoiding("db")))
        for number, action in enumerate(plan(state, hours(1))):
            apply(state, action)
            if number == step:
                state.apply(Upserted(replace(barring, **change)) if change else Deleted(Pod, barring.uid))
        starts |= {hold.status.start for hold in state.reservations.by_kind[Kind.HOLD].values()}
    assert starts == {hours(2)}


def test_a_hold_evicts_an_interruptible_pod_that_bars_it_and_then_no_other():
    guests = [pod(name, on=name, berth={"interruptible": "true"}, grace=30, **app("db")) for name in ("A0", "B1")]
    state = cluster(*zoned("AB"), *guests, waiting(rules=avoiding("db")))
    (victim,) = evicted(state, hours(1))
    leave(state, victim, now=hours(1))
    assert not evicted(state, hours(1) + 1)


def test_an_owner_that_a_rule_bars_evicts_nobody_from_its_booking():
    guest = pod(on="A0", gpus=8, berth={"interruptible": "true"})
    state = cluster(
        node("A0", zone="A", gpus=8),
        node("A1", zone="A"),
        booking(on=["A0"], start=0, duration=hours(1)),
        guest,
        pod(on="A1", **app("db")),
    )
    see(state, owner(gpus=8, rules=avoiding("db"), unschedulable_since=1))
    assert not evicted(state)
    state.apply(Deleted(Pod, next(uid for uid, each in state.pods.items() if each.node == "A1")))
    assert evicted(state) == {guest.uid}


def test_a_namespace_selector_reads_the_namespaces_labels():
    rules = PodRules(anti_affinity=(Term(ZONE, selector_of({"app": "db"}), (), selector_of({"team": "x"})),))
    state = cluster(*zoned("AB"), pod(on="A0", namespace="x", **app("db")), pod(on="B1", namespace="y", **app("db")))
    see(state, Namespace("x", Labels({"team": "x"})), Namespace("y", Labels()))
    assert where(state, pod(rules=rules)) == "B1"


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (gang(5, cpu=8, berth={"gang-topology": ZONE}), f"would not hold it within one {ZONE}"),
        (gang(9, cpu=8), "they would hold 8 of its 9"),
        (gang(2, cpu=9), "none suits member g-0"),
        (gang(3, rules=avoiding("g"), **app("g")), "would not meet its pod affinity, anti-affinity or spread"),
        (gang(9, rules=avoiding("g", HOSTNAME), **app("g")), "they would hold 8 of its 9"),
        ([replace(each, requests=pod(cpu=f"{i + 1}m").requests) for i, each in enumerate(gang(65))], "limit of 64"),
        ([*gang(2, volume_claims=("data",))[1:], gang(2)[0]], "member g-1's volume claim 'data' does not exist"),
    ],
)
def test_a_gang_that_can_never_start_is_told_why_and_holds_nothing(members, cause):
    state = cluster(*zoned("AAAABBBB"), timed("9h", on="A0"), *members)
    assert any(cause in each.message for each in run_pass(state, hours(1), PostEvent))
    assert all(cause in messages(state, each) for each in members)
    assert not state.reservations.live


def test_a_hopeless_gang_starts_once_there_are_nodes_for_it():
    state = cluster(*zoned("AB"), *gang(3, rules=avoiding("g"), **app("g")))
    assert not planned(state)
    see(state, node("C", zone="C"))
    assert len(set(planned(state).values())) == 3


@pytest.mark.parametrize(("waits", "starts"), [(True, True), (False, False)])
def test_an_unbound_claim_keeps_a_gang_out_unless_its_class_waits_for_a_pod(waits, starts):
    state = cluster(node("a"), VolumeClaim("default/data", "", "fast"), StorageClass("fast", waits))
    see(state, *gang(2, volume_claims=("data",)))
    assert bool(planned(state)) == starts


def test_a_plan_that_kube_scheduler_refuses_gives_all_back_and_evicts_nobody_more():
    first, second = gang(2, cpu=8, priority=9)
    state = cluster(node("a"), node("b"), pod("x", on="a", cpu=8), pod("y", on="b", cpu=8), first, second)
    assert evicted(state) == {"x", "y"}
    for uid in "xy":
        state.apply(Deleted(Pod, uid))
    nodes = planned(state, 2)
    see(
        state,
        replace(first, nominated=nodes[first.uid]),
        replace(second, message="0/2 nodes are available: no such device."),
    )
    assert run_pass(state, 3, RequeueAt)[0].at == 6
    assert [each.pod.uid for each in run_pass(state, 6, Unnominate)] == [first.uid]
    assert not state.reservations.live
    assert not state.assumed
    assert "refused member g-1 (0/2 nodes are available: no such device)" in messages(state, first, 6)
    assert not planned(state, 15)
    assert planned(state, 16)
    run_pass(state, 20)
    assert state.gangs.setback(first.gang.key, 39)
    see(state, pod("z", on="a", cpu=8))
    assert not evicted(state, hours(24))


@pytest.mark.parametrize("size", [1, 2])
def test_a_victims_replacement_stays_out_of_the_domain_that_is_being_cleared(size):
    guest = {"berth": {"interruptible": "true"}, "grace": 30, **app("db")}
    state = cluster(*zoned("AAA"), node("B", zone="B", cpu=1), pod("db", on="A2", **guest))
    see(state, *(gang(2, cpu=8, rules=avoiding("db")) if size > 1 else [waiting(cpu=8, rules=avoiding("db"))]))
    assert evicted(state, hours(1)) == {"db"}
    assert feasible(state, pod(**guest), hours(1)) == {"B"}


def test_a_barring_victim_that_exits_slowly_is_waited_for_and_one_zone_is_cleared():
    nodes = [node(f"n{number}", zone="ABC"[number % 3]) for number in range(12)]
    barring = [pod(f"db{number}", on=f"n{number}", grace=1800, **app("db")) for number in (9, 10, 11)]
    state = cluster(*nodes, *barring, *gang(3, cpu=8, priority=9, rules=avoiding("db")))
    (victim,) = evicted(state)
    see(state, replace(state.pods[victim], deleted_by=1801, evicted=True))
    assert not any(evicted(state, now) for now in range(2, 1800, 100))
    state.apply(Deleted(Pod, victim))
    run_pass(state, 1801)
    assert len(arrive(state, 1801)) == 3


def test_a_pod_whose_room_is_needed_is_also_the_one_that_goes_for_a_spread():
    nodes = node("A0", zone="A", cpu=1), node("A1", zone="A"), node("B2", zone="B", cpu=1)
    state = cluster(*nodes, pod("big", on="A1", cpu=8, **app("w")), pod("small", on="A0", **app("w")))
    see(state, *gang(2, cpu=4, priority=9, rules=spreading("w")))
    assert evicted(state) == {"big"}


def test_a_gang_is_not_called_hopeless_if_running_pods_make_its_spread_possible():
    others = [pod(on="B", cpu=0, **app("g")) for _ in range(2)]
    state = cluster(node("A", zone="A"), node("B", zone="B", cpu=1), timed("2h", on="A", cpu=8), *others)
    see(state, *gang(2, cpu=4, rules=spreading("g"), **app("g")))
    run_pass(state, hours(1))
    assert state.reservations.by_kind[Kind.HOLD]


def test_a_gang_whose_waves_take_long_binds_them_and_is_undone_if_a_member_then_fails():
    members = gang(6, rules=spreading("g"), **app("g"))
    state = cluster(*zoned("AB"), *members)
    nodes = planned(state)
    arrive(state)
    assert not run_pass(state, 12, BindsInWaves)
    arrive(state, 12)
    assert run_pass(state, 13, BindsInWaves)
    bound = {uid for uid, each in state.assumed.items() if not each.steered}
    see(state, *(replace(state.pods[uid], node=nodes[uid], started=13) for uid in bound))
    see(state, replace(state.pods[next(iter(state.assumed))], message="0/2 nodes are available: no such device"))
    assert evicted(state, 17) == bound


def test_a_failed_bind_or_an_outage_of_kube_scheduler_costs_a_gang_none_of_its_rights():
    members = gang(2, cpu=8, priority=9, message="the binding failed: a passing fault")
    state = cluster(node("a"), node("b"), *members)
    assert planned(state) == planned(state, 40) != {}
    assert sum(len(run_pass(state, now, PlanFailed)) for now in range(50, 400, 10)) > 2
    see(state, pod("x", on="a", cpu=8), pod("y", on="b", cpu=8))
    assert not evicted(state, 2000)
    for each in members:
        on_filter(state, state.apply, each, ["a"], 2001)
    assert evicted(state, 2002) == {"x", "y"}


def test_an_interruptible_gang_that_goes_in_waves_does_not_drive_a_hold_off():
    running = [timed(1000, gpus=4, on="A0"), timed(5000, gpus=8, on="A1")]
    state = cluster(*zoned("AA", gpus=8), *running, waiting("wide", gpus=8))
    run_pass(state, 200)
    together = PodRules(affinity=(term("g"),))
    see(state, *gang(2, gpus=2, since=200, berth={"interruptible": "true"}, rules=together, **app("g")))
    for now in (201, 202):
        run_pass(state, now)
    assert {each.kind for each in state.reservations.on_node("A0")} == {Kind.HOLD, Kind.GANG}
