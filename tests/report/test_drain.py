import pytest

from extender.model.maintenance import Drain
from extender.report.drain import Fate, impacts_of
from tests.builders import booked_nodes, booking, cluster, hours, node, owner, window


@pytest.mark.parametrize(
    ("start", "others", "fates"),
    [
        pytest.param(hours(3), [], [Fate.AT_RISK], id="no other node"),
        pytest.param(hours(3), [node("b", gpus=8)], [Fate.MOVES], id="a spare node"),
        pytest.param(0, [node("b", gpus=8), owner(gpus=8, on="a")], [Fate.AT_RISK], id="an owner runs in it"),
        pytest.param(hours(9), [], [Fate.AT_RISK_IN_A_TURN], id="after the window, with no other node"),
        pytest.param(hours(9), [node("b", gpus=8)], [Fate.MOVES], id="after the window, with a spare node"),
    ],
)
def test_what_a_drain_does_to_a_booking(start, others, fates):
    state = cluster(node("a", gpus=8), booking(on=["a"], start=start, duration=hours(3)), *others)
    drain = window(on="a", start=hours(2), duration=hours(2), drain=Drain())
    assert [each.fate for each in impacts_of(state, drain, 1)] == fates
    assert booked_nodes(state) == ["a"]


def test_a_booking_that_ends_before_it_or_is_at_risk_elsewhere_is_not_listed():
    early, lost = booking(on=["a"], start=0, duration=60), booking("lost", on=["gone"], start=0)
    state = cluster(node("a", gpus=8), early, lost)
    assert impacts_of(state, window(on="a", start=hours(2), drain=Drain()), 1) == []


def test_of_two_bookings_only_one_gets_the_spare_node():
    bookings = [booking(name, on=[name], start=hours(3), duration=60) for name in "ab"]
    state = cluster(*(node(name, gpus=8) for name in "abc"), *bookings)
    assert [each.fate for each in impacts_of(state, window(on="ab", drain=Drain()), 1)] == [Fate.AT_RISK, Fate.MOVES]
