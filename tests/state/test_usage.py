import math

import pytest
from msgspec.structs import replace

from extender.model.events import Assumed, Deleted, Metered, TermChanged
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.reservation import Reservation
from extender.model.selectors import Labels
from extender.model.team import Team
from extender.model.usage import DAY
from extender.placement.queue.metering import meter_usage
from extender.simulate.clock import Clock
from tests.builders import booking, cluster, node, owner, pod, policy, run_pass, see, team

WEEK = 7 * DAY


def meter(state, now):
    for event in meter_usage(state, now):
        state.apply(event)
    return state


def metered(*objects):
    return meter(cluster(node("a", gpus=8), team(), *objects), 0)


def accrued(share, seconds, half_life=WEEK):
    return pytest.approx(share * half_life / math.log(2) * (1 - 0.5 ** (seconds / half_life)))


def test_usage_grows_by_the_formula_and_halves_each_half_life():
    state = metered(pod("p", gpus=4, on="a"))
    assert state.usage.of_tenant("default", DAY) == accrued(0.5, DAY)
    state.apply(Deleted(Pod, "p"))
    meter(state, DAY)
    assert 2 * state.usage.of_namespace("default", DAY + WEEK) == accrued(0.5, DAY)


@pytest.mark.parametrize(
    ("running", "share"),
    [
        pytest.param(pod(cpu=6, gpus=2, on="a"), 0.75, id="cpu dominates"),
        pytest.param(pod(memory="32Gi", on="a"), 0.5, id="memory dominates"),
        pytest.param(pod(more={"example.com/licence": 1}, on="a"), 0.125, id="other resources do not count"),
        pytest.param(pod(gpus=4, on="a", scheduler="other", berth={"interruptible": "true"}), 0.5, id="any pod counts"),
        pytest.param(pod(gpus=4), 0, id="one that waits does not"),
    ],
)
def test_the_share_is_the_dominant_one(running, share):
    state = metered(node("a", gpus=8, more={"example.com/licence": 1}), running)
    assert state.usage.share_of("default") == share


def test_a_team_has_the_dominant_share_of_its_namespaces_together():
    pods = pod(cpu=4, on="a", namespace="x"), pod(cpu=1, gpus=4, on="a", namespace="y")
    assert metered(team("both", namespaces=["x", "y"]), *pods).usage.share_of("both") == 5 / 8


def test_a_booking_counts_from_its_start_and_its_owner_once():
    state = metered(booking(gpus=4, on="a", start=100, duration=100))
    assert state.usage.share_of("default") == 0
    state.apply(Assumed(owner(gpus=2), "a", 110))
    assert meter(state, 110).usage.share_of("default") == 0.5
    see(state, owner(gpus=2, on="a", started=120, deleted_by=150))
    assert meter(state, 120).usage.share_of("default") == 0.5
    assert state.usage.of_tenant("default", 200) == accrued(0.5, 100)
    assert meter(state, 200).usage.share_of("default") == 0.25


def test_a_deleted_booking_stops_counting():
    state = metered(booking(whole=True, on="a"))
    assert state.usage.share_of("default") == 1
    state.apply(Deleted(Reservation, "default/b"))
    assert meter(state, 10).usage.share_of("default") == 0


def test_nodes_that_come_and_go_change_the_rate_and_not_the_past():
    state = metered(pod(gpus=8, on="a"))
    version = state.usage.version
    see(state, node("b", gpus=8))
    assert meter(state, DAY).usage.share_of("default") == 0.5
    assert state.usage.of_tenant("default", DAY) == accrued(1, DAY)
    assert state.usage.version != version
    for name in "ab":
        state.apply(Deleted(Node, name))
    assert meter(state, DAY).usage.share_of("default") == 0


def test_a_new_half_life_counts_from_the_edit():
    state = metered(pod("p", gpus=8, on="a"))
    state.apply(Deleted(Pod, "p"))
    see(state, policy(fairShare={"halfLife": "1d"}))
    assert 2 * meter(state, DAY).usage.of_tenant("default", 2 * DAY) == accrued(1, DAY)


def test_a_namespace_takes_its_usage_to_its_new_team():
    state = metered(team("old", namespaces=["x", "y"]), pod(gpus=4, on="a", namespace="x"))
    see(state, team("old", namespaces=["y"]), team("new", namespaces=["x"]))
    usage = meter(state, DAY).usage
    assert (usage.share_of("old"), usage.of_tenant("old", DAY)) == (0, 0)
    assert usage.of_tenant("new", 2 * DAY) == accrued(0.5, 2 * DAY)


def test_deleting_a_namespace_does_not_shed_its_usage():
    selecting = team("t", namespaceSelector={"matchLabels": {"team": "t"}})
    state = metered(
        selecting, Namespace(key="x", labels=Labels({"team": "t"})), pod("p", gpus=8, on="a", namespace="x")
    )
    state.apply(Deleted(Pod, "p"))
    state.apply(Deleted(Namespace, "x"))
    assert meter(state, DAY).usage.of_tenant("t", DAY) == accrued(1, DAY)


def test_a_finished_pod_that_is_listed_again_counts_once():
    state = metered()
    done = pod(gpus=8, on="a", started=10, finished=True, stopped=20)
    for now in (20, 30):
        see(state, done)
        meter(state, now)
    assert state.usage.of_tenant("default", 30) == pytest.approx(10, rel=1e-3)


def test_nothing_is_metered_before_the_first_team_or_after_the_last():
    state = cluster(node("a", gpus=8), pod(gpus=8, on="a"))
    assert run_pass(state, 0, Metered) == []
    see(state, team())
    run_pass(state, DAY)
    state.apply(Deleted(Team, "default"))
    run_pass(state, 2 * DAY)
    assert state.usage.of_tenant("default", 2 * DAY) == accrued(1, DAY)
    assert state.usage.share_of("default") == 0
    assert run_pass(state, 3 * DAY, Metered) == []


def test_a_follower_does_not_meter():
    state = metered(pod(gpus=8, on="a"))
    state.apply(TermChanged(10))
    assert not state.usage.is_running
    assert state.usage.share_of("default") == 0


def test_a_fork_meters_by_itself():
    running = owner(gpus=8, on="a")
    state = metered(running, booking(gpus=4, on="a"))
    fork = state.fork()
    see(fork, replace(running, finished=True))
    assert (meter(fork, 10).usage.share_of("default"), meter(state, 10).usage.share_of("default")) == (0.5, 1)


def test_the_simulator_meters_starts_and_ends_without_a_pass():
    clock = Clock(cluster(node("a", gpus=8), team()), 0, lambda _: DAY)
    clock.submit(pod(gpus=4))
    clock.advance(DAY)
    assert 2 * clock.state.usage.of_tenant("default", DAY + WEEK) == accrued(0.5, DAY)
