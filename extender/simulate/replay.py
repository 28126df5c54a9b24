"""Replaying a trace under one policy, and measuring the result."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from extender.model.events import Upserted
from extender.model.pod import Pod
from extender.model.policy import DEFAULT, Backfill, HoldRules, OrderKey, Policy, Rules
from extender.model.reasons import Cause
from extender.model.resources import CPU, is_accelerator
from extender.model.times import FOREVER
from extender.placement.filters.pod_rules import refuse_by_pod_rules
from extender.placement.framework import pod_context
from extender.placement.queries.gangs import gang_status, is_complete, what_is_missing
from extender.placement.stack import filter_ignoring_capacity, place
from extender.simulate.clock import Clock
from extender.simulate.cycles import Cycles
from extender.simulate.record import Record, Sample, Start
from extender.simulate.summary import Summary, span_of, summary_of
from extender.simulate.trace import STATED, Submission, Trace
from extender.state.cluster import State

STOCK = Rules(order=(OrderKey.SPREAD,), holds=HoldRules(limit=0, backfill=Backfill.OLDEST))
"""The stand-in for kube-scheduler's LeastAllocated scoring. Gangs, bookings and constraints are still Berth's."""


@dataclass(kw_only=True)
class Outcome(Record):
    summary: Summary
    """Over its own span. To compare replays, measure them again over `span_of` them all."""


def replay(
    trace: Trace, name: str, rules: Rules, progress: Callable[[], object] = lambda: None, until: int = FOREVER
) -> Outcome:
    record = _Replay(trace, rules).run(name, progress, until)
    span = span_of(trace.submissions, [record])
    summary = summary_of(trace.submissions, record, span if until == FOREVER else span._replace(end=until))
    return Outcome(**vars(record), summary=summary)


class _Replay:
    def __init__(self, trace: Trace, rules: Rules) -> None:
        self._state = state = State()
        for value in (*trace.objects, *trace.teams.values(), Policy(name=DEFAULT, rules=rules)):
            state.apply(Upserted(value))
        self._submissions = sorted((each for each in trace.submissions if not each.fault), key=lambda each: each.time)
        self._known_faults = {each.id: each.fault for each in trace.submissions if each.fault}
        if state.tenants:
            for namespace in trace.namespaces().values():
                state.apply(Upserted(namespace))
            self._submissions = [each.in_its_namespace() for each in self._submissions]
        self._unbound: dict[str, Submission] = {}
        self._clock = Clock(state, self._submissions[0].time if self._submissions else trace.origin, self._run_time)
        self._clock.on_start, self._clock.on_eviction = self._started, self._evicted
        self._clock.repeats_until = max((each.time for each in self._submissions), default=trace.origin)
        self._cycles = Cycles(state, self._clock)
        self._waiting: set[str] = set()
        self._starts: dict[str, Start] = {}
        self._gone: dict[str, int] = {}
        self._samples: list[Sample] = []
        are_gpus_wanted = any(each.pod.device_claims or each.wants_gpus for each in trace.submissions)
        places = state.nodes.resources if are_gpus_wanted else {}
        self._gpus = {
            name: place
            for name, place in places.items()
            if is_accelerator(name) and state.nodes.allocatable[place].any()
        }

    def run(self, name: str, progress: Callable[[], object], until: int) -> Record:
        clock, queue = self._clock, deque(self._submissions)
        clock.run_pass()
        while (now := min(clock.next_time(), queue[0].time if queue else FOREVER)) < until:
            # Room that has just been freed goes to those that waited for it. A gang waits for the pass anyway.
            if clock.advance(now) and self._waiting and queue and queue[0].time == now and not queue[0].pod.gang:
                clock.run_pass()
            while queue and queue[0].time == now:
                self._submit(queue.popleft())
                progress()
            if self._waiting or self._state.reservations.live or self._state.windows.live:
                clock.run_pass()
            self._sample(now)
            if self._waiting:
                self._cycles.skip(min(until, queue[0].time if queue else FOREVER))
        if until < FOREVER:
            self._sample(until)
        return Record(name, self._starts, self._samples, self._faults(), self._gone, list(self._gpus))

    def _submit(self, submission: Submission) -> None:
        self._waiting.add(submission.id)
        for pod in submission.pods():
            self._unbound[pod.uid] = submission
            self._clock.submit(pod)

    def _run_time(self, pod: Pod) -> int:
        real = self._unbound[pod.uid].run_time if pod.uid in self._unbound else FOREVER
        if real != STATED:
            return real
        stated = self._state.run_time(pod)
        return stated if stated >= FOREVER else stated - pod.grace

    def _started(self, pod: Pod) -> None:
        start = Start(pod.started, self._run_time(pod))
        job = self._unbound.pop(pod.uid).id
        self._starts.setdefault(job, start).nodes.append(pod.node)
        self._waiting.discard(job)

    def _evicted(self, pod: Pod) -> None:
        self._gone.setdefault(pod.uid, self._state.pods[pod.uid].deleted_by or self._clock.now)

    def _sample(self, now: int) -> None:
        nodes = self._state.nodes
        places = list(self._gpus.values()) or [nodes.resources[CPU]]
        total, used = int(nodes.allocatable[places].sum()), int(nodes.used[places][:, nodes.present].sum())
        self._samples.append(Sample(now, used / max(total, 1), total - used if self._gpus else 0))

    def _faults(self) -> dict[str, str]:
        faults = dict(self._known_faults)
        by_shape: dict[Hashable, str] = {}
        for uid, job in self._unbound.items():
            if job.id in self._starts or not (pod := self._state.pods.get(uid)):
                continue
            if pod.equivalence_key not in by_shape:
                by_shape[pod.equivalence_key] = fault_of(self._state, pod, self._clock.now)
            if fault := by_shape[pod.equivalence_key]:
                # A trace's gang has its job's name, and without that many jobs share one reason.
                faults[job.id] = fault.replace(f"gang {job.id!r}", "its gang")
        return faults


def fault_of(state: State, pod: Pod, now: int) -> str:
    """Why a waiting pod cannot start. Empty if it only lacks room."""
    context = pod_context(state, pod, now)
    verdict = filter_ignoring_capacity(context).after_filters(context, [] if pod.gang else [refuse_by_pod_rules])
    reasons = []
    if not verdict.feasible.any():
        reasons = [reason for reason, _ in verdict.refusals]
    elif pod.gang:
        own = place(state, pod, None, now).verdict.own_reasons()
        reasons = [reason for reason in own if reason.cause in (Cause.GANG, Cause.LIMIT)]
        if (gang := gang_status(state, pod.gang.key)) and is_complete(state, gang):
            reasons = [reason for reason in reasons if reason != what_is_missing(state, gang, pod)]
    return "; ".join(sorted({reason.summary for reason in reasons}))
