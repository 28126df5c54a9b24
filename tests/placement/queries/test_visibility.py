"""What each kind of work sees of one node, with one pod of each kind on it."""

import numpy as np
import pytest

from extender.model.reservation import Kind, Phase, ReservationStatus, own_reservation
from extender.placement.queries.visibility import for_booking, for_gang, for_hold, for_pod, for_risk, rights_of
from extender.placement.queries.workload import Workload
from extender.placement.timeline.timeline import Timeline
from tests.builders import JOB, booking, cluster, gang, node, pod, timed, waiting

NOW = 1000
GUEST, OVERDUE, LEAVER, HELD, BOOKED = 1, 2, 4, 8, 16
"""The CPUs of each, so that their sum tells which count."""


@pytest.fixture
def state():
    holder = waiting("holder", cpu=HELD, priority=5)
    hold = own_reservation("default/h", Kind.HOLD, [(holder, "a")], ReservationStatus(phase=Phase.BOOKED, start=0))
    return cluster(
        node("a", cpu=100),
        pod(cpu=GUEST, on="a", berth={"interruptible": "true"}, priority=3),
        timed(1, cpu=OVERDUE, on="a", grace=30, priority=3, controller=JOB),
        pod(cpu=LEAVER, on="a", deleted_by=NOW + 300),
        booking(gpus=0, cpu=BOOKED, on=["a"], start=0),
        holder,
        hold,
    )


def as_pod(**options):
    return lambda state: for_pod(state, pod(**options), state.nodes.mask([]))


def as_hold(**options):
    return lambda state: for_hold(state, rights_of(state, [pod(**options)], NOW))


def as_gang(inside=False, **options):
    def assumptions(state):
        members = tuple(gang(2, **options))
        rights = rights_of(state, members, NOW, is_gang=True, is_booked=inside)
        booked = state.reservations.live["default/b"] if inside else None
        return for_gang(state, Workload(members, "default/g"), rights, None, booked)

    return assumptions


@pytest.mark.parametrize(
    ("assumptions", "counted"),
    [
        pytest.param(as_pod(), OVERDUE + LEAVER + HELD + BOOKED, id="a pod"),
        pytest.param(as_pod(priority=6), OVERDUE + LEAVER + BOOKED, id="a pod above the hold"),
        pytest.param(as_pod(berth={"interruptible": "true"}), GUEST + OVERDUE + LEAVER, id="an interruptible pod"),
        pytest.param(as_hold(priority=3), LEAVER + BOOKED, id="a hold"),
        pytest.param(as_hold(priority=2), GUEST + OVERDUE + LEAVER + BOOKED, id="a hold of a lower priority"),
        pytest.param(as_hold(priority=3, controller=JOB), OVERDUE + LEAVER + BOOKED, id="a hold of the same Job"),
        pytest.param(as_gang(priority=3), LEAVER + HELD + BOOKED, id="a gang"),
        pytest.param(as_gang(inside=True), LEAVER, id="a gang in its booking"),
        pytest.param(lambda state: for_booking(state, booking("new"), NOW), OVERDUE + LEAVER + BOOKED, id="a booking"),
        pytest.param(for_risk, BOOKED, id="a booking's risk"),
    ],
)
def test_what_counts(state, assumptions, counted):
    room = Timeline(state, np.array([0]), NOW, assumptions(state)).room(NOW, NOW + 1)
    assert room[state.nodes.resources["cpu"], 0] == (100 - counted) * 1000
