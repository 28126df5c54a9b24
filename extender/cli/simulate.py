"""`berth simulate`."""

import csv
import gc
import io
import multiprocessing
import os
import signal
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich.progress import Progress
from rich.table import Column, Table

from extender.cli.options import Output, print_data
from extender.cli.pages import render, save
from extender.cli.terminal import err, out, printable
from extender.kube.files import read_manifests
from extender.kube.workloads import read_object
from extender.model.errors import InputError, within
from extender.model.policy import DEFAULT, DEFAULT_RULES, Policy, Rules
from extender.model.times import FOREVER, format_duration
from extender.simulate import openb
from extender.simulate.readers import read_workload
from extender.simulate.replay import STOCK, Outcome, Summary, replay
from extender.simulate.workload import Workload

_HEADINGS = ("Policy", "Started", "Allocation", "Stranded GPUs", "Mean wait", "Longest wait", "Bounded slowdown")
_NOTE = "The stock stand-in is Berth with order: [Spread], no holds and Oldest backfill. It keeps gangs whole."
_POINTS = 300
_shared: list[Any] = []


def simulate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Dumps, manifests, openb .csv or .swf.")],
    policy: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A PlacementPolicy to compare.")] = None,
    fill: Annotated[bool, typer.Option("--fill", help="Draw endless pods until they ask for every GPU.")] = False,
    seed: Annotated[int, typer.Option(help="For --fill.")] = 1,
    stock: Annotated[bool, typer.Option(help="Also run the stand-in for the stock scheduler.")] = True,
    schedule: Annotated[
        Path | None, typer.Option(help="Write each job's start under the first policy, as CSV.")
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page with plots.")] = None,
    output: Output = None,
) -> None:
    """Replay a dump or a trace offline, and compare policies.

    Example: berth simulate nodes.yaml pods.yaml --policy spread.yaml --html report.html
    """
    policies = [each for path in policy or () for each in _policies_in(path)]
    workload = read_workload(files, int(time.time()))
    if fill:
        workload.submissions = openb.fill(workload, seed)
    own = [each.rules for each in workload.objects if isinstance(each, Policy) and each.name == DEFAULT and each.rules]
    runs = (policies or [(DEFAULT, own[-1] if own else DEFAULT_RULES)]) + [("stock stand-in", STOCK)] * stock
    outcomes = _replay_all(workload, runs)
    rows = [_cells(outcome.summary) for outcome in outcomes]
    if output:
        print_data({"results": [outcome.summary for outcome in outcomes]}, output)
    else:
        table = Table(
            *(Column(each, overflow="fold") for each in _HEADINGS),
            box=None,
            pad_edge=False,
            caption=_NOTE if stock else None,
            caption_justify="left",
        )
        for row in rows:
            table.add_row(*map(printable, row))
        out.print(table)
    if schedule:
        save(schedule, _schedule(workload, outcomes[0]))
    if html:
        save(html, render("simulation.html", headings=_HEADINGS, rows=rows, note=_NOTE * stock, plots=_plots(outcomes)))


def _replay_all(workload: Workload, runs: list[tuple[str, Rules]]) -> list[Outcome]:
    """Each policy in a process of its own. They count their submissions in memory that a fork shares."""
    forks = multiprocessing.get_context("fork")
    done = forks.RawArray("q", len(runs))
    with forks.Pool(min(len(runs), os.cpu_count() or 1), _share, [workload, done]) as pool:
        result = pool.starmap_async(_replay_one, [(index, *run) for index, run in enumerate(runs)], chunksize=1)
        with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
            bar = progress.add_task("Simulating", total=len(runs) * len(workload.submissions))
            while not result.ready():
                result.wait(0.1)
                progress.update(bar, completed=sum(done))
        return result.get()


def _share(*values: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    _shared[:] = values
    gc.freeze()
    gc.set_threshold(100_000)


def _replay_one(index: int, name: str, rules: Rules) -> Outcome:
    workload, done = _shared

    def count() -> None:
        done[index] += 1

    return replay(workload, name, rules, count)


def _policies_in(path: Path) -> list[tuple[str, Rules]]:
    """Each is tried as the policy named default."""
    manifests = read_manifests(path)
    with within(str(path)):
        found = [each for each in map(read_object, manifests) if isinstance(each, Policy)]
        if problem := next(
            (each.problem for each in found if each.problem), "" if found else "it holds no PlacementPolicy"
        ):
            raise InputError(problem)
    return [(path.stem if len(found) == 1 else each.name, each.rules) for each in found if each.rules]


def _cells(summary: Summary) -> list[str]:
    return [
        summary.policy,
        f"{summary.started} of {summary.jobs}",
        f"{summary.allocation:.1%}",
        f"{summary.stranded_gpus:g}",
        format_duration(round(summary.mean_wait)),
        format_duration(summary.longest_wait),
        "-" if summary.bounded_slowdown is None else f"{summary.bounded_slowdown:.1f}",
    ]


def _schedule(workload: Workload, outcome: Outcome) -> str:
    text, origin = io.StringIO(), workload.origin
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["job", "start", "submit", "end", "nodes"])
    for job in workload.submissions:
        start = outcome.starts.get(job.id)
        end = start.time + start.run_time - origin if start and start.run_time < FOREVER else ""
        nodes = " ".join(start.nodes) if start else ""
        writer.writerow([_inert(job.id), start.time - origin if start else "", job.time - origin, end, _inert(nodes)])
    return text.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return printable(f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell)


def _plots(outcomes: list[Outcome]) -> list[dict[str, object]]:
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
