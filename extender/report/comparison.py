"""Which of the simulated policies is best, and by what."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from extender.model.times import format_duration
from extender.simulate.summary import Summary, Waits


def roughly(seconds: float) -> str:
    """In its two largest units."""
    unit = 3600 if seconds >= 86400 else 60 if seconds >= 3600 else 1
    return format_duration(round(seconds / unit) * unit)


class Figure(NamedTuple):
    name: str
    of: Callable[[Summary], float]
    text: Callable[[float], str]
    is_more_better: bool = False

    def cost(self, result: Summary) -> float:
        return -self.of(result) if self.is_more_better else self.of(result)

    def shown(self, result: Summary) -> str:
        is_cut_off = self in (_MEAN_WAIT, _LONGEST_WAIT, _SLOWDOWN) and result.still_waiting
        return ("at least " if is_cut_off else "") + self.text(self.of(result))


_STARTED = Figure("jobs started", lambda each: each.started, str, is_more_better=True)
_MEAN_WAIT = Figure("mean wait", lambda each: each.mean_wait, roughly)
_LONGEST_WAIT = Figure("longest wait", lambda each: each.longest_wait, roughly)
_SLOWDOWN = Figure("bounded slowdown", lambda each: each.bounded_slowdown or 0, "{:.1f}".format)
_ALLOCATION = Figure("allocation", lambda each: each.allocation, "{:.1%}".format, is_more_better=True)
_STRANDED = Figure("stranded GPUs", lambda each: each.stranded_gpus, "{:g}".format)

_FOR_A_QUEUE = (_STARTED, _MEAN_WAIT, _LONGEST_WAIT, _SLOWDOWN, _ALLOCATION, _STRANDED)
_FOR_PACKING = (_ALLOCATION, _STARTED, _STRANDED)
"""Where no time passes nobody waits, and many small jobs must not count for more than a full cluster."""


def compare(results: Sequence[Summary], recorded: Waits | None, *, takes_time: bool) -> tuple[list[str], list[str]]:
    """The best policies, and the sentences that say why. Each figure decides only where those before it tie."""
    if not any(each.started for each in results):
        return [], ["No job started, so there is nothing to compare."]
    figures = list(_FOR_A_QUEUE if takes_time else _FOR_PACKING)
    if takes_time and any(each.bounded_slowdown is None for each in results):
        figures.remove(_SLOWDOWN)

    def costs(result: Summary) -> list[float]:
        return [figure.cost(result) for figure in figures]

    ranked = sorted(results, key=costs)
    first = ranked[0]
    best = [each.policy for each in ranked if costs(each) == costs(first)]
    rest = ranked[len(best) :]
    lines = []
    if rest:
        deciding = next(figure for figure in figures if figure.cost(first) != figure.cost(rest[0]))
        lines.append(f"Best: {' and '.join(best)}, by {deciding.name}.")
        lines += [_against(first, other, figures) for other in rest]
    elif len(results) > 1:
        lines.append("No policy is better: they tie on every figure that is compared.")
    if recorded:
        # The stock stand-in may be the best, and the first result is the one that the user asked about.
        shown = [first] if first is results[0] else [first, results[0]]
        lines += [_against_recorded(each, recorded) for each in shown]
    return best if len(results) > 1 else [], lines


def _against(best: Summary, other: Summary, figures: Sequence[Figure]) -> str:
    gains, losses = list[str](), list[str]()
    for figure in figures:
        ours, theirs = figure.shown(best), figure.shown(other)
        if figure.cost(best) != figure.cost(other):
            side = gains if figure.cost(best) < figure.cost(other) else losses
            side.append(f"{figure.name} by a hair" if ours == theirs else f"{figure.name} ({ours} against {theirs})")
    worse = f" It is worse in {', '.join(losses)}." if losses else ""
    return f"{best.policy} is better than {other.policy} in {', '.join(gains)}.{worse}"


def _against_recorded(result: Summary, recorded: Waits) -> str:
    mean = f"{_MEAN_WAIT.shown(result)} against {roughly(recorded.mean)}"
    longest = f"{_LONGEST_WAIT.shown(result)} against {roughly(recorded.longest)}"
    return f"{result.policy} against the recorded waits: mean {mean}, longest {longest}."
