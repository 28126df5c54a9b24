"""Usage as a table for the terminal, and as CSV."""

import csv
import io

from extender.cli.output import inert
from extender.cli.terminal import one_line
from extender.report.usage import UsageRow


def usage_table(rows: list[UsageRow], *, by_namespace: bool) -> str:
    """Padded by hand, since Rich would break names to fit 80 columns, even in a pipe."""
    names = ["TEAM", "NAMESPACE", "RESOURCE"] if by_namespace else ["TEAM", "RESOURCE"]
    lines = [[*names, "USED", "BOOKED", "IDLE", "UNIT"]]
    lines += [[*map(one_line, _names(row)), *map(_readable, _hours(row)), f"{row.unit}-hours"] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<" * len(names) + ">>><", widths, strict=True))
    return "\n".join(layout.format(*line).rstrip() for line in lines)


def usage_csv(rows: list[UsageRow], *, by_namespace: bool) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = ["team", "namespace", "resource"] if by_namespace else ["team", "resource"]
    writer.writerow([*names, "usedHours", "bookedHours", "idleHours", "unit"])
    for row in rows:
        writer.writerow([*map(inert, _names(row)), *(f"{hours:.7f}" for hours in _hours(row)), row.unit])
    return text.getvalue()


def _names(row: UsageRow) -> list[str]:
    return [name for name in (row.team, row.namespace, row.resource) if name is not None]


def _hours(row: UsageRow) -> tuple[float, ...]:
    return row.used_hours, row.booked_hours, row.idle_hours


def _readable(hours: float) -> str:
    if not hours:
        return "0"
    if hours < 0.01:
        return "<0.01"
    return f"{hours:,.0f}" if hours >= 100 else f"{hours:.2f}"
