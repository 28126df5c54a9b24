import random
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from extender.model.events import Deleted
from extender.model.pod import Pod
from extender.model.reasons import Cause
from extender.model.records import DaemonSet, Job
from extender.model.reservation import Kind
from extender.model.resources import GPU
from extender.placement.stack import accepts
from extender.placement.timeline.timeline import Assumptions, Timeline
from tests.builders import (
    DAEMON_SET,
    JOB,
    booking,
    causes,
    cluster,
    feasible,
    hours,
    messages,
    node,
    owner,
    pod,
    run_pass,
    see,
    timed,
    where,
)


def room(state, start, end):
    return Timeline(state, np.array([0]), 0, Assumptions()).room(start, end)[state.nodes.resources[GPU], 0]


def test_intervals_are_half_open():
    state, peaks = cluster(node("a", gpus=8)), []
    for start, end, gpus in [(0, 10, 1), (5, 15, 2), (10, 20, 1), (20, 30, 1)]:
        see(state, booking(f"b{start}", gpus=gpus, start=start, duration=end - start, on=["a"]))
        peaks.append(8 - room(state, start, end))
    assert peaks == [1, 3, 3, 1]


def test_room_is_never_negative():
    assert room(cluster(node("a", gpus=8), pod(gpus=4, on="a"), booking(on=["a"])), 0, 10) == 0


@pytest.mark.parametrize(
    ("options", "fits"),
    [
        pytest.param({"berth": {"duration": "2h"}}, True, id="ends as it starts"),
        pytest.param({"berth": {"duration": "2h"}, "grace": 1}, False, id="the grace period counts"),
        pytest.param({}, False, id="no end"),
        pytest.param({"deadline": hours(1)}, True, id="its own deadline"),
        pytest.param({"controller": JOB}, True, id="its job's deadline"),
        pytest.param({"berth": {"interruptible": "TRUE"}}, True, id="interruptible"),
        pytest.param({"berth": {"interruptible": "true"}, "grace": 601}, False, id="interruptible, but slow to exit"),
        pytest.param({"priority": 1000}, False, id="priority does not displace a booking"),
        pytest.param({"labels": {"run": "big"}}, True, id="an owner, early"),
        pytest.param({"labels": {"run": "big"}, "namespace": "other"}, False, id="another namespace"),
    ],
)
def test_who_may_use_room_before_a_booking(options, fits):
    state = cluster(node("a", gpus=8), booking(start=hours(2), duration=hours(1), on=["a"]), Job(JOB.uid, hours(1)))
    assert causes(state, pod(gpus=8, **options)) == (set() if fits else {Cause.BOOKED})


def test_another_namespaces_booking_is_not_named():
    state = cluster(node("a", gpus=8), booking("secret", on=["a"]))
    assert "secret" in messages(state, pod(gpus=1))
    assert "secret" not in messages(state, pod(gpus=1, namespace="other"))


def test_an_owner_is_not_counted_twice_and_goes_to_its_booking_first():
    state = cluster(node("a", gpus=8), node("b", gpus=8), pod(gpus=4, on="b"), booking(gpus=4, on=["a"]))
    assert where(state, owner(gpus=4)) == "a"
    see(state, owner(gpus=4, on="a"))
    assert feasible(state, pod(gpus=4)) == {"a", "b"}


def test_an_early_owner_respects_the_booking_before_its_own():
    state = cluster(
        node("a", gpus=8), booking("first", start=10, duration=10, owners="x", on=["a"]), booking(start=20, on=["a"])
    )
    assert [where(state, owner(gpus=8), now) for now in (0, 19, 20)] == ["", "", "a"]


class Naive:
    """The same rules, second by second, for strangers and bookings."""

    HORIZON = 400

    def __init__(self, state):
        self.state = state

    def profile(self, name, second):
        profile = Counter()
        for each in self.state.pods.values():
            if each.node == name and second < each.started + (each.annotations.duration or 10**9) + each.grace:
                profile.update(dict(each.requests))
        for reservation in self.state.reservations.by_kind[Kind.BOOKING].values():
            if reservation.status.assignments and reservation.status.start <= second < reservation.status.end:
                profile.update(
                    reservation.room_of(
                        [assignment for assignment in reservation.status.assignments if assignment.node == name]
                    )
                )
        return profile

    def how_many_fit(self, name, requests, start, end):
        has = Counter(dict(self.state.nodes.get(name).allocatable))
        profiles = [self.profile(name, second) for second in range(start, min(end, self.HORIZON))]
        return min(
            (has[resource] - profile[resource]) // amount for profile in profiles for resource, amount in requests
        )


@pytest.mark.parametrize("seed", range(25))
def test_no_node_is_promised_more_than_it_has(seed):
    rng, names = random.Random(seed), "abc"
    state = cluster(*(node(name, cpu=rng.choice([4, 8]), gpus=rng.choice([4, 8])) for name in names))
    naive = Naive(state)
    for now in range(0, 60, 2):
        for each in list(state.pods.values()):
            if now >= each.started + (each.annotations.duration or 10**9) + each.grace or rng.random() < 0.03:
                state.apply(Deleted(Pod, each.uid))
        size, length = {"cpu": rng.randint(1, 3), "gpus": rng.randint(0, 4)}, rng.randint(1, 25)
        if rng.random() < 0.35:
            run_pass(state, now)
            made = booking(
                f"b{now}", **size, count=rng.randint(1, 3), start=now + rng.randint(0, 20), duration=length, created=now
            )
            slot = made.slots[0]
            fits = (
                sum(max(naive.how_many_fit(n, slot.room, made.start, made.start + length), 0) for n in names)
                >= slot.count
            )
            see(state, made)
            run_pass(state, now)
            assert bool(state.reservations.live[made.key].status.assignments) == fits
        else:
            new = timed(length, grace=rng.randint(0, 2), **size) if rng.random() < 0.9 else pod(**size)
            end = now + (new.annotations.duration or 10**9) + new.grace
            assert feasible(state, new, now) == {n for n in names if naive.how_many_fit(n, new.requests, now, end) > 0}
            assert feasible(state, new, now) == {n for n in names if accepts(state, new, n, now)}
            if chosen := where(state, new, now):
                see(state, replace(new, node=chosen, started=now))
        for name in names:
            assert naive.how_many_fit(name, state.nodes.get(name).allocatable, now, now + 60) >= 0


CRITICAL = 2_000_000_000


@pytest.mark.parametrize(
    ("options", "is_exempt"),
    [
        pytest.param({"controller": DAEMON_SET}, True, id="a daemon"),
        pytest.param({"controller": DAEMON_SET, "gpus": 1}, False, id="a daemon that asks for a GPU"),
        pytest.param({"controller": DAEMON_SET, "namespace": "other"}, False, id="another namespace's DaemonSet"),
        pytest.param({"controller": replace(DAEMON_SET, uid="made-up")}, False, id="a DaemonSet that does not exist"),
        pytest.param({"priority": CRITICAL, "namespace": "kube-system"}, True, id="critical in kube-system"),
        pytest.param({"priority": CRITICAL, "namespace": "kube-system", "gpus": 1}, False, id="that, with a GPU"),
        pytest.param({"priority": CRITICAL}, False, id="critical elsewhere"),
    ],
)
def test_who_is_exempt_from_a_booking(options, is_exempt):
    state = cluster(node("a", gpus=8), booking(whole=True, on=["a"]), DaemonSet(DAEMON_SET.uid, "default"))
    assert causes(state, pod(**options)) == (set() if is_exempt else {Cause.BOOKED})


def test_a_daemon_is_exempt_only_while_its_daemon_set_exists():
    state = cluster(node("a"), pod("agent", on="a", controller=DAEMON_SET))
    assert not state.nodes.exempt.any()
    see(state, DaemonSet(DAEMON_SET.uid, "default"))
    assert state.pods["agent"].ignores_reservations
    assert state.nodes.exempt.any()
    state.apply(Deleted(DaemonSet, DAEMON_SET.uid))
    assert not state.nodes.exempt.any()
