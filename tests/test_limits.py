"""The limits of docs/limits.md that no API server keeps for Berth: at each it reads, and past it it says why not."""

import io
from pathlib import Path

import pytest

from extender.kube.manifests import files
from extender.kube.manifests.expand import read_object
from extender.kube.manifests.selectors import parse_selector
from extender.model.errors import InputError
from extender.questions.bookings import Starts
from extender.server.page.finder import read_search
from extender.simulate.manifests import read_objects
from extender.simulate.trace import Trace
from tests.documents import BOOKING, GPU, NOW, RECORD, SERIES, STATE, add_up, ours, put

SLOT = {"requests": {GPU: 1}}


def refusal(manifest):
    if error := read_object(manifest).error:
        raise InputError(error)


def booking(**spec):
    refusal(BOOKING | {"spec": BOOKING["spec"] | spec})


def team(**spec):
    refusal(ours("Team", spec))


def by_name(count):
    nodes = {"matchExpressions": [{"key": "k", "operator": "In", "values": ["n" * 63] * 1000}]}
    return [SLOT | {"nodeSelector": nodes}] * count


def search(**query):
    return read_search({"gpus": "1", "hours": "1"} | query).offers(STATE, NOW)


LIMITS = {
    "slots": (64, lambda n: booking(slots=[SLOT] * n), "spec.slots: 65 are more than the limit of 64"),
    "count": (10_000, lambda n: booking(slots=[SLOT | {"count": n}]), r"slots\[0\].count: .* 1 to 10000"),
    "tolerations": (32, lambda n: booking(slots=[SLOT | {"tolerations": [{}] * n}]), "limit of 32"),
    "a resource's name": (317, lambda n: booking(slots=[{"requests": {"r" * n: 1}}]), "limit of 317 characters"),
    "a label's key": (317, lambda n: booking(sharedWith={"matchLabels": {"k" * n: "v"}}), "limit of 317 characters"),
    "a booking's size": (7, lambda n: booking(slots=by_name(n)), "^spec: .* limit of 512 KiB"),
    "a template's size": (
        7,
        lambda n: refusal(ours("CronReservation", put(SERIES, ("template", "slots"), by_name(n)))),
        "^spec.template: .* limit of 512 KiB",
    ),
    "namespaces": (1000, lambda n: team(namespaces=[f"n{i}" for i in range(n)]), "limit of 1000"),
    "resources": (16, lambda n: team(bookings={"maxHours": {f"a/r{i}": 1 for i in range(n)}}), "limit of 16"),
    "usage": (
        40,
        lambda n: add_up(put(RECORD, ("spec", "totals", 0, "rates", "used"), 10.0**n)),
        r"UsageRecord 2027-01-15-0 .* limit of 1e\+40",
    ),
    "a selector's terms": (64, lambda n: parse_selector("!a," * n), "limit of 64"),
    "a selector's value": (63, lambda n: parse_selector("a in (b," + "c" * n + ")"), "up to 63 letters"),
    "the page's taint": (63, lambda n: search(tolerate="t" * n), "--tolerate: .* is not a valid key"),
}


@pytest.mark.parametrize(("limit", "read", "message"), LIMITS.values(), ids=LIMITS)
def test_input_is_read_up_to_its_limit_and_refused_past_it(limit, read, message):
    read(limit)
    with pytest.raises(InputError, match=message):
        read(limit + 1)


def test_a_booking_past_a_limit_is_offered_no_start():
    verdict, starts, _ = Starts([put(BOOKING, ("spec", "slots", 0, "count"), 10**20)], 5).answer(STATE, NOW)
    assert (starts, verdict.status.message) == ([], "spec.slots[0].count: it must be from 1 to 10000")


def test_a_granted_booking_past_a_limit_keeps_its_room():
    status = {"placements": [{"slot": 8, "node": "a"}], "granted": {"slots": by_name(9)}}
    stored = read_object(put(BOOKING, ("spec", "slots"), by_name(9)) | {"status": status})
    assert "512 KiB" in stored.error
    assert (list(stored.status.nodes), len(stored.slots), bool(stored.owners)) == (["a"], 9, True)


def test_a_pipe_is_read_no_further_than_a_files_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1 << 20)
    pipe = io.BytesIO(b"x" * (8 << 20))
    with pytest.raises(InputError, match="larger than the limit"):
        files.read_stream(pipe)
    assert pipe.tell() < 3 << 20


def test_a_simulation_lists_an_invalid_booking_as_left_out():
    read_objects([(Path("file"), put(BOOKING, ("spec", "slots", 0, "count"), 0))], trace := Trace())
    assert trace.left_out == {"an invalid Reservation (spec.slots[0].count: it must be from 1 to 10000)": ["b"]}
