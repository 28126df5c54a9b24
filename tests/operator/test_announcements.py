import kopf
import pytest

from extender.operator.announcements import announce_reservation, announce_window
from extender.sandbox import objects

START, END = "2027-01-15T20:00:00Z", "2027-01-16T08:00:00Z"
ON_A = [{"slot": 0, "node": "a"}]
DRAINING = {"name": "a", "state": "Draining"}


@pytest.fixture
def see(monkeypatch):
    """Show the handler one version of an object, and get the Events that it posts."""
    posted, memo = [], kopf.Memo()
    monkeypatch.setattr(kopf, "event", lambda _, **event: posted.append("{type} {reason}: {message}".format(**event)))

    def see(manifest, change="MODIFIED"):
        posted.clear()
        handler = announce_reservation if manifest["kind"] == "Reservation" else announce_window
        handler({"type": change, "object": manifest}, kopf.Body(manifest), memo)
        return list(posted)

    return see


def booking(reason="Booked", risk="False", **status):
    conditions = [
        {"type": "Booked", "status": "True", "reason": reason, "message": "why"},
        {"type": "AtRisk", "status": risk, "reason": "CannotMove", "message": "lost"},
    ]
    return objects.booking("b") | {"status": {"phase": "Booked", "conditions": conditions, **status}}


def window(*nodes, message="0 of 1 nodes finished", generation=1, observed=1, **spec):
    made = objects.window("w", {"pool": "x"}, **spec)
    made["metadata"]["generation"] = generation
    status = {"phase": "InProgress", "nodes": list(nodes), "message": message, "observedGeneration": observed}
    return made | {"status": status}


CASES = {
    "a booking with no verdict": (objects.booking("b"), []),
    "a booking": (booking(placements=ON_A, start=START, end=END), [f"Normal Booked: On a, from {START} until {END}."]),
    "a hold with no times": (
        booking("Held", placements=ON_A),
        ["Normal Booked: On a, from an unknown time until it is deleted."],
    ),
    "many nodes": (
        booking(placements=[{"slot": 0, "node": name} for name in "lkjihgfedcba"], start=START),
        [f"Normal Booked: On a, b, c, d, e, f, g, h, i, j and 2 more, from {START} until it is deleted."],
    ),
    "no room": (booking("NoRoom"), ["Warning NoRoom: why"]),
    "at risk": (booking(risk="True"), ["Warning AtRisk: lost"]),
    "a booking that cannot be read": (booking("NoRoom", placements=7), []),
    "a window with no status": (objects.window("w", {"pool": "x"}), []),
    "a window with no drain": (window(DRAINING), ["Normal InProgress: It is InProgress."]),
    "a blocked drain": (
        window(DRAINING | {"blockedBy": ["ml/p"], "message": "p stays"}, {"name": "b", "state": "Waiting"}, drain={}),
        [
            "Normal Draining: Node a is Draining.",
            "Normal InProgress: It is InProgress.",
            "Warning Blocked: Node a waits: p stays.",
        ],
    ),
    "a window on no node": (window(message="no node"), ["Warning Invalid: no node"]),
    "a bad edit during a drain": (
        window(DRAINING, message="bad", duration="soon", drain={}),
        ["Normal Draining: Node a is Draining.", "Warning Invalid: bad"],
    ),
    "a window that cannot be read": (window({"name": "a", "state": "Asleep"}), []),
}


@pytest.mark.parametrize("case", CASES)
def test_each_piece_of_news_is_posted_once(see, case):
    manifest, events = CASES[case]
    assert see(manifest) == events
    assert see(manifest) == []


def test_what_is_found_at_start_up_is_not_posted_again(see):
    assert see(booking("NoRoom"), change=None) == []
    assert see(booking("NoRoom", risk="True")) == ["Warning AtRisk: lost"]


def test_a_risk_that_returns_is_posted_again(see):
    assert [len(see(booking(risk=risk))) for risk in ("True", "False", "True")] == [1, 0, 1]


def test_an_edit_is_judged_only_once_the_status_has_caught_up(see):
    see(window(DRAINING))
    assert see(window(DRAINING, generation=2)) == see(window(DRAINING, generation=2, observed=2)) == []
    assert see(window(DRAINING, duration="soon", generation=3, observed=2)) == []
    assert see(window(DRAINING, duration="soon", generation=3, observed=3, message="bad")) == ["Warning Invalid: bad"]
