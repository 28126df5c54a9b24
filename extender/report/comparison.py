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
        is_cut_off = self.text is roughly and result.still_waiting
        return ("at least " if is_cut_off else "") + self.text(self.of(result))


_STARTED = Figure("jobs started", lambda each: each.started, str, is_more_better=True)
_MEAN_WAIT = Figure("mean wait", lambda each: each.mean_wait, roughly)
_LONGEST_WAIT = Figure("longest wait", lambda each: each.longest_wait, roughly)
_ALLOCATION = Figure("allocation", lambda each: each.allocation, "{:.1%}".format, is_more_better=True)
_STRANDED = Figure("stranded GPUs", lambda each: each.stranded_gpus, "{:g}".format)

_FOR_A_QUEUE = (_STARTED, _MEAN_WAIT, _LONGEST_WAIT, _ALLOCATION, _STRANDED)
_FOR_PACKING = (_ALLOCATION, _STARTED, _STRANDED)
"""Where no time passes nobody waits, and many small jobs must not count for more than a full cluster."""


def compare(results: Sequence[Summary], recorded: Waits | None, *, takes_time: bool) -> tuple[list[str], list[str]]:
    """The best policies, and the sentences that say why. Each figure decides only where those before it tie."""
    if not any(each.started for each in results):
        return [], ["No job started, so there is nothing to compare."]
    figures = _FOR_A_QUEUE if takes_time else _FOR_PACKING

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
        mean = f"{_MEAN_WAIT.shown(first)} against {roughly(recorded.mean)}"
        longest = f"{_LONGEST_WAIT.shown(first)} against {roughly(recorded.longest)}"
        lines.append(f"{first.policy} against the recorded waits: mean {mean}, longest {longest}.")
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
