import pytest

from extender.model.actions import RequeueAt, WriteReservation
from extender.model.pod import Controller
from extender.model.reasons import Cause
from extender.model.records import DaemonSet, Job, Namespace, ReplicaSet, StatefulSet
from extender.model.selectors import Labels
from extender.model.times import FOREVER
from extender.placement.cycle import on_filter
from tests.builders import (
    DAEMON_SET,
    JOB,
    REPLICA_SET,
    booking,
    causes,
    cluster,
    feasible,
    gang,
    hours,
    messages,
    node,
    owner,
    pod,
    run_pass,
    see,
    team,
    waiting,
    where,
)

A = {"namespace": "a"}
LIMITS = {"default": "1h", "max": "3h"}
STATEFUL_SET = Controller("StatefulSet", "notebook", "notebook-uid")
OWNERS = (ReplicaSet("web-uid", 0), StatefulSet("notebook-uid", 0), DaemonSet("agent-uid", "a"), Job("batch-uid"))


def recorded(state, one, now=100):
    assert on_filter(state, state.apply, one, ["n"], now).node
    return state.assumed[one.uid].duration


@pytest.mark.parametrize(
    ("name", "options", "duration"),
    [
        pytest.param("a", {}, 3600, id="a bare pod"),
        pytest.param("a", {"controller": JOB}, 3600, id="a Job's"),
        pytest.param("a", {"berth": {"duration": "2h"}}, None, id="one that states its own"),
        pytest.param("a", {"deadline": 60}, None, id="one with a deadline"),
        pytest.param("a", {"controller": REPLICA_SET}, None, id="a ReplicaSet's"),
        pytest.param("a", {"controller": DAEMON_SET}, None, id="a DaemonSet's"),
        pytest.param("a", {"controller": Controller("ReplicaSet", "x", "x")}, 3600, id="a made-up ReplicaSet's"),
        pytest.param("a", {"controller": STATEFUL_SET}, 3600, id="a StatefulSet's under its own Team"),
        pytest.param("default", {"controller": STATEFUL_SET}, None, id="a StatefulSet's under default"),
        pytest.param("default", {"namespace": "kube-system"}, None, id="one in kube-system"),
        pytest.param("default", {"namespace": "berth-system"}, None, id="one in Berth's namespace"),
    ],
)
def test_who_gets_the_default(name, options, duration):
    state = cluster(node("n"), team(name, duration=LIMITS), *OWNERS)
    assert recorded(state, pod(**A | options)) == duration


def test_the_longest_stands_in_for_a_missing_default_and_lets_a_pod_backfill():
    state = cluster(node("n", gpus=8), team("a", duration={"max": "1h"}), booking(on=["n"], start=hours(2)))
    assert not where(state, pod(gpus=8, namespace="other"))
    assert recorded(state, pod(gpus=8, **A)) == 3600


@pytest.mark.parametrize("stated", [{"berth": {"duration": "4h"}}, {"deadline": hours(4)}])
def test_a_pod_that_states_too_long_waits_and_is_told_why(stated):
    state = cluster(node("n"), team("a", duration=LIMITS))
    assert "longer duration than the limit of 3h of team a" in messages(state, pod(**stated, **A))
    members = gang(2, **stated, **A)
    see(state, *members)
    assert not run_pass(state, 200, WriteReservation)
    assert "longer duration than the limit of 3h" in messages(state, members[0])


def test_an_owner_is_exempt_only_inside_its_booking():
    state = cluster(node("n", gpus=8), node("m", gpus=8), team("a", duration=LIMITS), booking(gpus=4, on=["n"], **A))
    assert feasible(state, owner(gpus=4, berth={"duration": "9h"}, **A)) == {"n"}
    assert recorded(state, owner(gpus=4, **A)) is None
    assert recorded(state, owner(gpus=4, **A)) == 3600


def test_an_owner_that_would_end_before_its_booking_starts_gets_the_default():
    theirs = booking("theirs", gpus=8, on=["n"], start=hours(2), duration=hours(1), namespace="other")
    own = booking(gpus=4, on=["n"], start=hours(4), **A)
    state = cluster(node("n", gpus=8), team("a", duration=LIMITS), theirs, own)
    assert recorded(state, owner(gpus=4, **A)) == 3600


def test_an_owner_that_gets_no_default_cannot_backfill_by_it():
    theirs = booking("theirs", gpus=0, cpu=8, on=["n"], start=hours(2), duration=hours(1), namespace="other")
    own = booking(gpus=4, on=["n"], start=0, duration=hours(4), **A)
    state = cluster(node("n", cpu=8, gpus=8), team("a", duration=LIMITS), theirs, own)
    assert where(state, pod(cpu=4, **A), now=100) == "n"
    assert not where(state, owner(cpu=4, gpus=4, **A), now=100)
    assert "booked" in messages(state, owner(cpu=4, gpus=4, **A), now=100)


def test_a_later_team_gives_a_running_pod_no_end():
    running = pod(on="n", **A)
    state = cluster(node("n"), running, team("a", duration=LIMITS))
    assert state.run_time(running) == FOREVER


def test_a_new_pod_waits_until_the_watch_has_shown_its_controller_and_namespace():
    state = cluster(node("n"), team("a", duration=LIMITS))
    replica = waiting(controller=REPLICA_SET, since=100, **A)
    see(state, replica)
    assert causes(state, replica, now=101) == {Cause.PREPARING}
    assert run_pass(state, 101, RequeueAt) == [RequeueAt(105)]
    see(state, OWNERS[0])
    assert recorded(state, replica, now=101) is None

    see(state, team("b", namespaceSelector={"matchLabels": {"team": "b"}}))
    assert not where(state, pod(namespace="new", created=100), now=101)
    see(state, Namespace("new", Labels()))
    assert where(state, pod(namespace="new", created=100), now=101)
