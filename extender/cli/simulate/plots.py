"""The lines for the page's plots."""

import numpy as np

from extender.model.times import format_duration
from extender.simulate.replay import Outcome

_POINTS = 300


def plots_of(outcomes: list[Outcome]) -> list[dict[str, object]]:
    """Each plot's lines, as means over equal steps of time, in a box of 1,000 by 200."""
    series = [np.array(outcome.samples or [(0, 0, 0, 0)], dtype=np.float64) for outcome in outcomes]
    first, last = min(each[0, 0] for each in series), max(each[-1, 0] for each in series)
    edges = np.linspace(first, max(last, first + 1), _POINTS + 1)
    plots: list[dict[str, object]] = []
    for title, column, scale in (("Allocation, %", 1, 100), ("Stranded GPUs", 2, 1), ("Jobs waiting", 3, 1)):
        means = [_means(each[:, 0], each[:, column] * scale, edges) for each in series]
        if top := max(float(each.max()) for each in means):
            lines = [
                " ".join(f"{i * 1000 / (_POINTS - 1):.0f},{200 - 195 * y / top:.1f}" for i, y in enumerate(each))
                for each in means
            ]
            plots.append(
                {"title": title, "top": f"{top:.4g}", "span": format_duration(int(last - first)), "lines": lines}
            )
    return plots


def _means(times: np.ndarray, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    times = np.append(times, edges[-1] + 1)
    area = np.append(0, np.cumsum(values * np.diff(times)))
    return np.asarray(np.diff(np.interp(edges, times, area)) / np.diff(edges))
