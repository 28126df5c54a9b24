"""Something happens at each step of a pass in turn, while a search is under way."""

from itertools import count

import numpy as np
import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, WriteReservation, WriteWindowStatus
from extender.model.events import Assumed, Deleted
from extender.model.maintenance import Drain, Progress, Turn, TurnState, Window
from extender.model.names import TURN_MARK
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.reservation import Kind, Reservation, Slot
from extender.model.resources import GPU, parse_resources
from extender.model.selectors import Labels
from extender.placement.planner import plan
from extender.placement.stack import accepts
from extender.placement.steps import run_to_end
from extender.placement.timeline.reader import TimelineReader
from extender.placement.timeline.timeline import Assumptions, Timeline
from tests.builders import (
    JOB,
    REPLICA_SET,
    apply,
    booked_nodes,
    booking,
    cluster,
    gang,
    hours,
    node,
    planned,
    pod,
    run_pass,
    see,
    status,
    timed,
    waiting,
    window,
)

NOW = 1000


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("extender.placement.timeline.reader.PART", 2)
    monkeypatch.setattr("extender.placement.maintenance.lifecycle._NODES_AT_ONCE", 1)


def nodes(names):
    return [node(name, gpus=8) for name in names]


def disturbed(objects, disturb):
    """For each step of the pass: the state if `disturb` comes just then, and the actions that follow it."""
    for step in count(1):
        state, actions = cluster(*objects), []
        for action in plan(state, NOW):
            apply(state, action)
            actions.append(action)
            if len(actions) == step:
                disturb(state)
        if len(actions) < step:
            assert step > 5, "the search never paused"
            return
        yield state, actions[step:]


def fill(name):
    def as_a_verb_would(state):
        if accepts(state, endless := pod("endless", gpus=8), name, NOW):
            state.apply(Assumed(endless, name, NOW))

    return as_a_verb_would


def test_a_survey_gives_the_room_as_it_is_now_whenever_it_was_read():
    state = cluster(*nodes("abcde"), timed(50, gpus=2, on="b"), timed(90, gpus=3, on="e", name="leaves"))
    rows, resource_rows = np.arange(5), np.arange(len(state.nodes.resources))
    reader = TimelineReader(state, rows, 0, Assumptions(), resource_rows)
    run_to_end(reader.read())
    see(state, pod(gpus=1, on="a"), booking(gpus=4, start=20, duration=10, on=["c"]))
    state.apply(Deleted(Pod, "leaves"))
    room = reader.room(10, 60)[:, rows]
    assert len(reader.parts) == 3
    assert room[state.nodes.resources[GPU]].tolist() == [7, 6, 4, 8, 8]
    assert (room == Timeline(state, rows, 0, Assumptions()).room(10, 60)).all()


@pytest.mark.parametrize("kinds", [1, 6])
@pytest.mark.parametrize("start", [None, NOW + 100])
def test_a_booking_never_gets_room_that_a_pod_took_during_its_search(kinds, start):
    slots = tuple(Slot(count=1, requests=parse_resources({GPU: 8, "cpu": i + 1})) for i in range(kinds))
    objects, taken = [*nodes("abcdefg"), booking(slots=slots, start=start, duration=60)], set()
    for state, _ in disturbed(objects, fill("a")):
        taken.add("endless" in state.assumed)
        assert len(booked_nodes(state)) == kinds
        assert ("a" in booked_nodes(state)) != ("endless" in state.assumed)
    assert taken == {True, False}


def test_a_gang_is_never_planned_onto_room_that_a_pod_took_during_its_search():
    for state, _ in disturbed([*nodes("abcde"), *gang(2, gpus=8, since=NOW)], fill("a")):
        assert len({choice.node for choice in state.assumed.values()}) == len(state.assumed) >= 2


def test_a_booking_that_is_deleted_during_its_search_is_not_granted():
    for state, later in disturbed(
        [*nodes("abcde"), booking(count=2)], lambda s: s.apply(Deleted(Reservation, "default/b"))
    ):
        assert not state.reservations.live
        assert not [action for action in later if isinstance(action, WriteReservation)]
    assert run_pass(cluster(*nodes("abcde"), booking(count=2)), NOW, WriteReservation)


def test_a_younger_booking_does_not_pass_one_whose_search_was_cut_short():
    objects = [*nodes("abc"), node("spare"), booking("old", count=3, created=1), booking("young", count=3, created=2)]
    for state, _ in disturbed(objects, lambda state: state.apply(Deleted(Node, "spare"))):
        run_pass(state, NOW)
        assert (booked_nodes(state, "old"), booked_nodes(state, "young")) == (["a", "b", "c"], [])


@pytest.mark.parametrize(
    "disturb",
    [
        lambda state: state.apply(Deleted(Node, "a")),
        lambda state: see(state, *(node(f"more-{i}") for i in range(20))),
        lambda state: see(state, node("odd", more={"example.com/odd": 1})),
    ],
    ids=["a node goes", "the table grows", "a resource is new"],
)
def test_the_next_pass_finishes_what_a_change_of_nodes_cut_short(disturb):
    busy = [timed(100, gpus=1, on=name, started=NOW) for name in "abcde"]
    drain = window(on="de", drain=Drain(), start=NOW + 9000)
    objects = [*nodes("abcde"), *busy, booking(start=NOW + 500, duration=60), waiting(gpus=8), drain]
    for state, _ in disturbed(objects, disturb):
        run_pass(state, NOW)
        (hold,) = state.reservations.by_kind[Kind.HOLD].values()
        assert all(map(state.nodes.get, [*booked_nodes(state), hold.status.assignments[0].node]))
        assert len(state.windows.live["w"].progress.turns) == 2


def test_a_window_that_is_paused_or_deleted_while_its_line_is_drawn_up_begins_no_turn():
    drain = window(on="abcde", drain=Drain())
    paused = replace(drain, drain=Drain(paused=True))
    for disturb in (lambda state: see(state, paused), lambda state: state.apply(Deleted(Window, "w"))):
        for _, later in disturbed([*nodes("abcde"), drain], disturb):
            assert not [action for action in later if isinstance(action, WriteWindowStatus)]
    assert run_pass(cluster(*nodes("abcde"), drain), NOW, WriteWindowStatus)[0].progress.turns[0].is_under_way


def test_nobody_is_evicted_for_a_gang_that_loses_a_member_while_victims_are_sought():
    low = [pod(gpus=8, on=name, controller=JOB) for name in "abc"]

    def lose_a_member(state):
        if not state.evictions.asked:
            state.apply(Deleted(Pod, "g-0"))

    outcomes = set()
    for state, later in disturbed([*nodes("abc"), *low, *gang(3, gpus=8, priority=5, since=NOW)], lose_a_member):
        outcomes.add(len(state.evictions.asked))
        assert "g-0" in state.pods or not [action for action in later if isinstance(action, Evict)]
    assert outcomes == {0, 3}


def test_a_booking_starts_at_the_end_of_a_pod_that_took_its_room_during_the_search():
    def start_a_short_pod(state):
        if accepts(state, short := timed(60, gpus=8), "a", NOW):
            state.apply(Assumed(short, "a", NOW))

    objects = [*nodes("ab"), timed(hours(168), gpus=8, on="b", started=NOW), booking(duration=600)]
    assert {status(state).start for state, _ in disturbed(objects, start_a_short_pod)} == {NOW, NOW + 60}


def test_a_node_that_leaves_the_pool_while_the_line_is_drawn_up_gets_no_turn():
    def relabel(state):
        see(state, *(replace(node(name), labels=Labels()) for name in "bc"))

    for state, _ in disturbed([*nodes("abcde"), window(on="abcde", drain=Drain())], relabel):
        assert [turn.node for turn in state.windows.live["w"].progress.turns if turn.is_under_way] == ["a"]


def test_a_drain_evicts_nobody_once_its_window_is_deleted():
    turns = tuple(Turn(name, TurnState.DRAINING, since=NOW) for name in "abc")
    drain = window(on="abc", drain=Drain(max_unavailable=3), progress=Progress(turns=turns))
    cordoned = [node(name, cordoned=True, annotations=Labels({TURN_MARK: "w"})) for name in "abc"]
    objects, evicted = [*cordoned, drain, *(pod(on=name, controller=REPLICA_SET) for name in "abc")], set()
    for state, later in disturbed(objects, lambda state: state.apply(Deleted(Window, "w"))):
        evicted.add(len(state.evictions.asked))
        assert not [action for action in later if isinstance(action, Evict)]
    assert evicted == {0, 1, 2, 3}


def test_a_victim_that_ends_during_the_search_frees_its_room_only_once():
    low = [pod(name, gpus=8, on=name) for name in "ab"]
    objects = [*nodes("ab"), *low, *gang(2, gpus=8, priority=5, since=NOW)]
    for state, _ in disturbed(objects, lambda state: state.apply(Deleted(Pod, "a"))):
        assert not any(each.node_backoffs for each in state.attempts.values())
        assert sorted(planned(state, NOW).values()) == ["a", "b"]


def test_nobody_is_evicted_from_a_node_on_which_a_neighbour_has_just_made_room():
    def end_the_neighbours(state):
        for name in "" if state.evictions.asked else "ab":
            state.apply(Deleted(Pod, f"high-{name}"))

    pods = [pod(f"{rank}-{on}", gpus=4, on=on, priority=p) for rank, p in (("low", 0), ("high", 9)) for on in "ab"]
    for state, _ in disturbed([*nodes("ab"), *pods, *gang(2, gpus=4, priority=5, since=NOW)], end_the_neighbours):
        assert bool(state.evictions.asked) == ("high-a" in state.pods)


def test_a_pod_that_is_placed_during_its_search_holds_no_other_node():
    holder = waiting("holder", gpus=8)
    for _, later in disturbed([*nodes("abc"), holder], lambda state: state.apply(Assumed(holder, "c", NOW))):
        assert not [action for action in later if isinstance(action, WriteReservation)]
    assert run_pass(cluster(*nodes("abc"), holder), NOW, WriteReservation)
