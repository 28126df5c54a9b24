"""Replaying each policy in a process of its own, under one progress bar."""

import gc
import multiprocessing
import os
import signal
from typing import Any

from rich.progress import Progress

from extender.cli.simulate.scenarios import Scenario
from extender.cli.terminal import err
from extender.simulate.replay import Outcome, replay

_shared: list[Any] = []


def replay_all(scenarios: list[Scenario]) -> list[Outcome]:
    """The workers count their submissions in memory that a fork shares."""
    forks = multiprocessing.get_context("fork")
    done = forks.RawArray("q", len(scenarios))
    with forks.Pool(min(len(scenarios), os.cpu_count() or 1), _share, [scenarios, done]) as pool:
        result = pool.map_async(_replay_one, range(len(scenarios)), chunksize=1)
        with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
            bar = progress.add_task("Simulating", total=sum(len(each.trace.submissions) for each in scenarios))
            while not result.ready():
                result.wait(0.1)
                progress.update(bar, completed=sum(done))
        return result.get()


def _share(*values: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    _shared[:] = values
    gc.freeze()
    gc.set_threshold(100_000)


def _replay_one(index: int) -> Outcome:
    scenarios, done = _shared
    scenario = scenarios[index]

    def count() -> None:
        done[index] += 1

    return replay(scenario.trace, scenario.name, scenario.rules, count)
