"""The timeline in a terminal."""

import math
from datetime import datetime
from itertools import pairwise

from rich.text import Text

from extender.cli.terminal import out, printable, say
from extender.model.times import FOREVER, format_duration
from extender.report.chart import Chart, Lane

_LOADS = "·▁▂▃▄▅▆▇█"
_MARKS = {"maintenance": ("M", "red"), "gang": ("G", "green"), "booking": ("B", "magenta"), "hold": ("H", "yellow")}
_STYLES = dict(_MARKS.values())
_MOST_LINES = 60
_MOST_WAITING = 20
_TICK = 12


def print_chart(chart: Chart, span: int) -> None:
    """Nodes whose lines are the same share one."""
    label = min(max((len(lane.node) for lane in chart.nodes), default=0) + 6, 40)
    label = max(label, len(chart.resource))
    width = max(out.width - label - 1, _TICK)
    times = [chart.now + span * column // width for column in range(width + 1)]
    lines: dict[str, list[str]] = {}
    for lane in chart.nodes:
        lines.setdefault(_line(lane, times), []).append(lane.node)
    style = "%H:%M:%S" if span < 1800 else "%H:%M" if span <= 86400 else "%a %H:%M"
    ticks = "".join(
        f"|{datetime.fromtimestamp(time):{style}}".ljust(_TICK) for time in times[: width - _TICK + 1 : _TICK]
    )
    say(f"{chart.resource:{label}} {ticks}".rstrip(), "bold")
    for line, names in list(lines.items())[:_MOST_LINES]:
        others = f" +{len(names) - 1}" if len(names) > 1 else ""
        name = f"{printable(names[0])[: label - len(others)] + others:{label}} "
        out.print(Text.assemble(name, *((cell, _STYLES.get(cell, "cyan")) for cell in line)), soft_wrap=True)
    if len(lines) > _MOST_LINES:
        say(f"and {sum(map(len, list(lines.values())[_MOST_LINES:]))} more nodes; narrow it with -l, or use --html")
    say(f"{_LOADS[1:]} pods  B booking  H hold  G gang plan  M maintenance  +N nodes alike", "dim")
    if chart.waiting:
        say(f"\nWaiting: {len(chart.waiting) + chart.unlisted}", "bold")
    for waiter in chart.waiting[:_MOST_WAITING]:
        start = waiter.expected_start
        expected = "no start foreseen" if start is None else f"starts in {format_duration(start - chart.now)}"
        say(f"{waiter.pod}, {expected}: {'; '.join(waiter.reasons)}")


def _line(lane: Lane, times: list[int]) -> str:
    cells = []
    for start, end in pairwise(times):
        bars = [bar for bar in lane.bars if bar.start < max(end, start + 1) and start < (bar.end or FOREVER)]
        load = min(sum(bar.share for bar in bars if bar.kind == "pod"), 1)
        marks = (mark for kind, (mark, _) in _MARKS.items() if any(bar.kind == kind for bar in bars))
        cells.append(next(marks, _LOADS[math.ceil(round(load * (len(_LOADS) - 1), 2))]))
    return "".join(cells)
