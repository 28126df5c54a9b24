import pytest

from extender.model.records import DisruptionBudget
from extender.model.selectors import ZONE
from extender.model.times import format_time
from extender.report.chart import draw_up
from extender.report.explain import explain
from extender.state.cluster import State
from tests.builders import booking, cluster, hours, node, pod, see, timed, waiting

NOW = 1000


def explained(state, asking):
    return explain(state, [asking], "berth", None, NOW)


@pytest.mark.parametrize(("allowed", "start"), [(0, None), (1, format_time(NOW + 30))])
def test_no_start_is_foreseen_through_an_eviction_that_a_budget_forbids(allowed, start):
    guest = pod(gpus=8, on="a", berth={"interruptible": "true"}, grace=30)
    mine = waiting(gpus=8, labels={"run": "big"})
    state = cluster(
        node("a", gpus=8), booking(on=["a"]), guest, mine, DisruptionBudget("default/b", "default", (), allowed)
    )
    assert explained(state, mine).expected_start == start


@pytest.mark.parametrize(("preempts", "start"), [(False, None), (True, format_time(NOW + 30))])
def test_preemption_is_foreseen(preempts, start):
    high = waiting(cpu=8, priority=100, preempts=preempts)
    assert explained(cluster(node("a"), pod(cpu=8, on="a", grace=30), high), high).expected_start == start


def test_reports_leave_the_state_as_it_was_and_so_agree_in_any_order():
    big = waiting("big", cpu=8)
    state = cluster(node("a"), timed(500, on="a", started=NOW), big)
    pods, first = dict(state.pods), explained(state, big)
    chart = draw_up(state, (), None, ZONE, NOW)
    assert (chart.waiting[0].expected_start, first.expected_start) == (NOW + 500, format_time(NOW + 500))
    assert explained(state, big) == first
    assert (state.pods, state.reservations.live, state.attempts) == (pods, {}, {})


def test_each_remedy_is_one_that_works():
    late = waiting(gpus=8)
    state = cluster(node("a", gpus=8), booking(on=["a"], start=NOW + hours(2)), late)
    assert explained(state, late).advice == [
        "state berth.dev/duration of 1h59m or less",
        'set berth.dev/interruptible to "true", if it may be evicted',
    ]


def test_a_pod_of_a_second_profile_is_berths():
    state = State(["berth", "berth-gpu"])
    see(state, node("a"), mine := waiting(scheduler="berth-gpu"))
    assert explain(state, [mine], "berth-gpu", None, NOW).causes == []
