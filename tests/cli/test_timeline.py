import time

import pytest

from extender.cli.timeline.text import print_chart
from extender.report import front_page
from extender.report.pages import Defaults
from tests.builders import booking, cluster, hours, node

SATURDAY = 1792836000  # 24 October 2026 at noon in Berlin, whose clocks go back that night


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("in_berlin")
def test_times_have_dates_and_a_zone_across_a_clock_change(capsys):
    state = cluster(node("a", gpus=8), booking(on=["a"], start=SATURDAY + 3607, duration=hours(24)))
    print_chart(front_page.chart(Defaults(), state, SATURDAY), hours(48))
    dates, times, *_, booked = capsys.readouterr().out.splitlines()
    assert [dates.count(day) for day in ("Sat 24 Oct", "Sun 25 Oct")] == [1, 1]
    assert ("|12:00 CEST" in times, times.count("CET")) == (True, 1)
    assert "from 2026-10-24 13:00:07 +0200 until 2026-10-25 12:00:07 +0100" in booked
