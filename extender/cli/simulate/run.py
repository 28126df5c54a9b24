"""`berth simulate`."""

import time
from pathlib import Path

from rich.table import Column, Table

from extender.cli.options import Format
from extender.cli.output import print_data, remark
from extender.cli.simulate.plots import plots_of
from extender.cli.simulate.schedule import schedule_csv
from extender.cli.simulate.workers import replay_all
from extender.cli.terminal import out, printable
from extender.kube.manifests.expand import read_object
from extender.kube.manifests.files import read_manifests
from extender.model.errors import InputError, within
from extender.model.policy import DEFAULT, DEFAULT_RULES, Policy, Rules
from extender.model.times import format_duration
from extender.report.pages import render, save
from extender.simulate import openb
from extender.simulate.readers import read_trace
from extender.simulate.replay import STOCK, Summary

_HEADINGS = ("Policy", "Started", "Allocation", "Stranded GPUs", "Mean wait", "Longest wait", "Bounded slowdown")
_LISTED = 5
_NOTE = "The stock stand-in is Berth with order: [Spread], no holds and Oldest backfill. It keeps gangs whole."


def run_simulate(
    *,
    files: list[Path],
    policy: list[Path] | None,
    fill: bool,
    seed: int,
    stock: bool,
    schedule: Path | None,
    html: Path | None,
    output: Format | None,
) -> None:
    policies = [each for path in policy or () for each in _policies_in(path)]
    trace = read_trace(files, int(time.time()))
    if fill:
        trace.submissions = openb.fill(trace, seed)
    own = [each.rules for each in trace.objects if isinstance(each, Policy) and each.name == DEFAULT and each.rules]
    runs = (policies or [(DEFAULT, own[-1] if own else DEFAULT_RULES)]) + [("stock-stand-in", STOCK)] * stock
    outcomes = replay_all(trace, runs)
    rows = [_cells(outcome.summary) for outcome in outcomes]
    if output:
        print_data({"results": [outcome.summary for outcome in outcomes]}, output)
    else:
        table = Table(
            *(Column(each.replace(" ", "\n"), overflow="fold") for each in _HEADINGS),
            box=None,
            pad_edge=False,
            caption=_NOTE if stock else None,
            caption_justify="left",
        )
        for row in rows:
            table.add_row(*map(printable, row))
        out.print(table)
    for fault in outcomes[0].faults[:_LISTED]:
        remark(f"Never started: {fault}", output)
    if schedule:
        save(schedule, schedule_csv(trace, outcomes[0]))
    if html:
        save(
            html, render("simulation.html", headings=_HEADINGS, rows=rows, note=_NOTE * stock, plots=plots_of(outcomes))
        )


def _policies_in(path: Path) -> list[tuple[str, Rules]]:
    """Each is tried as the policy named default."""
    manifests = read_manifests(path)
    with within(str(path)):
        found = [each for each in map(read_object, manifests) if isinstance(each, Policy)]
        if error := next((each.error for each in found if each.error), "" if found else "it holds no PlacementPolicy"):
            raise InputError(error)
    return [(path.stem if len(found) == 1 else each.name, each.rules) for each in found if each.rules]


def _cells(summary: Summary) -> list[str]:
    return [
        summary.policy,
        f"{summary.started} of {summary.jobs}",
        f"{summary.allocation:.1%}",
        f"{summary.stranded_gpus:g}",
        _roughly(summary.mean_wait),
        _roughly(summary.longest_wait),
        "-" if summary.bounded_slowdown is None else f"{summary.bounded_slowdown:.1f}",
    ]


def _roughly(seconds: float) -> str:
    """In its two largest units."""
    unit = 3600 if seconds >= 86400 else 60 if seconds >= 3600 else 1
    return format_duration(round(seconds / unit) * unit)
