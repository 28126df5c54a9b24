"""What each team waited and used in a replay."""

from collections import defaultdict

from extender.model.pod import Pod
from extender.model.resources import CPU
from extender.simulate.record import Record
from extender.simulate.summary import Span, TeamSummary, recorded_waits, span_of, waits_of
from extender.simulate.trace import Submission, Trace
from extender.state.tenants import Tenants


def by_team(trace: Trace, outcome: Record, span: Span | None = None) -> tuple[TeamSummary, ...]:
    """The heaviest first. Hours count up to the span's end, by default the replay's last event.

    The trace's Teams only group the jobs, so the outcome may be that of a replay without them.
    """
    tenants = Tenants(trace.teams, trace.namespaces())
    jobs: defaultdict[str, list[Submission]] = defaultdict(list)
    for job in trace.submissions:
        jobs[tenants.of(job.namespace).name].append(job)
    if span is None:
        span = span_of(trace.submissions, [outcome])._replace(end=outcome.samples[-1].time if outcome.samples else 0)
    hours = {team: sum(_hours(job, outcome, span.end) for job in own) for team, own in jobs.items()}
    total, summaries = sum(hours.values()), []
    for team in sorted(jobs, key=lambda team: (-hours[team], team)):
        waits, recorded = waits_of(jobs[team], outcome.starts, span), recorded_waits(jobs[team], span)
        summaries.append(
            TeamSummary(
                team=team,
                jobs=len(jobs[team]),
                started=waits.started,
                mean_wait=waits.mean,
                longest_wait=waits.longest,
                bounded_slowdown=waits.bounded_slowdown,
                resource_hours=round(hours[team], 2),
                share=round(hours[team] / total, 4) if total else 0,
                still_waiting=waits.still_waiting,
                recorded_mean_wait=recorded.mean if recorded else None,
                recorded_longest_wait=recorded.longest if recorded else None,
            )
        )
    return tuple(summaries)


def _hours(job: Submission, outcome: Record, until: int) -> float:
    start = outcome.starts.get(job.id)
    if start is None or start.time >= until:
        return 0
    end = min(start.time + start.run_time, until)
    seconds = (
        _amount(pod, outcome.gpus) * (min(end, outcome.evicted.get(pod.uid, end)) - start.time) for pod in job.pods()
    )
    return sum(seconds) / 3600


def _amount(pod: Pod, gpus: list[str]) -> float:
    asked = dict(pod.requests)
    return sum(asked.get(name, 0) for name in gpus) if gpus else asked.get(CPU, 0) / 1000
