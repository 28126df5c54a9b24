"""Random clusters, with watch events and verbs applied between the steps of each planning pass."""

import pytest

from extender.model.actions import Evict, Nominate, WriteReservation
from extender.model.events import Assumed, Released
from extender.placement.planner import plan
from extender.placement.stack import accepts
from extender.simulate.clock import Clock
from extender.simulate.forecast import forecast
from extender.state.cache import Cache
from tests.builders import apply, booking, cluster, gang, node, pod, run_pass, see, status, waiting
from tests.world import World

SEEDS = range(30)
ROUNDS = 20


@pytest.mark.parametrize("seed", SEEDS)
def test_promises_are_kept_whatever_happens_during_a_pass(seed, monkeypatch):
    monkeypatch.setattr("extender.placement.timeline.reader.PART", 2)
    world = World(seed)
    for turn in range(1, ROUNDS + 1):
        world.now += world.pick(0, 1, 5, 20, 20, 50, 300)
        for _ in range(6):
            world.happen()
        world.run_pass(disturbance=0.2)
        world.check_caches()
        if turn % 5 == 0:
            world.check_rest()


@pytest.mark.parametrize("step", range(8))
def test_a_pod_that_binds_at_any_step_before_a_grant_keeps_the_booking_out(step):
    state = cluster(node("a", gpus=8), booking(start=500, duration=600, release_after=60))
    for number, action in enumerate(plan(state, 1)):
        apply(state, action)
        if number == step and not status(state).assignments:
            see(state, pod("first", on="a", gpus=8))
    assert bool(status(state).assignments) != ("first" in state.pods)


def history(seed):
    """Every write of a world in which nothing happens during a pass, since caches change how often one pauses."""
    world, writes = World(seed), []
    for _ in range(ROUNDS):
        world.now += world.pick(0, 1, 5, 20, 20, 50, 300)
        for _ in range(10):
            world.happen()
        writes += world.run_pass(disturbance=0) + world.run_pass(disturbance=0)
    return writes


@pytest.mark.parametrize("seed", range(20))
def test_caches_change_no_decision(seed, monkeypatch):
    cached = history(seed)
    monkeypatch.setattr(Cache, "enabled", False)
    assert history(seed) == cached
    assert len(cached) > 20


@pytest.mark.parametrize("seed", range(10))
def test_a_fork_decides_as_its_state_does_and_leaves_it_alone(seed):
    world = World(seed)
    for _ in range(200):
        world.happen()
    world.run_pass(disturbance=0)
    world.now += 100
    untouched = set(run_pass(world.state.fork(), world.now, WriteReservation | Evict | Nominate))
    forecast(world.state, list(world.state.unschedulable), world.now)
    assert set(run_pass(world.state, world.now, WriteReservation | Evict | Nominate)) == untouched


@pytest.mark.parametrize("seed", range(10))
def test_every_bind_of_the_simulator_passes_the_live_checks(seed, monkeypatch):
    world, binds = World(seed), []
    for _ in range(200):
        world.happen()
    bind, start_gang = Clock._bind_single, Clock._start_gang

    def accepted(clock, pods):
        fork = clock.state.fork()
        for each, _ in pods:
            fork.apply(Released(each.uid))
        for each, name in pods:
            binds.append(accepts(fork, each, name, clock.now))
            fork.apply(Assumed(each, name, clock.now))

    def bind_checked(clock, each, name):
        accepted(clock, [(each, name)])
        bind(clock, each, name)

    def start_checked(clock, key, nodes):
        accepted(clock, [(clock.state.pods[uid], nodes[uid]) for uid in nodes if not clock.state.is_bound(uid)])
        start_gang(clock, key, nodes)

    monkeypatch.setattr(Clock, "_bind_single", bind_checked)
    monkeypatch.setattr(Clock, "_start_gang", start_checked)
    see(world.state, node("spare", cpu=64, gpus=64), waiting(), *gang(2, "last"))
    forecast(world.state, list(world.state.unschedulable), world.now)
    assert set(binds) == {True}
