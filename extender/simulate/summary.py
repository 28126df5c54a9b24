"""The figures of a replay. Replays that are compared are measured over one span."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from extender.model.times import FOREVER
from extender.simulate.record import Record, Sample, Start
from extender.simulate.trace import Submission

_SHORTEST_RUN = 10


class TeamSummary(Struct, frozen=True, rename="camel", omit_defaults=True):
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
    still_waiting: int = 0
    recorded_mean_wait: float | None = msgspec.field(default=None, name="recordedMeanWaitSeconds")
    recorded_longest_wait: int | None = msgspec.field(default=None, name="recordedLongestWaitSeconds")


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
    still_waiting: int = 0
    teams: tuple[TeamSummary, ...] = ()


class Waits(Struct, frozen=True, rename="camel"):
    started: int
    still_waiting: int
    """The jobs whose waits are cut off at the span's end. With any, the figures are lower bounds."""
    mean: float = msgspec.field(name="meanWaitSeconds")
    longest: int = msgspec.field(name="longestWaitSeconds")
    bounded_slowdown: float | None


class Span(NamedTuple):
    """The time that the figures cover."""

    start: int
    end: int
    unfit: frozenset[str] = frozenset()
    """The jobs that no policy could start. They would add the same to every wait, and hide the differences."""

    def counts(self, job: Submission) -> bool:
        return job.time <= self.end and job.id not in self.unfit


class Series(NamedTuple):
    """Each value lasts from its time until the next, and the last until the span's end."""

    times: np.ndarray
    allocation: np.ndarray
    stranded_gpus: np.ndarray
    waiting: np.ndarray


def span_of(jobs: Sequence[Submission], records: Sequence[Record]) -> Span:
    """From the first submission to the last event of any replay, and long enough for each job to have run."""
    unfit = frozenset(job.id for job in jobs if all(job.id in each.faults for each in records))
    counted = [job for job in jobs if job.id not in unfit]
    start = min((job.time for job in counted or jobs), default=0)
    ends = [job.time + job.run_time for job in counted if 0 <= job.run_time < FOREVER]
    ends += [each.samples[-1].time for each in records if each.samples and jobs]
    return Span(start, max([start, *ends]), unfit)


def summary_of(jobs: Sequence[Submission], record: Record, span: Span) -> Summary:
    waits, series = waits_of(jobs, record.starts, span), series_of(jobs, record, span)
    lengths = np.diff(np.append(series.times, span.end))

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=lengths) if lengths.any() else values[-1])

    return Summary(
        policy=record.policy,
        jobs=len(jobs),
        started=waits.started,
        evicted=len(record.evicted),
        allocation=round(mean(series.allocation), 4),
        stranded_gpus=round(mean(series.stranded_gpus), 1),
        mean_wait=waits.mean,
        longest_wait=waits.longest,
        bounded_slowdown=waits.bounded_slowdown,
        still_waiting=waits.still_waiting,
    )


def series_of(jobs: Sequence[Submission], record: Record, span: Span) -> Series:
    times, allocation, idle = np.array(record.samples or [Sample(span.start, 0, 0)], dtype=np.float64).T
    times = times.clip(span.start, span.end)

    def waiting(among: Sequence[Submission]) -> np.ndarray:
        came = sorted(job.time for job in among)
        went = sorted(record.starts[job.id].time for job in among if job.id in record.starts)
        return np.asarray(np.searchsorted(came, times, "right") - np.searchsorted(went, times, "right"))

    counted = list(filter(span.counts, jobs))
    are_gpus_wanted = waiting([job for job in counted if job.wants_gpus]) > 0
    return Series(times, allocation, idle * are_gpus_wanted, waiting(counted))


def waits_of(jobs: Iterable[Submission], starts: Mapping[str, Start], span: Span) -> Waits:
    """A job that never started waits until the span's end. Else a policy would gain by starving it."""
    counted = list(filter(span.counts, jobs))
    started = sum(job.id in starts for job in counted)
    cut_off = [starts.get(job.id) or Start(span.end, job.run_time) for job in counted]
    waits = np.array([start.time - job.time for job, start in zip(counted, cut_off, strict=True)])
    runs = np.array([start.run_time for start in cut_off])
    slowdowns = np.maximum(1, (waits + runs) / np.maximum(runs, _SHORTEST_RUN))[(runs >= 0) & (runs < FOREVER)]
    return Waits(
        started=started,
        still_waiting=len(counted) - started,
        mean=round(float(waits.mean()), 1) if counted else 0,
        longest=int(waits.max(initial=0)),
        bounded_slowdown=round(float(slowdowns.mean()), 2) if len(slowdowns) else None,
    )


def recorded_waits(jobs: Iterable[Submission], span: Span) -> Waits | None:
    """Those that the trace itself records, of the jobs that the replay's figures count."""
    recorded = {job.id: (job, job.recorded_start) for job in jobs if span.counts(job)}
    starts = {name: Start(start, job.run_time) for name, (job, start) in recorded.items() if start is not None}
    return waits_of((recorded[name][0] for name in starts), starts, span) if starts else None
