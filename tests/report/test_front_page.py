"""The reports behind the page and `berth timeline`."""

import msgspec
import pytest
from msgspec.structs import replace

from extender.model.node import Taint
from extender.model.reservation import Risk
from extender.model.resources import GPU
from extender.model.usage import DAY
from extender.report import front_page
from extender.report.calendar import short_names
from extender.report.pages import Defaults
from extender.report.teams import list_teams
from tests.builders import booking, cluster, gpu_limit, hours, node, pod, team, timed, waiting, window

NOW = 100 * DAY
PUBLIC = Defaults()


def lane_of(*objects):
    (lane,) = front_page.calendar(PUBLIC, cluster(*objects), NOW).nodes
    return lane


def test_room_is_free_from_a_pods_stated_end():
    lane = lane_of(node("a", gpus=8), timed(hours(1), gpus=4, on="a", started=NOW))
    assert [(level.time, level.free) for level in lane.levels] == [(NOW, 0.5), (NOW + hours(1), 1)]


@pytest.mark.parametrize(
    ("objects", "kind"),
    [
        pytest.param([node("a", gpus=8), timed(60, gpus=8, on="a", started=1)], "pod", id="an overdue pod has it"),
        pytest.param([node("a", gpus=8, ready=False, down_since=1)], "unavailable", id="the node is not Ready"),
        pytest.param([node("a", gpus=8), pod(cpu=8, on="a")], "blocked", id="a pod without GPUs has its CPUs"),
        pytest.param([node("a", gpus=8, cordoned=True)], "maintenance", id="the node is cordoned"),
        pytest.param([node("a", gpus=8, taints=(Taint("private", "", "NoSchedule"),))], "blocked", id="it is tainted"),
    ],
)
def test_what_cannot_be_had_is_never_free(objects, kind):
    lane = lane_of(*objects)
    assert ([level.free for level in lane.levels], [bar.kind for bar in lane.bars]) == ([0], [kind])


def test_bookings_at_risk_come_first_and_pending_ones_are_listed():
    booked = booking("shaky", on=["a"], start=NOW + hours(1), duration=hours(1))
    shaky = replace(booked, status=replace(booked.status, risk=Risk("CannotMove", "Its node is down.", NOW)))
    calendar = front_page.calendar(PUBLIC, cluster(node("a", gpus=8), shaky, booking("hopeful")), NOW)
    assert [(each.name, each.at_risk, each.phase) for each in calendar.bookings] == [
        ("default/shaky", True, "Booked"),
        ("default/hopeful", False, "Pending"),
    ]
    assert [(bar.alarm, bar.note) for bar in calendar.nodes[0].bars] == [(True, "Its node is down.")]


def test_a_window_shows_its_nodes_and_what_it_hits_whatever_resource_they_use():
    state = cluster(
        *(node("a", gpus=8), node("b", gpus=8), node("c"), node("elsewhere")),
        *(pod("train", gpus=8, on="a"), pod("prepare", on="b"), pod("web", on="c")),
        timed(60, name="done-by-then", on="c", started=NOW),
        booking("crossing", gpus=1, on=["b"], start=NOW + hours(1), duration=hours(4)),
        booking("earlier", gpus=1, on=["b"], start=NOW + 60, duration=60),
        window(on="abc", start=NOW + hours(2)),
    )
    chart = front_page.chart(PUBLIC, state, NOW)
    (report,) = chart.windows
    assert {turn.node: [each.name for each in turn.pods] for turn in report.nodes} == {
        "a": ["default/train"],
        "b": ["default/prepare"],
        "c": ["default/web"],
    }
    assert [each.name for each in report.bookings] == ["default/crossing"]
    assert [(lane.node, lane.resource) for lane in chart.nodes] == [("a", GPU), ("b", GPU), ("c", "cpu")]


def test_one_namespaces_pods_are_listed_however_many_wait_elsewhere():
    state = cluster(node("a"), *(waiting(cpu=9) for _ in range(511)), waiting("mine", cpu=9, since=2, namespace="solo"))
    chart = front_page.chart(Defaults(namespace="solo"), state, NOW)
    assert ([each.pod for each in chart.waiting], chart.unlisted) == (["solo/mine"], 0)


@pytest.mark.parametrize("report", [front_page.queue, front_page.chart])
def test_a_reason_quotes_a_spec_only_to_one_who_may_read_it(report):
    state = cluster(node("a"), waiting(berth={"constraints": "project = secret"}))
    assert b"secret" in msgspec.json.encode(report(Defaults(visible=None), state, NOW))
    assert b"secret" not in msgspec.json.encode(report(PUBLIC, state, NOW))


@pytest.mark.parametrize("pattern", ["{}" + "x" * 60, "x" * 60 + "{}", "x" * 40 + "{}" + "x" * 40])
def test_long_names_stay_apart(pattern):
    assert len(set(short_names([pattern.format(number) for number in range(200)]))) == 200


def test_a_teams_use_is_set_against_its_limit_over_time():
    running = timed(hours(1), gpus=4, on="a", started=NOW, namespace="lab")
    (report,) = list_teams(cluster(node("a", gpus=8), team("lab", limits=[gpu_limit(6)]), running), (), NOW).teams
    (use,) = report.resources
    assert (use.in_use, use.limits[0].most, use.limits[0].counted) == (4, 6, [(NOW, 4), (NOW + hours(1), 0)])
