"""What each team waited and used in a replay."""

from collections import defaultdict

from extender.model.resources import CPU
from extender.simulate.replay import Outcome
from extender.simulate.summary import TeamSummary, waits_of
from extender.simulate.trace import Submission, Trace
from extender.state.tenants import Tenants


def by_team(trace: Trace, outcome: Outcome) -> tuple[TeamSummary, ...]:
    """The heaviest first. Hours count up to the replay's last event.

    The trace's Teams only group the jobs, so the outcome may be that of a replay without them.
    """
    tenants = Tenants(trace.teams, trace.namespaces())
    jobs: defaultdict[str, list[Submission]] = defaultdict(list)
    for job in trace.submissions:
        jobs[tenants.of(job.namespace).name].append(job)
    until = outcome.samples[-1][0] if outcome.samples else 0
    hours = {team: sum(_hours(job, outcome, until) for job in own) for team, own in jobs.items()}
    total, summaries = sum(hours.values()), []
    for team in sorted(jobs, key=lambda team: (-hours[team], team)):
        waits = waits_of(jobs[team], outcome.starts)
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
            )
        )
    return tuple(summaries)


def _hours(job: Submission, outcome: Outcome, until: int) -> float:
    start = outcome.starts.get(job.id)
    if start is None or start.time >= until:
        return 0
    asked = dict(job.pod.requests)
    amount = sum(asked.get(name, 0) for name in outcome.gpus) if outcome.gpus else asked.get(CPU, 0) / 1000
    end = min(start.time + start.run_time, until)
    return amount * sum(min(end, outcome.evicted.get(pod.uid, end)) - start.time for pod in job.pods()) / 3600
