"""The figures of one replay."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from extender.model.times import FOREVER
from extender.simulate.trace import Submission

_SHORTEST_RUN = 10


class TeamSummary(Struct, frozen=True, rename="camel"):
    team: str
    jobs: int
    started: int
    mean_wait: float = msgspec.field(name="meanWaitSeconds")
    longest_wait: int = msgspec.field(name="longestWaitSeconds")
    bounded_slowdown: float | None
    resource_hours: float
    """Of GPUs or, with none, of CPUs."""
    share: float
    """Of all teams' hours."""


class Summary(Struct, frozen=True, rename="camel"):
    policy: str
    jobs: int
    started: int
    evicted: int
    allocation: float
    """The mean share in use of the GPUs or, with none, of the CPUs."""
    stranded_gpus: float
    """The mean number that were idle while a job that wants some was waiting."""
    mean_wait: float = msgspec.field(name="meanWaitSeconds")
    longest_wait: int = msgspec.field(name="longestWaitSeconds")
    bounded_slowdown: float | None
    teams: tuple[TeamSummary, ...] = ()


@dataclass(slots=True)
class Start:
    time: int
    run_time: int
    nodes: list[str] = field(default_factory=list)


class Waits(NamedTuple):
    started: int
    mean: float
    longest: int
    bounded_slowdown: float | None


def waits_of(jobs: Iterable[Submission], starts: Mapping[str, Start]) -> Waits:
    """Over those that started."""
    started = [(each, starts[each.id]) for each in jobs if each.id in starts]
    waits = np.array([start.time - each.time for each, start in started])
    runs = np.array([start.run_time for _, start in started])
    slowdowns = np.maximum(1, (waits + runs) / np.maximum(runs, _SHORTEST_RUN))[runs < FOREVER]
    return Waits(
        started=len(started),
        mean=round(float(waits.mean()), 1) if started else 0,
        longest=int(waits.max(initial=0)),
        bounded_slowdown=round(float(slowdowns.mean()), 2) if len(slowdowns) else None,
    )
