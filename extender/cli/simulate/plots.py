"""The lines for the page's plots."""

import numpy as np

from extender.report.comparison import roughly
from extender.simulate.summary import Series, Span

_POINTS = 300


def plots_of(series: list[Series], span: Span) -> list[dict[str, object]]:
    """Each plot's lines, as means over equal steps of time, in a box of 1,000 by 200."""
    edges = np.linspace(span.start, max(span.end, span.start + 1), _POINTS + 1)
    plotted = {
        "Allocation, %": [each.allocation * 100 for each in series],
        "Stranded GPUs": [each.stranded_gpus for each in series],
        "Jobs waiting": [each.waiting for each in series],
    }
    plots: list[dict[str, object]] = []
    for title, values in plotted.items():
        means = [_means(each.times, own, edges) for each, own in zip(series, values, strict=True)]
        if top := max(float(each.max()) for each in means):
            lines = [
                " ".join(f"{i * 1000 / (_POINTS - 1):.0f},{200 - 195 * y / top:.1f}" for i, y in enumerate(each))
                for each in means
            ]
            plots.append({"title": title, "top": f"{top:.4g}", "span": roughly(span.end - span.start), "lines": lines})
    return plots


def _means(times: np.ndarray, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    times = np.append(times, edges[-1] + 1)
    area = np.append(0, np.cumsum(values * np.diff(times)))
    return np.asarray(np.diff(np.interp(edges, times, area)) / np.diff(edges))
