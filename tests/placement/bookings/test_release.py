import pytest

from extender.model.actions import RequeueAt, WriteReservation
from extender.model.events import Deleted
from extender.model.pod import Pod
from extender.model.reservation import Phase
from extender.model.times import FOREVER
from extender.state.pod_ends import Step
from tests.builders import booking, cluster, gang, node, owner, pod, run_pass, see, status, team, waiting, where


def idle(*objects, **options):
    options = {"on": ["a"], "start": 100, "duration": 1000, "release_after": 60} | options
    state = cluster(node("a", gpus=8), booking(**options), *objects)
    run_pass(state, 100)
    return state


def test_an_idle_booking_is_released_on_time_and_for_good():
    state = idle()
    assert status(state).idle_since == 100
    assert run_pass(state, 130, RequeueAt) == [RequeueAt(160)]
    run_pass(state, 160)
    assert (status(state).phase, status(state).reason, status(state).end) == (Phase.EXPIRED, "Released", 160)
    assert where(state, pod(gpus=8), now=160)
    assert not run_pass(state, 170, WriteReservation)


BIG = {"labels": {"run": "big"}}


@pytest.mark.parametrize(
    ("pods", "is_idle"),
    [
        pytest.param([owner(gpus=1, on="a")], False, id="an owner runs"),
        pytest.param([owner(on="a")], True, id="an owner without GPUs runs"),
        pytest.param(
            [pod(gpus=8, on="a", deleted_by=150, grace=50), waiting(gpus=8, **BIG)], False, id="one waits for its room"
        ),
        pytest.param([waiting(gpus=9, **BIG)], True, id="one is too large"),
        pytest.param([waiting(gpus=1, gated=True, **BIG)], True, id="one is gated"),
        pytest.param([waiting(gpus=1, volume_claims=("missing",), **BIG)], True, id="one lacks its volume"),
        pytest.param(gang(2, count=1, gpus=1, **BIG), True, id="a gang lacks a member"),
    ],
)
def test_what_counts_as_idle(pods, is_idle):
    assert (status(idle(*pods)).idle_since is not None) == is_idle


def test_an_owner_or_a_risk_breaks_the_idleness():
    state = idle()
    see(state, owner(name="brief", gpus=1, on="a", started=120))
    run_pass(state, 120)
    state.apply(Deleted(Pod, "brief"))
    run_pass(state, 130)
    assert status(state).idle_since == 130
    see(state, node("a", gpus=8, cordoned=True))
    run_pass(state, 500)
    assert (status(state).phase, status(state).idle_since) == (Phase.ACTIVE, None)
    assert "at risk" in status(state).message


def test_a_teams_value_is_the_default_and_the_most_for_new_bookings_with_an_end():
    bookings = [
        booking("old", gpus=1, on=["a"], duration=900),
        booking("plain", gpus=1, duration=900),
        booking("slow", gpus=1, duration=900, release_after=600),
        booking("quick", gpus=1, duration=900, release_after=10),
        booking("guarantee", gpus=1),
    ]
    state = cluster(node("a", gpus=8), team(bookings={"releaseAfter": 60}), *bookings)
    run_pass(state, 0)
    assert [state.reservations.live[each.key].longest_idle for each in bookings] == [FOREVER, 60, 60, 10, FOREVER]


def test_an_owner_without_gpus_that_starts_at_the_last_moment_still_ends_with_the_booking():
    state = idle()
    see(state, owner(name="late", on="a", started=160))
    run_pass(state, 160)
    run_pass(state, 161)
    assert (status(state).reason, state.profiles.at(161)[state.nodes.rows["a"]].pod_ends["late"].step) == (
        "Released",
        Step.OVERDUE,
    )
