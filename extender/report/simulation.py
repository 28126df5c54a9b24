"""The report of a simulation: each policy's figures over one span, which is best, and what was not replayed."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from extender.report.comparison import compare
from extender.simulate.record import Record
from extender.simulate.summary import Span, Summary, Waits, recorded_waits, summary_of
from extender.simulate.teams import by_team
from extender.simulate.trace import Trace

_NO_ROOM = "no room came free"


class LeftOut(Struct):
    reason: str
    names: list[str]


class NeverStarted(Struct):
    reason: str
    jobs: list[str]
    policies: list[str]


class Simulation(Struct, rename="camel"):
    results: list[Summary]
    recorded: Waits | None
    span_seconds: int
    measured: str
    """What allocation and hours are of: GPU or CPU."""
    best: list[str]
    """More than one if they tie, and none if nothing was compared or no job started."""
    verdict: list[str]
    never_started: list[NeverStarted]
    left_out: list[LeftOut]
    notes: list[str]


def simulation_report(traces: Sequence[Trace], records: Sequence[Record], span: Span) -> Simulation:
    """Each record has its trace, and those differ only in Teams.

    One with no Team is grouped like the first that has some, so that the two can be compared.
    """
    jobs, grouping = traces[0].submissions, next((each for each in traces if each.teams), None)
    results = []
    for trace, record in zip(traces, records, strict=True):
        teams = by_team(trace if trace.teams else grouping, record, span) if grouping else ()
        results.append(replace(summary_of(jobs, record, span), teams=teams))
    recorded = recorded_waits(jobs, span)
    best, verdict = compare(results, recorded, takes_time=span.end > span.start)
    return Simulation(
        results=results,
        recorded=recorded,
        span_seconds=span.end - span.start,
        measured="GPU" if records[0].gpus else "CPU",
        best=best,
        verdict=verdict,
        never_started=_never_started(traces[0], records),
        left_out=[LeftOut(reason, names) for reason, names in sorted(traces[0].left_out.items())],
        notes=[*traces[0].notes, *_notes(results, span)],
    )


def _never_started(trace: Trace, records: Sequence[Record]) -> list[NeverStarted]:
    """The commonest reason first. Policies that left the same jobs for the same reason share an entry."""
    policies: defaultdict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for record in records:
        by_reason: defaultdict[str, list[str]] = defaultdict(list)
        for job in trace.submissions:
            if job.id not in record.starts:
                by_reason[record.faults.get(job.id, _NO_ROOM)].append(job.id)
        for reason, jobs in by_reason.items():
            policies[reason, tuple(jobs)].append(record.policy)
    entries = [NeverStarted(reason, list(jobs), names) for (reason, jobs), names in policies.items()]
    return sorted(entries, key=lambda each: -len(each.jobs))


def _notes(results: list[Summary], span: Span) -> list[str]:
    notes = [
        f"Pods that {each.policy} evicted, and that did not run again: {each.evicted}."
        for each in results
        if each.evicted
    ]
    if span.unfit:
        notes.append(f"Jobs that no policy could start, and that count in no wait: {len(span.unfit)}.")
    return notes
