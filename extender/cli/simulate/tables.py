"""The results as rows of text, for the terminal and the page."""

from typing import NamedTuple

from extender.model.times import format_duration
from extender.simulate.replay import Outcome
from extender.simulate.summary import Summary, TeamSummary

_WAITS = ("Mean wait", "Longest wait", "Bounded slowdown")


class Figures(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[list[str]]


def policy_figures(outcomes: list[Outcome]) -> Figures:
    rows = [
        [each.policy, _started(each), f"{each.allocation:.1%}", f"{each.stranded_gpus:g}", *_waits(each)]
        for each in (outcome.summary for outcome in outcomes)
    ]
    return Figures("", ("Policy", "Started", "Allocation", "Stranded GPUs", *_WAITS), rows)


def team_figures(outcome: Outcome) -> Figures:
    rows = [
        [each.team, _started(each), *_waits(each), f"{each.resource_hours:.1f}", f"{each.share:.1%}"]
        for each in outcome.summary.teams
    ]
    headings = ("Team", "Started", *_WAITS, "GPU hours" if outcome.gpus else "CPU hours", "Share")
    return Figures(f"Teams under {outcome.summary.policy}", headings, rows)


def _started(summary: Summary | TeamSummary) -> str:
    return f"{summary.started} of {summary.jobs}"


def _waits(summary: Summary | TeamSummary) -> list[str]:
    slowdown = "-" if summary.bounded_slowdown is None else f"{summary.bounded_slowdown:.1f}"
    return [_roughly(summary.mean_wait), _roughly(summary.longest_wait), slowdown]


def _roughly(seconds: float) -> str:
    """In its two largest units."""
    unit = 3600 if seconds >= 86400 else 60 if seconds >= 3600 else 1
    return format_duration(round(seconds / unit) * unit)
