"""With no news, time moves only as the passes ask. So a wake-up that is missing fails a test here."""

from msgspec.structs import replace

from extender.model.actions import Evict, Nominate, WriteReservation, WriteWindowStatus
from extender.model.events import Assumed, Deleted, EvictionRefused, Released
from extender.model.maintenance import Drain, Progress, Turn, TurnState
from extender.model.names import TURN_MARK
from extender.model.pod import Pod
from extender.model.records import DisruptionBudget
from extender.model.selectors import Labels
from tests.builders import (
    REPLICA_SET,
    booking,
    cluster,
    gang,
    node,
    planned,
    pod,
    run_pass,
    see,
    timed,
    waiting,
    window,
)

NOW = 1000


def first_time(state, kind, until=NOW + 9000):
    """When an action of this kind first comes, after the first pass."""
    now = NOW
    while now < until:
        actions = run_pass(state, now)
        if now > NOW and any(isinstance(action, kind) for action in actions):
            return now - NOW
        now = max(actions[-1].at, now + 1)
    return None


def test_a_plan_that_is_partly_bound_lapses():
    members = gang(2, cpu=8)
    state = cluster(node("a"), node("b"), *members)
    see(state, replace(members[0], node=planned(state, NOW)["g-0"]))
    state.apply(Deleted(Pod, "g-1"))
    assert first_time(state, Evict) == 600


def test_a_pod_that_never_binds_is_released():
    state = cluster(node("a"), new := pod())
    state.apply(Assumed(new, "a", NOW))
    assert first_time(state, Released) == 45


def test_a_steered_pod_is_nominated_even_if_its_failure_never_shows():
    state = cluster(node("a"), new := pod())
    state.apply(Assumed(new, "a", NOW, steered=True))
    assert first_time(state, Nominate) == 2


def test_a_window_begins():
    assert first_time(cluster(node("a"), window(on="a", start=NOW + 500, lead_time=60)), WriteWindowStatus) == 440


def test_a_drain_tries_a_refused_eviction_again():
    turns = (Turn("a", TurnState.DRAINING, since=NOW),)
    drain = window(on="a", drain=Drain(), progress=Progress(turns=turns))
    guarded = pod("p", on="a", controller=REPLICA_SET)
    state = cluster(node("a", cordoned=True, annotations=Labels({TURN_MARK: "w"})), drain, guarded)
    see(state, DisruptionBudget("default/b", "default", (), 0))
    state.apply(EvictionRefused("p", NOW))
    assert first_time(state, Evict) == 30


def test_a_waiting_pod_comes_to_hold():
    assert first_time(cluster(node("a"), pod(on="a"), waiting(cpu=8, since=NOW)), WriteReservation) == 120


def test_an_owner_evicts_when_the_pod_in_its_way_becomes_overdue():
    running = [timed(50, gpus=4, on="a", started=NOW), pod(gpus=4, on="a", berth={"interruptible": "true"})]
    state = cluster(node("a", gpus=8), booking(on=["a"], start=NOW + 80), *running)
    see(state, waiting(gpus=8, labels={"run": "big"}, since=NOW))
    assert first_time(state, Evict) == 80
