"""`berth simulate`."""

import time
from pathlib import Path

from msgspec.structs import replace
from rich.table import Column, Table

from extender.cli.options import Format
from extender.cli.output import print_data, remark
from extender.cli.simulate.plots import plots_of
from extender.cli.simulate.scenarios import Scenario, scenarios_of
from extender.cli.simulate.schedule import schedule_csv
from extender.cli.simulate.tables import Figures, policy_figures, team_figures
from extender.cli.simulate.workers import replay_all
from extender.cli.terminal import out, printable, say
from extender.report.pages import render, save
from extender.simulate import openb
from extender.simulate.readers import read_trace
from extender.simulate.replay import Outcome
from extender.simulate.teams import by_team

_LISTED = 5
_TEAMS_LISTED = 20
_NOTE = "The stock stand-in is Berth with order: [Spread], no holds and Oldest backfill. It keeps gangs whole."
_NOTE_ON_TEAMS = " It obeys no Team."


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
    trace = read_trace(files, int(time.time()))
    if fill:
        trace.submissions = openb.fill(trace, seed)
    scenarios = scenarios_of(trace, policy or [], stock=stock)
    outcomes = replay_all(scenarios)
    _add_teams(scenarios, outcomes)
    policies = policy_figures(outcomes)
    teams = [team_figures(outcome) for outcome in outcomes if outcome.summary.teams]
    note = _NOTE + _NOTE_ON_TEAMS * bool(teams) if stock else ""
    if output:
        print_data({"results": [outcome.summary for outcome in outcomes]}, output)
    else:
        _print(policies, note)
        for each in teams:
            _print_teams(each)
    for fault in outcomes[0].faults[:_LISTED]:
        remark(f"Never started: {fault}", output)
    if schedule:
        save(schedule, schedule_csv(trace, outcomes[0]))
    if html:
        save(html, render("simulation.html", policies=policies, teams=teams, note=note, plots=plots_of(outcomes)))


def _add_teams(scenarios: list[Scenario], outcomes: list[Outcome]) -> None:
    """A scenario with no Team is grouped like the first that has some, so that the two can be compared."""
    first = next((each.trace for each in scenarios if each.trace.teams), None)
    if first is None:
        return
    for scenario, outcome in zip(scenarios, outcomes, strict=True):
        teams = by_team(scenario.trace if scenario.trace.teams else first, outcome)
        outcome.summary = replace(outcome.summary, teams=teams)


def _print_teams(figures: Figures) -> None:
    say(f"\n{figures.title}", style="bold")
    rest = len(figures.rows) - _TEAMS_LISTED
    note = f"And {rest} more, which --html and -o json list." if rest > 0 else ""
    _print(figures._replace(rows=figures.rows[:_TEAMS_LISTED]), note)


def _print(figures: Figures, note: str) -> None:
    columns = (Column(each.replace(" ", "\n"), overflow="fold") for each in figures.headings)
    table = Table(*columns, box=None, pad_edge=False, caption=note or None, caption_justify="left")
    for row in figures.rows:
        table.add_row(*map(printable, row))
    out.print(table)
