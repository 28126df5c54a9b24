"""`berth simulate`."""

import time
from pathlib import Path

from rich.table import Column, Table

from extender.cli.options import Format
from extender.cli.output import print_data, remark
from extender.cli.simulate.plots import plots_of
from extender.cli.simulate.scenarios import scenarios_of
from extender.cli.simulate.schedule import schedule_csv
from extender.cli.simulate.tables import Figures, Listing, left_out, legend, never_started, policy_figures, team_figures
from extender.cli.simulate.workers import replay_all
from extender.cli.terminal import one_line, out, say
from extender.model.listing import first_few
from extender.report.pages import render, save
from extender.report.simulation import Simulation, simulation_report
from extender.simulate import openb
from extender.simulate.readers import read_trace
from extender.simulate.summary import series_of, span_of

_NAMES_LISTED = 5
_ROWS_LISTED = 20
_REST = "And {} more, which --html and -o json list."


def run_simulate(
    *,
    files: list[Path],
    policy: list[Path] | None,
    partition_label: str,
    fill: bool,
    seed: int,
    stock: bool,
    schedule: Path | None,
    html: Path | None,
    output: Format | None,
) -> None:
    trace = read_trace(files, int(time.time()), partition_label)
    if fill:
        trace.submissions = openb.fill(trace, seed)
    scenarios = scenarios_of(trace, policy or [], stock=stock)
    outcomes = replay_all(scenarios)
    span = span_of(trace.submissions, outcomes)
    report = simulation_report([each.trace for each in scenarios], outcomes, span)
    policies = policy_figures(report)
    teams = [team_figures(report, each) for each in report.results if each.teams]
    meanings = [*(each.describe() for each in scenarios), *legend(report)]
    if output:
        print_data(report, output)
    else:
        _print(report, [policies, *teams], meanings)
    _print_omissions(report, output)
    if schedule:
        save(schedule, schedule_csv(trace, outcomes[0]))
    if html:
        plots = plots_of([series_of(trace.submissions, each, span) for each in outcomes], span)
        listings = [*never_started(report), *left_out(report)]
        parts = {"policies": policies, "teams": teams, "legend": meanings, "listings": listings, "plots": plots}
        save(html, render("simulation.html", report=report, **parts))


def _print(report: Simulation, tables: list[Figures], meanings: list[str]) -> None:
    if report.verdict:
        say(report.verdict[0], style="bold")
        say("".join(f"{line}\n" for line in report.verdict[1:]))
    for figures in tables:
        _print_table(figures)
    say("\n".join(meanings), style="dim")


def _print_table(figures: Figures) -> None:
    say(figures.title, style="bold")
    columns = (Column(each.replace(" ", "\n"), overflow="fold") for each in figures.headings)
    table = Table(*columns, box=None, pad_edge=False)
    for row in figures.rows[:_ROWS_LISTED]:
        table.add_row(*map(one_line, row))
    out.print(table)
    if len(figures.rows) > _ROWS_LISTED:
        say(_REST.format(len(figures.rows) - _ROWS_LISTED))
    say()


def _print_omissions(report: Simulation, output: Format | None) -> None:
    unstarted = never_started(report)
    lines = list(map(_line, unstarted[:_ROWS_LISTED]))
    if len(unstarted) > _ROWS_LISTED:
        lines.append(_REST.format(len(unstarted) - _ROWS_LISTED))
    lines += [*map(_line, left_out(report)), *(f"Note: {note}" for note in report.notes)]
    if lines:
        remark("\n".join(map(one_line, lines if output else ["", *lines])), output)


def _line(listing: Listing) -> str:
    return f"{listing.text}: {first_few(listing.names, _NAMES_LISTED)}"
