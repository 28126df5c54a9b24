"""The report as rows and lines of text, for the terminal and the page."""

from typing import NamedTuple

from extender.report.comparison import roughly
from extender.report.simulation import Simulation
from extender.simulate.summary import Summary, TeamSummary


class Figures(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[list[str]]


class Listing(NamedTuple):
    text: str
    names: list[str]


def policy_figures(report: Simulation) -> Figures:
    rows = [
        [each.policy, _started(each), f"{each.allocation:.1%}", f"{each.stranded_gpus:g}", *_waits(report, each)]
        for each in report.results
    ]
    if recorded := report.recorded:
        waits = [roughly(recorded.mean), roughly(recorded.longest), _slowdown(recorded.bounded_slowdown)]
        rows.append(["(recorded)", str(recorded.started), "-", "-", *waits])
    title = f"Over the same {roughly(report.span_seconds)}" if report.span_seconds else "Once all that fits has started"
    headings = ("Policy", "Started", "Allocation", "Stranded GPUs", "Mean wait", "Longest wait", "Bounded slowdown")
    return Figures(title, headings, rows)


def team_figures(report: Simulation, result: Summary) -> Figures:
    """Recorded waits take the slowdown's place, so that the table fits a terminal."""
    waits = ["Mean wait", "Longest wait", "Bounded slowdown"]
    if report.recorded:
        waits = ["Mean wait", "Recorded mean", "Longest wait", "Recorded longest"]
    rows = []
    for team in result.teams:
        cells = _beside_recorded(report, team) if report.recorded else _waits(report, team)
        rows.append([team.team, _started(team), *cells, f"{team.resource_hours:.1f}", f"{team.share:.1%}"])
    return Figures(
        f"Teams under {result.policy}", ("Team", "Started", *waits, f"{report.measured} hours", "Share"), rows
    )


def legend(report: Simulation) -> list[str]:
    lines = [
        f"Allocation: the mean share of {report.measured}s in use.",
        "Stranded GPUs: the mean number that were idle while a job waited for GPUs.",
        "Wait: from a job's submission until its start.",
        "Bounded slowdown: the mean of (wait + run) / run, where a run counts as 10 s or more. 1 means no wait.",
    ]
    if report.span_seconds and any(each.still_waiting for each in report.results):
        lines.append(">=: jobs that never started count as waiting until the end, so the true figure is higher.")
    if report.recorded:
        lines.append("Recorded: what the same jobs waited under Slurm, whose priorities and limits are not replayed.")
    return lines


def never_started(report: Simulation) -> list[Listing]:
    listings = []
    for each in report.never_started:
        under = f" under {', '.join(each.policies)}" if len(each.policies) < len(report.results) else ""
        listings.append(Listing(f"Never started: {each.reason} ({len(each.jobs)}{under})", each.jobs))
    return listings


def left_out(report: Simulation) -> list[Listing]:
    return [Listing(f"Left out: {each.reason} ({len(each.names)})", each.names) for each in report.left_out]


def _started(summary: Summary | TeamSummary) -> str:
    return f"{summary.started} of {summary.jobs}"


def _waits(report: Simulation, summary: Summary | TeamSummary) -> list[str]:
    if not (summary.started or summary.still_waiting) or (summary.still_waiting and not report.span_seconds):
        return ["-"] * 3
    bound = ">=" if summary.still_waiting else ""
    cells = [roughly(summary.mean_wait), roughly(summary.longest_wait), _slowdown(summary.bounded_slowdown)]
    return [cell if cell == "-" else bound + cell for cell in cells]


def _beside_recorded(report: Simulation, team: TeamSummary) -> list[str]:
    mean, longest, _ = _waits(report, team)
    if team.recorded_mean_wait is None or team.recorded_longest_wait is None:
        return [mean, "-", longest, "-"]
    return [mean, roughly(team.recorded_mean_wait), longest, roughly(team.recorded_longest_wait)]


def _slowdown(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"
