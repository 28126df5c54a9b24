"""Who owns a booking, where, and until when."""

import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, WriteReservation
from extender.model.events import Deleted
from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.selectors import Labels, selector_of
from extender.placement.cycle import on_filter
from extender.state.pod_ends import PodEnd, Step
from tests.builders import (
    booking,
    cluster,
    feasible,
    gang,
    gpu_limit,
    hours,
    node,
    owner,
    planned,
    pod,
    run_pass,
    see,
    status,
    team,
    timed,
    where,
    window,
)

STUDENTS = Namespace("alice", Labels(students="true"))
CLASS = booking(on=["a"], duration=hours(3), shared_with=selector_of({"students": "true"}), cron="class")


def student(asks="default/b", **options):
    return pod(
        **{"gpus": 4, "namespace": "alice", "labels": {"run": "big"}, "berth": {"booking": asks} if asks else {}}
        | options
    )


@pytest.mark.parametrize(
    ("asking", "is_owner"),
    [
        pytest.param(student(), True, id="it names the booking"),
        pytest.param(student("default/class"), True, id="it names the series"),
        pytest.param(student(""), False, id="it does not ask"),
        pytest.param(student("default/other"), False, id="it asks for another"),
        pytest.param(student(labels={}), False, id="it does not match owners"),
        pytest.param(student(namespace="mallory"), False, id="its namespace is not let in"),
    ],
)
def test_who_may_use_a_shared_booking(asking, is_owner):
    assert bool(where(cluster(node("a", gpus=8), CLASS, STUDENTS), asking)) == is_owner


def test_sharing_follows_the_namespaces_labels():
    state = cluster(node("a", gpus=8), STUDENTS, CLASS)
    see(state, Namespace("alice", Labels()))
    assert not where(state, student())


def test_a_guest_has_its_booking_cleared_and_is_charged_to_the_bookings_team():
    borrower = pod("borrower", gpus=8, on="a", berth={"interruptible": "true"})
    teams = team("alice", limits=[gpu_limit(0)]), team("teaching", namespaces=["default"], limits=[gpu_limit(8)])
    state = cluster(
        node("a", gpus=8),
        node("b", gpus=8),
        STUDENTS,
        CLASS,
        borrower,
        *teams,
        student(name="s", unschedulable_since=1),
    )
    assert [each.pod.name for each in run_pass(state, 1, Evict)] == ["borrower"]
    state.apply(Deleted(Pod, "borrower"))
    assert feasible(state, state.pods["s"], now=2) == {"a"}
    see(state, student(name="s", on="a", started=2))
    run_pass(state, 2)
    assert not where(state, pod(gpus=1), now=2)
    assert (state.usage.share_of("teaching"), state.usage.share_of("alice")) == (0.5, 1 / 16)


def placed(state, asking, now=1):
    node = on_filter(state, state.apply, asking, ["a", "b"], now).node
    return state.profiles.at(now)[state.nodes.rows[node]].pod_ends[asking.uid].time


LONG = {"gpus": 8, "berth": {"duration": "8h"}}


@pytest.mark.parametrize(
    ("others", "end"),
    [
        pytest.param([], hours(8) + 1, id="nothing follows"),
        pytest.param([booking("next", on=["a"], owners="x", start=hours(4))], 600, id="another booking follows"),
        pytest.param([window(on=["a"], start=hours(4))], 600, id="maintenance follows"),
        pytest.param([team(duration={"max": "1h"})], 600, id="its team may not run so long"),
        pytest.param(
            [team(limits=[gpu_limit(8)]), booking("next", on=["b"], owners="x", start=hours(4))],
            600,
            id="its team's limit is booked",
        ),
    ],
)
def test_an_owner_runs_on_only_where_nothing_is_in_its_way(others, end):
    state = cluster(node("a", gpus=8), node("b", gpus=8), booking(on=["a"], duration=600), *others)
    assert placed(state, owner(**LONG)) == end


def test_room_that_an_owner_runs_on_in_is_not_booked_again_but_lets_its_own_booking_grow():
    first = booking(on=["a"], duration=600)
    running = owner(gpus=8, on="a", berth={"duration": "8h", "runs-on": "true"})
    state = cluster(
        node("a", gpus=8), replace(first, duration=900), running, booking("next", owners="x", duration=60, created=1)
    )
    run_pass(state, 1)
    assert (status(state).end, status(state, "next").start) == (900, hours(8))
    run_pass(state, 1000)
    assert state.profiles.at(1000)[state.nodes.rows["a"]].pod_ends[running.uid] == PodEnd(Step.ENDS, hours(8))


def test_a_gang_that_fits_in_its_booking_lies_wholly_in_it_although_other_nodes_are_free():
    borrower = pod("borrower", gpus=8, on="b", berth={"interruptible": "true"})
    members = gang(2, labels={"run": "big"}, **LONG)
    state = cluster(
        *(node(name, gpus=8) for name in "abc"), booking(on=["a", "b"], count=2, duration=600), borrower, *members
    )
    assert set(planned(state).values()) == {"a", "b"}


def test_future_bookings_share_nodes_so_that_the_rest_take_endless_pods():
    weeks = [
        booking(f"w{week}", gpus=1, count=8, start=hours(168 * week), duration=hours(3), created=week)
        for week in (2, 3)
    ]
    state = cluster(
        *(node(name, gpus=8) for name in "abc"), booking(on=["c"], start=hours(168), duration=hours(3)), *weeks
    )
    run_pass(state, 1)
    assert feasible(state, pod(gpus=8), now=1) == {"a", "b"}


def test_a_pending_booking_behind_an_overdue_pod_is_written_once():
    state = cluster(node("a", gpus=8), timed(10, gpus=8, on="a", grace=30), booking(start=50, duration=hours(1)))
    assert sum(len(run_pass(state, now, WriteReservation)) for now in range(100, 110)) == 1
    assert "at least 30s from now" in status(state).message
