from itertools import pairwise

import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, Nominate, PostEvent, Wake, WriteReservation
from extender.model.events import Deleted, Refused, Released, TurnMissed
from extender.model.pod import NodeRequirements, Pod
from extender.model.reasons import AHEAD
from extender.model.selectors import selector_of
from extender.placement.cycle import on_filter
from extender.placement.planner import plan
from extender.report.explain import explain
from tests.builders import apply, cluster, gang, hours, node, pod, policy, run_pass, see, team, timed, waiting

DAY = 86400


def used(*objects, gpus=8, nodes=1, **hours_by_namespace):
    """At 10 h, after each namespace has had one GPU for that long."""
    state = cluster(*(node(f"n{i}", cpu=64, gpus=gpus) for i in range(nodes)), *objects)
    run_pass(state, 0)
    for namespace, length in hours_by_namespace.items():
        past = pod(gpus=1, on="n0", namespace=namespace)
        see(state, past, replace(past, finished=True, stopped=hours(length)))
        state.apply(Deleted(Pod, past.uid))
    run_pass(state, NOW)
    return state


NOW = hours(10)


def queue(namespace, number, *, since=NOW, gpus=4, **options):
    return [waiting(f"{namespace}-{i}", since=since, gpus=gpus, namespace=namespace, **options) for i in range(number)]


def called(state, now=NOW):
    return [each.pod.uid for each in run_pass(state, now, Nominate)]


def test_the_lighter_team_is_called_before_an_older_flood():
    state = used(team(), flood=5, light=1)
    see(state, *queue("flood", 50, since=NOW - 60), *queue("light", 1))
    assert called(state) == ["light-0", "flood-0"]


def test_usage_counts_over_weight_and_then_by_namespace():
    state = used(team("big", namespaces=["x", "y"], weight=4), team("small"), x=2, y=1, small=1)
    see(state, *queue("small", 1, since=NOW - 9), *queue("x", 1, since=NOW - 5), *queue("y", 1))
    assert called(state) == ["y-0", "x-0"]


def test_priority_comes_before_fair_share():
    state = used(team(), flood=5)
    see(state, *queue("flood", 2, priority=1), *queue("light", 1))
    assert called(state) == ["flood-0", "flood-1"]


def test_teams_with_no_past_take_turns():
    state = used(team())
    see(state, *queue("a", 4, gpus=2, since=NOW - 9), *queue("b", 4, gpus=2))
    assert called(state) == ["a-0", "b-0", "a-1", "b-1"]


def test_work_that_has_waited_too_long_goes_first_until_its_team_runs_its_part():
    state = used(team(), heavy=9)
    see(state, *queue("heavy", 9, gpus=2), *queue("light", 9, gpus=2, since=NOW + DAY), policy(holds={"limit": 0}))
    assert called(state, NOW + DAY) == ["heavy-0", "heavy-1", "light-0", "light-1"]


def test_a_team_takes_a_second_hold_only_when_no_other_wants_one():
    state = used(team(), policy(holds={"limit": 3}), nodes=4, b=2, c=3)
    see(state, *(timed("1h", gpus=8, on=f"n{i}", started=NOW) for i in range(4)), *queue("a", 9), *queue("b", 9))
    assert [each.reservation.pods[0] for each in run_pass(state, NOW + 200, WriteReservation)] == ["a-0", "b-0", "a-1"]
    see(state, *queue("c", 1))
    run_pass(state, NOW + 200)
    assert sorted(each.pods[0] for each in state.reservations.live.values()) == ["a-0", "b-0", "c-0"]


@pytest.mark.parametrize(("held", "holder"), [(2 * DAY - 1, "light-0"), (2 * DAY, "heavy-0")])
def test_work_that_has_held_for_long_keeps_its_node_when_another_team_comes_to_be_ahead(held, holder):
    state = used(team(), nodes=2, heavy=9)
    running = [timed("3d", gpus=7, on="n0", started=NOW), timed("4d", gpus=8, on="n1", started=NOW)]
    see(state, *running, *queue("heavy", 1, gpus=8, since=NOW - 300))
    run_pass(state, NOW)
    run_pass(state, NOW + held)
    see(state, *queue("light", 1, since=NOW - DAY))
    run_pass(state, NOW + held + 1)
    assert [each.pods[0] for each in state.reservations.on_node("n0")] == [holder]


def test_a_firm_place_outlasts_a_pass_in_which_no_node_can_be_held():
    state, later = used(team(), heavy=9), NOW + 2 * DAY
    see(state, timed("3d", gpus=7, on="n0", started=NOW), *queue("heavy", 1, gpus=8, since=NOW - 300))
    for now in (NOW, later):
        run_pass(state, now)
    sound = state.nodes.get("n0")
    see(state, replace(sound, cordoned=True))
    run_pass(state, later + 1)
    assert not state.reservations.live
    see(state, sound, *queue("light", 1, since=NOW - DAY))
    run_pass(state, later + 2)
    assert [each.pods[0] for each in state.reservations.on_node("n0")] == ["heavy-0"]


def test_the_lighter_teams_gang_starts_first():
    state = used(team(), flood=5)
    see(
        state,
        *gang(2, "old", gpus=4, since=NOW - 9, namespace="flood"),
        *gang(2, "new", gpus=4, since=NOW, namespace="light"),
    )
    assert called(state) == ["new-0", "new-1"]


def contested(light):
    """Room has just been freed, and no pass has seen that."""
    state = used(team(), flood=5)
    see(
        state,
        pod("running", gpus=8, on="n0", namespace="flood", started=NOW),
        *queue("flood", 3, since=NOW - 9),
        *light,
    )
    run_pass(state, NOW)
    state.apply(Deleted(Pod, "running"))
    return state


def filtered(state, uid, now=NOW):
    return on_filter(state, state.apply, state.pods[uid], ["n0"], now)


def test_filter_leaves_freed_room_to_the_team_that_is_ahead():
    state = contested(queue("light", 1, gpus=8))
    assert filtered(state, "flood-0").verdict.own_reasons() == {AHEAD}
    assert called(state) == ["light-0"]
    assert filtered(state, "flood-1").verdict.own_reasons() == {AHEAD}
    assert filtered(state, "light-0").node
    assert not run_pass(state, NOW, Wake | Evict)


def test_a_pod_gives_way_only_if_both_do_not_fit():
    state = contested(queue("light", 1))
    assert filtered(state, "flood-0").node
    assert not filtered(state, "flood-1").node


def test_a_pod_gives_way_to_a_gang_but_not_to_work_that_could_not_start():
    assert not filtered(contested(gang(2, gpus=4, since=NOW, namespace="light")), "flood-0").node
    assert filtered(contested(gang(3, gpus=4, since=NOW, namespace="light")), "flood-0").node
    assert filtered(contested(queue("light", 1, gpus=8, volume_claims=("missing",))), "flood-0").node


def test_a_team_whose_pods_never_start_keeps_room_idle_ever_more_seldom():
    state = contested(queue("light", 200, gpus=8))
    see(state, policy(holds={"limit": 0}))
    assert called(state) == ["light-0"]
    assert called(state, NOW + 4) == []
    assert called(state, NOW + 5) == ["flood-0", "flood-1"]

    for uid in ("flood-0", "flood-1"):
        state.apply(Deleted(Pod, uid))
    see(state, *queue("flood", 3, gpus=9))
    turns = [now for now in range(NOW + 6, NOW + 300) if called(state, now)]
    assert [later - earlier for earlier, later in pairwise(turns)] == [15, 25, 45, 85]


def test_the_first_workload_of_a_team_that_is_behind_is_told_so():
    state = used(team(), flood=5)
    see(state, pod(gpus=8, on="n0", started=NOW), *queue("flood", 3), *queue("light", 1))
    told = run_pass(state, NOW, PostEvent)
    assert [(each.pod.uid, each.message) for each in told] == [
        ("flood-0", "The pod waits for room. Another team is ahead of it by fair share.")
    ]


def test_room_that_is_freed_in_the_middle_of_a_pass_goes_to_the_team_that_is_ahead():
    for step in range(40):
        state = used(team(), flood=5)
        see(state, pod("running", gpus=8, on="n0", started=NOW), *queue("flood", 3), *queue("light", 1, gpus=8))
        run_pass(state, NOW)
        for number, action in enumerate(plan(state, NOW)):
            apply(state, action)
            if number == step:
                state.apply(Deleted(Pod, "running"))
        state.apply(Deleted(Pod, "running"))
        run_pass(state, NOW)
        assert list(state.assumed) == ["light-0"]


def test_a_pod_gives_way_in_room_that_kube_scheduler_has_seen_freed_first():
    state = used(team(), flood=5)
    see(state, pod(gpus=8, on="n0", deleted_by=NOW + 30, grace=30), *queue("flood", 3), *queue("light", 1, gpus=8))
    run_pass(state, NOW)
    assert filtered(state, "flood-0").verdict.own_reasons() == {AHEAD}


def test_the_room_of_a_planned_gang_is_not_taken_for_spare():
    state = used(team(), flood=5)
    see(state, pod(gpus=2, on="n0"), pod(gpus=6, on="n0", deleted_by=NOW + 30, grace=30))
    see(state, *queue("flood", 3, gpus=2), *queue("light", 2, gpus=2), *gang(2, gpus=1, namespace="light"))
    run_pass(state, NOW)
    assert "light/berth-gang-g" in state.reservations.live
    assert filtered(state, "flood-0").verdict.own_reasons() == {AHEAD}


def test_a_team_with_many_kinds_of_pods_keeps_no_other_team_from_its_turn():
    state = used(team(), flood=5, light=1)
    varied = [waiting(f"varied-{i}", since=NOW, cpu=64, memory=i + 1, namespace="varied") for i in range(300)]
    running = pod("running", gpus=8, on="n0", started=NOW)
    see(state, running, pod(on="n0", started=NOW), *varied, *queue("flood", 1), *queue("light", 1, gpus=8))
    run_pass(state, NOW)
    state.apply(Deleted(Pod, "running"))
    assert filtered(state, "flood-0").verdict.own_reasons() == {AHEAD}


def test_no_pod_gives_way_to_work_that_waits_for_another_pool():
    picky = NodeRequirements(selector=selector_of({"pool": "other"}))
    light = [waiting(since=NOW, cpu=i + 1, gpus=8, node_requirements=picky, namespace="light") for i in range(6)]
    state = contested([node("m", cpu=64, gpus=8, labels={"pool": "other"}), pod(gpus=8, on="m", started=NOW), *light])
    assert filtered(state, "flood-0").node


def test_a_pod_whose_team_has_missed_a_turn_is_not_woken_and_refused_in_circles():
    members = gang(2, gpus=4, since=NOW, namespace="light", berth={"same-node": "x"})
    state = contested([node("m", gpus=8), pod(gpus=4, on="m", started=NOW), *members])
    for uid in list(state.assumed):
        state.apply(Released(uid))
    see(state, pod(gpus=4, on="n0", started=NOW))
    state.apply(TurnMissed(state.pods["flood-2"], NOW))
    assert filtered(state, "flood-0").verdict.own_reasons() == {AHEAD}
    run_pass(state, NOW)
    assert filtered(state, "flood-0").node


@pytest.mark.parametrize(
    ("flood", "light"),
    [
        pytest.param({}, {"priority": 1}, id="the other has a higher priority"),
        pytest.param({}, {"gpus": 9}, id="the other fits no node"),
        pytest.param({}, {"berth": {"duration": "2h"}}, id="the other states too long a duration"),
        pytest.param({"gpus": 9}, {}, id="it fits no node itself"),
    ],
)
def test_fair_share_is_not_blamed_for_another_cause(flood, light):
    state = used(team(duration={"max": "1h"}), flood=5)
    see(state, pod(gpus=8, on="n0", started=NOW), *queue("flood", 1, **flood), *queue("light", 1, **light))
    assert not [each for each in run_pass(state, NOW, PostEvent) if "fair share" in each.message]
    assert "fair share" not in str(explain(state, [state.pods["flood-0"]], "berth", None, NOW).causes)


def test_a_pod_that_filter_found_no_room_for_is_woken_once_although_its_team_has_missed_a_turn():
    state = used(team(), flood=5)
    see(state, *queue("flood", 1), *queue("light", 1, gpus=9))
    state.apply(Refused("flood-0", frozenset(), NOW))
    state.apply(TurnMissed(state.pods["flood-0"], NOW))
    assert [each.pod.uid for each in run_pass(state, NOW, Wake)] == ["flood-0"]
    assert not run_pass(state, NOW, Wake)


def test_after_a_restart_a_flood_takes_no_room_before_the_first_pass():
    state = cluster(node("n0", gpus=8), team(), *queue("flood", 3, since=NOW - 9), *queue("light", 1))
    assert not filtered(state, "flood-0").node
    assert not filtered(state, "flood-1").node
    assert called(state) == ["flood-0", "light-0"]
