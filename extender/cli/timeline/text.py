"""The timeline in a terminal."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from rich.text import Text

from extender.cli.terminal import one_line, out, say
from extender.model.times import FOREVER, format_duration
from extender.report.calendar import Booking
from extender.report.chart import Chart, Waiter
from extender.report.lanes import Bar, Lane
from extender.report.windows import WindowReport
from extender.report.words import counted

_LOADS = "·▁▂▃▄▅▆▇█"
_MARKS = {
    "X": ("node down", "bold red"),
    "!": ("booking at risk", "bold red"),
    "M": ("maintenance", "red"),
    "G": ("gang plan", "green"),
    "B": ("booking", "magenta"),
    "H": ("hold", "yellow"),
    "O": ("overdue", "bold yellow"),
    "░": ("idle, but cannot be booked", "dim"),
}
"""The first that applies is drawn."""
_OF_KIND = {"unavailable": "X", "maintenance": "M", "gang": "G", "booking": "B", "hold": "H"}
_MOST_LINES = 60
_MOST_LISTED = 20
_TICK = 12


def print_chart(chart: Chart, span: int) -> None:
    _print_lanes(chart, span)
    _print_list("Overdue", list(_overdue(chart.nodes)))
    _print_list("Maintenance", [_window(window) for window in chart.windows])
    _print_list("Bookings", [_booking(booking) for booking in chart.bookings])
    _print_list("Waiting", [_waiter(waiter, chart.now) for waiter in chart.waiting], chart.unlisted)


def _print_lanes(chart: Chart, span: int) -> None:
    """Nodes whose lines are the same share one."""
    names = {lane.node: one_line(lane.label) + " (cpu)" * (lane.resource != chart.resource) for lane in chart.nodes}
    label = max(max(map(len, names.values()), default=0) + len(f" +{len(names)}"), len(chart.resource))
    width = max(out.width - label - 1, _TICK)
    times = [chart.now + span * column // width for column in range(width + 1)]
    lines: dict[str, list[str]] = {}
    for lane in chart.nodes:
        lines.setdefault(_line(lane, times), []).append(names[lane.node])
    dates, hours = _axis(times[: width - _TICK + 1 : _TICK], span)
    say(f"{'':{label}} {dates}".rstrip(), "bold")
    say(f"{chart.resource:{label}} {hours}".rstrip(), "bold")
    for line, alike in list(lines.items())[:_MOST_LINES]:
        name = alike[0] + (f" +{len(alike) - 1}" if len(alike) > 1 else "")
        cells = ((cell, _MARKS[cell][1] if cell in _MARKS else "cyan") for cell in line)
        out.print(Text.assemble(f"{name:{label}} ", *cells), soft_wrap=True)
    if len(lines) > _MOST_LINES:
        say(f"and {sum(map(len, list(lines.values())[_MOST_LINES:]))} more nodes; narrow it with -l, or use --html")
    drawn = set("".join(lines))
    marks = [f"{mark} {meaning}" for mark, (meaning, _) in _MARKS.items() if mark in drawn]
    say("  ".join([f"{_LOADS[0]} free", f"{_LOADS[1:]} taken", *marks, "+N nodes alike"]), "dim")


def _axis(ticks: list[int], span: int) -> tuple[str, str]:
    """The dates, each where it begins, and the times. The zone is named at first, and again where it changes."""
    dates, hours, last = "", "", ("", "")
    for moment in map(_local, ticks):
        date, zone = f"{moment:%a %d %b}", f"{moment:%Z}"
        time = f"{moment:%H:%M:%S}" if span < 1800 else f"{moment:%H:%M}"
        dates += (f" {date}" if date != last[0] else "").ljust(_TICK)
        hours += (f"|{time} {zone}" if zone != last[1] else f"|{time}").ljust(_TICK)
        last = date, zone
    return dates, hours


def _line(lane: Lane, times: list[int]) -> str:
    ends = [*(level.time for level in lane.levels[1:]), FOREVER]
    cells = []
    for start, end in pairwise(times):
        end = max(end, start + 1)
        levels = [level for level, until in zip(lane.levels, ends, strict=True) if level.time < end and start < until]
        marks = {_mark(bar) for bar in lane.bars if bar.start < end and start < (bar.end or FOREVER)}
        taken = 1 - min(level.free for level in levels)
        if taken == 1 and not any(level.used for level in levels):
            marks.add("░")
        load = _LOADS[math.ceil(round(taken * (len(_LOADS) - 1), 2))]
        cells.append(next((mark for mark in _MARKS if mark in marks), load))
    return "".join(cells)


def _mark(bar: Bar) -> str:
    if bar.alarm:
        return "O" if bar.kind == "pod" else "!"
    return _OF_KIND.get(bar.kind, "") if bar.share else ""


def _print_list(title: str, lines: Sequence[str], unlisted: int = 0) -> None:
    if lines:
        say(f"\n{title}: {len(lines) + unlisted}", "bold")
    for line in lines[:_MOST_LISTED]:
        say(one_line(line))
    if len(lines) > _MOST_LISTED:
        say(f"and {len(lines) + unlisted - _MOST_LISTED} more", "dim")


def _overdue(lanes: list[Lane]) -> Iterator[str]:
    for lane in lanes:
        yield from (f"{bar.name} on {lane.node}" for bar in lane.bars + lane.others if bar.alarm and bar.kind == "pod")


def _window(window: WindowReport) -> str:
    pods = sum(len(node.pods) for node in window.nodes)
    hits = f"{counted(pods, 'pod')} and {counted(len(window.bookings), 'booking')}"
    return f"{window.name}, {_period(window.start, window.end)}: {counted(len(window.nodes), 'node')}; it hits {hits}"


def _booking(booking: Booking) -> str:
    when = "as soon as possible" if booking.start is None else _period(booking.start, booking.end)
    state = "at risk" if booking.at_risk else booking.phase
    return f"{booking.name}, {booking.size}, {when}: {state}. {booking.message}".rstrip()


def _waiter(waiter: Waiter, now: int) -> str:
    expected = "no start foreseen"
    if waiter.expected_start is not None:
        expected = f"starts in {format_duration(waiter.expected_start - now)}"
    elif waiter.starts_after is not None:
        expected = f"starts after {_moment(waiter.starts_after)}"
    return f"{waiter.pod}, {expected}: {'; '.join(waiter.reasons)}"


def _period(start: int, end: int | None) -> str:
    return f"from {_moment(start)} " + ("with no end" if end is None else f"until {_moment(end)}")


def _moment(time: int) -> str:
    """As `berth reserve --start` takes it."""
    return f"{_local(time):%Y-%m-%d %H:%M:%S %z}"


def _local(time: int) -> datetime:
    return datetime.fromtimestamp(time).astimezone()
