from icalendar import Calendar
from msgspec.structs import replace

from extender.cli.timeline.ics import calendar_of
from extender.model.reservation import Kind
from tests.builders import booking, node, window

BOOKINGS = [
    booking("firm", on=["a"], start=100, duration=50),
    booking("open", on=["b"], start=100),
    booking("pending", start=300, duration=50),
    booking("hold", on=["a"], kind=Kind.HOLD),
    booking("invalid", error="no"),
]


def events(*arguments, now=0):
    return {str(each["uid"]): each for each in Calendar.from_ical(calendar_of(*arguments, now)).walk("VEVENT")}


def test_bookings_and_windows_parse_back():
    found = events(BOOKINGS, [window(on="a", start=500, duration=60)], None)
    spans = {
        uid: (
            each.decoded("dtstart").timestamp(),
            "dtend" in each and each.decoded("dtend").timestamp(),
            each["status"],
        )
        for uid, each in found.items()
    }
    assert spans == {
        "firm@berth.dev": (100, 150, "CONFIRMED"),
        "open@berth.dev": (100, False, "CONFIRMED"),
        "pending@berth.dev": (300, 350, "TENTATIVE"),
        "w@berth.dev": (500, 560, "CONFIRMED"),
    }
    assert found["open@berth.dev"]["summary"] == "default/open: 8 gpu (no end)"


def test_only_what_concerns_the_selected_nodes():
    assert set(events(BOOKINGS, [window(on="a")], [node("b")])) == {"open@berth.dev", "pending@berth.dev"}


def test_users_text_stays_text():
    text = "a;b,c\\d\nEND:VEVENT\nBEGIN:VEVENT\nUID:x " + "é" * 90
    odd = replace(BOOKINGS[0], status=replace(BOOKINGS[0].status, message=text + "\x1b"))
    (event,) = events([odd], [], None).values()
    assert event["description"] == f"Owners: run=big\n{text}\\x1b"
