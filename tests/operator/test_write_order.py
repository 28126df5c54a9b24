from extender.operator.write_order import WriteOrder
from tests.builders import booking


def changed(*changes):
    order = WriteOrder()
    for name, before, after in changes:
        order.change(name, *(booking(name, on=nodes) if nodes else None for nodes in (before, after)), 0)
    return order


def test_room_is_given_only_once_it_is_stored_as_taken_back():
    order = changed(("giver", "a", "b"), ("taker", "", "a"), ("other", "", "c"))
    assert [order.blocker_of(name) for name in ("giver", "taker", "other")] == [None, "giver", None]
    order.written("giver")
    assert order.blocker_of("taker") is None


def test_an_extension_waits_for_the_booking_that_has_shrunk():
    order = WriteOrder()
    order.change("short", booking(on="a", duration=100), booking(on="a", duration=50), 0)
    order.change("long", booking(on="a", duration=100), booking(on="a", duration=200), 0)
    assert order.blocker_of("long") == "short"


def test_bookings_that_swap_nodes_do_not_wait_for_each_other():
    order = changed(("x", "a", "b"), ("y", "b", "c"), ("z", "c", "a"))
    assert [order.blocker_of(name) for name in "xyz"] == [None] * 3


def test_a_node_counts_as_booked_until_the_move_is_written_or_a_minute_has_passed():
    order = changed(("moved", "a", "b"))
    assert [order.is_still_booked(*each) for each in (("a", 59), ("b", 59), ("a", 60))] == [True, False, False]
    order.written("moved")
    assert not order.is_still_booked("a", 0)


def test_a_later_start_gives_room_up():
    order = WriteOrder()
    order.change("late", booking(on="a", start=100), booking(on="a", start=200), 0)
    assert order.is_still_booked("a", 0)
