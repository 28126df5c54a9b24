from extender.cli.reserve import _describe
from extender.model.reservation import ReservationStatus


def test_a_booking_over_a_limit_is_not_said_to_wait_for_room():
    assert "if its team's limits come to allow it" in _describe("b", ReservationStatus(reason="OverLimit"))
    assert "if room appears" in _describe("b", ReservationStatus())
