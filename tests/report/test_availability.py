import pytest

from extender.model.resources import GPU
from extender.questions.sizing import Sizing
from extender.report.availability import availability, verdicts_in_turn
from tests.builders import booking, cluster, hours, node, run_pass, see, status, team, timed, window

NOW = 1000


def starts(state, *choices):
    return [(each.status.start, each.choice) for each in availability(state, choices, NOW).starts]


def wish(**options):
    return booking(**{"duration": hours(1), "created": NOW} | options)


def test_each_gap_between_bookings_and_windows_is_offered_once():
    taken = booking("taken", on="a", start=hours(2), duration=hours(1))
    state = cluster(node("a", gpus=8), taken, window(on="a", start=hours(5), duration=hours(1)))
    assert starts(state, wish()) == [(1080, 0), (hours(3), 0), (hours(6), 0)]
    assert list(state.reservations.live) == ["default/taken"]


def test_smaller_slots_start_sooner_and_the_larger_are_offered_too():
    halves = [booking(name, gpus=4, on=name, duration=hours(3)) for name in "ac"]
    state = cluster(node("a", gpus=8), node("c", gpus=8), *halves)
    choices = wish(), wish(gpus=4, count=2), wish(gpus=2, count=4)
    assert starts(state, *choices) == [(1080, 1), (hours(3), 0)]
    assert availability(state, choices, NOW).verdict.choice == 1


@pytest.mark.parametrize("delay", [0, 31, 80])
def test_a_start_behind_an_overdue_pod_is_granted_when_typed_later(delay):
    state = cluster(node("a", gpus=8), timed(10, gpus=8, on="a", grace=300, started=0))
    ((start, _),) = starts(state, wish())
    see(state, wish(start=start))
    run_pass(state, NOW + delay)
    assert (status(state).start, status(state).end) == (start, start + hours(1))


def test_an_older_pending_booking_goes_first_unless_it_is_the_one_replaced():
    state = cluster(node("a", gpus=8), booking("older", start=NOW, duration=hours(2)))
    assert starts(state, wish()) == [(NOW + hours(2), 0)]
    assert starts(state, wish(name="older")) == [(1080, 0)]


@pytest.mark.parametrize(
    ("limit", "value"), [("maxAhead", "7190s"), ("maxDuration", "30m"), ("maxHours", {GPU: "7"})], ids=str
)
def test_no_start_is_offered_past_a_limit(limit, value):
    taken = booking("taken", namespace="other", on="a", duration=NOW + hours(2))
    state = cluster(node("a", gpus=8), taken, team("t", namespaces=["default"], bookings={limit: value}))
    found = availability(state, [wish()], NOW)
    assert not found.starts
    assert limit in found.verdict.status.message


def test_the_runs_of_a_series_count_against_each_other():
    state = cluster(node("a", gpus=8), team("t", namespaces=["default"], bookings={"maxHours": {GPU: "16"}}))
    runs = [wish(name=f"run-{day}", start=hours(24 * day)) for day in (1, 2, 3)]
    assert [bool(each.assignments) for each in verdicts_in_turn(state, runs, NOW)] == [True, True, False]


@pytest.mark.parametrize(
    ("gpus", "size", "expected"),
    [(12, 0, [[8, 4], [4] * 3, [2] * 6, [1] * 12]), (3, 0, [[3], [2, 1], [1] * 3]), (5, 2, [[2, 2, 1]])],
)
def test_slot_sizes(gpus, size, expected):
    choices = Sizing(GPU, {}, [node(name, gpus=8) for name in "ab"], []).choices(gpus, size)
    assert [[int(s["requests"][GPU]) for s in slots for _ in range(s["count"])] for slots in choices] == expected
