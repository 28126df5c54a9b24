import pytest

from extender.model.maintenance import Drain, Mode, NodeClaim, Sign
from extender.model.pod import NodeRequirements
from extender.model.reservation import Kind
from extender.model.selectors import Toleration
from extender.model.times import format_time
from extender.placement.stack import place
from tests.builders import (
    DAEMON_SET,
    booked_nodes,
    booking,
    cluster,
    feasible,
    hours,
    messages,
    node,
    pod,
    policy,
    ranking,
    run_pass,
    see,
    status,
    timed,
    waiting,
    where,
    window,
)


def test_none_then_later_then_sooner_then_unknown_and_never_draining():
    state = cluster(
        node("a", sign=Sign(Mode.DRAINING)),
        node("b"),
        NodeClaim("b-claim", "b", Sign(Mode.SCHEDULED)),
        node("c"),
        window("sooner", on="c", start=hours(1)),
        node("d", sign=Sign(Mode.SCHEDULED, hours(2))),
        node("e"),
    )
    assert ranking(state, pod()) == ["e", "d", "c", "b"]


@pytest.mark.parametrize(
    ("start", "new", "order"),
    [
        pytest.param(hours(1), timed(3240), "ab", id="ends before the lead time"),
        pytest.param(hours(1), timed(3600), "ba", id="ends within the lead time"),
        pytest.param(hours(1), timed(3601), "b", id="runs into the window"),
        pytest.param(hours(1), timed(3601, berth={"interruptible": "true"}), "ba", id="interruptible"),
        pytest.param(hours(1), pod(deadline=hours(9)), "ba", id="a deadline is no stated duration"),
        pytest.param(hours(73), pod(), "ab", id="beyond the horizon"),
        pytest.param(360, timed(1), "b", id="in the lead time"),
        pytest.param(0, pod(controller=DAEMON_SET, scheduler="other"), "ba", id="a daemon"),
        pytest.param(
            0,
            pod(node_requirements=NodeRequirements(tolerations=(Toleration(operator="Exists"),))),
            "ba",
            id="tolerates the cordon",
        ),
    ],
)
def test_a_window_on_the_fuller_node(start, new, order):
    assert ranking(cluster(node("a"), node("b"), pod(on="a"), window(on="a", start=start)), new) == list(order)


def test_a_pod_is_told_until_when_and_then_placed():
    state = cluster(node("a"), window(on="a", start=1000, duration=500))
    assert f"MaintenanceWindow w, from {format_time(1000)} until {format_time(1500)}" in messages(state, timed(2000))
    assert [where(state, timed(2000), now) for now in (1499, 1500)] == ["", "a"]


def test_a_better_mode_outside_the_sample_is_worth_steering_to():
    names = [f"n{i}" for i in range(101)]
    state = cluster(*map(node, names), window(on=names[:100], start=hours(1)))
    assert place(state, pod(), names[:100], 0).steer_to == "n100"
    assert place(state, timed(60), names[:100], 0).node == "n0"


def test_in_a_drain_only_the_node_in_turn_is_refused_and_the_last_in_line_is_best():
    state = cluster(*map(node, "abc"), window(on="abc", drain=Drain()))
    run_pass(state, 1)
    assert ranking(state, pod(), 1) == ["c", "b"]


def test_bookings_move_off_a_window_or_are_at_risk():
    state = cluster(node("a", gpus=8), node("b", gpus=8), booking(start=100, duration=100, on=["a"]))
    see(state, window("after", on="ab", start=200, duration=50), window(on="a", start=199, duration=9))
    run_pass(state, 0)
    assert booked_nodes(state) == ["b"]
    see(state, window("both", on="ab", start=50, duration=51), booking("open", duration=60))
    run_pass(state, 0)
    assert "node b has maintenance" in status(state).risk.message
    assert status(state, "open").start == 101


def test_a_hold_starts_after_a_window_that_its_pod_would_run_into():
    state = cluster(policy(holds={"after": 0}), node("a"), timed(900, on="a"), window(on="a", start=1000, duration=50))
    see(state, waiting(cpu=8, berth={"duration": 200}))
    run_pass(state, 1)
    assert [hold.status.start for hold in state.reservations.by_kind[Kind.HOLD].values()] == [1050]
    assert feasible(state, timed(500), 1) == {"a"}
