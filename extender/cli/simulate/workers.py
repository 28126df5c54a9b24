"""Replaying each policy in a process of its own, under one progress bar."""

import gc
import multiprocessing
import os
import signal
from typing import Any

from rich.progress import Progress

from extender.cli.terminal import err
from extender.model.policy import Rules
from extender.simulate.replay import Outcome, replay
from extender.simulate.trace import Trace

_shared: list[Any] = []


def replay_all(trace: Trace, runs: list[tuple[str, Rules]]) -> list[Outcome]:
    """The workers count their submissions in memory that a fork shares."""
    forks = multiprocessing.get_context("fork")
    done = forks.RawArray("q", len(runs))
    with forks.Pool(min(len(runs), os.cpu_count() or 1), _share, [trace, done]) as pool:
        result = pool.starmap_async(_replay_one, [(index, *run) for index, run in enumerate(runs)], chunksize=1)
        with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
            bar = progress.add_task("Simulating", total=len(runs) * len(trace.submissions))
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
    trace, done = _shared

    def count() -> None:
        done[index] += 1

    return replay(trace, name, rules, count)
