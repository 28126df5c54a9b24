"""Usage as a table for the terminal, and as CSV."""

import csv
import io

from rich.table import Column, Table

from extender.cli.output import inert
from extender.cli.terminal import printable
from extender.report.usage import UsageRow


def usage_table(rows: list[UsageRow], *, by_namespace: bool) -> Table:
    names = ["TEAM", "NAMESPACE", "RESOURCE"] if by_namespace else ["TEAM", "RESOURCE"]
    table = Table(
        *(Column(name, overflow="fold") for name in names),
        *(Column(name, justify="right", no_wrap=True) for name in ("USED", "BOOKED", "IDLE")),
        Column("UNIT", no_wrap=True),
        box=None,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*map(printable, _names(row)), *map(_readable, _hours(row)), f"{row.unit}-hours")
    return table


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
