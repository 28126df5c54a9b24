"""Replaying a trace under one policy, and measuring the result."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from extender.model.events import Upserted
from extender.model.pod import Pod
from extender.model.policy import DEFAULT, Backfill, HoldRules, OrderKey, Policy, Rules
from extender.model.reasons import Cause, Reason
from extender.model.resources import CPU, has_accelerator, is_accelerator
from extender.model.times import FOREVER
from extender.placement.filters.pod_rules import refuse_by_pod_rules
from extender.placement.framework import pod_context
from extender.placement.stack import filter_ignoring_capacity, place
from extender.simulate.clock import Clock
from extender.simulate.summary import Start, Summary, waits_of
from extender.simulate.trace import STATED, Submission, Trace
from extender.state.cluster import State

STOCK = Rules(order=(OrderKey.SPREAD,), holds=HoldRules(limit=0, backfill=Backfill.OLDEST))
"""The stand-in for kube-scheduler's LeastAllocated scoring. Gangs, bookings and constraints are still Berth's."""


@dataclass
class Outcome:
    summary: Summary
    starts: dict[str, Start]
    samples: list[tuple[int, float, int, int]]
    """At each time: the share allocated, the GPUs stranded and the jobs waiting."""
    faults: list[str]
    """Why gangs, and pods that no node suits or that their Team forbids, never started."""
    evicted: dict[str, int]
    """By UID: when the pod was gone."""
    gpus: list[str]
    """The names of the accelerators that the nodes have."""


def replay(
    trace: Trace, name: str, rules: Rules, progress: Callable[[], object] = lambda: None, until: int = FOREVER
) -> Outcome:
    return _Replay(trace, rules).run(name, progress, until)


class _Replay:
    def __init__(self, trace: Trace, rules: Rules) -> None:
        self._state = state = State()
        for value in (*trace.objects, Policy(name=DEFAULT, rules=rules)):
            state.apply(Upserted(value))
        self._submissions = sorted(trace.submissions, key=lambda each: each.time)
        if state.tenants:
            for namespace in trace.namespaces().values():
                state.apply(Upserted(namespace))
            self._submissions = [each.in_its_namespace() for each in self._submissions]
        self._unbound: dict[str, Submission] = {}
        self._clock = Clock(state, self._submissions[0].time if self._submissions else trace.origin, self._run_time)
        self._clock.on_start, self._clock.on_eviction = self._started, self._evicted
        self._clock.repeats_until = max((each.time for each in self._submissions), default=trace.origin)
        self._waiting: dict[str, bool] = {}
        """By job: whether it wants GPUs."""
        self._starts: dict[str, Start] = {}
        self._evictions = 0
        self._gone: dict[str, int] = {}
        self._samples: list[tuple[int, float, int, int]] = []
        places = state.nodes.resources
        self._gpus = {
            name: place
            for name, place in places.items()
            if is_accelerator(name) and state.nodes.allocatable[place].any()
        }

    def run(self, name: str, progress: Callable[[], object], until: int) -> Outcome:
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
        if until < FOREVER:
            self._sample(until)
        return Outcome(self._summary(name), self._starts, self._samples, self._faults(), self._gone, list(self._gpus))

    def _submit(self, submission: Submission) -> None:
        self._waiting[submission.id] = has_accelerator(submission.pod.requests)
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
        self._waiting.pop(job, None)

    def _evicted(self, pod: Pod) -> None:
        self._evictions += 1
        self._gone.setdefault(pod.uid, self._state.pods[pod.uid].deleted_by or self._clock.now)

    def _sample(self, now: int) -> None:
        nodes = self._state.nodes
        places = list(self._gpus.values()) or [nodes.resources[CPU]]
        total, used = int(nodes.allocatable[places].sum()), int(nodes.used[places][:, nodes.present].sum())
        stranded = total - used if self._gpus and any(self._waiting.values()) else 0
        self._samples.append((now, used / max(total, 1), stranded, len(self._waiting)))

    def _faults(self) -> list[str]:
        state, now, faults = self._state, self._clock.now, set[Reason]()
        unlike = {pod.equivalence_key: pod for uid in self._unbound if (pod := state.pods.get(uid))}
        for pod in unlike.values():
            context = pod_context(state, pod, now)
            verdict = filter_ignoring_capacity(context).after_filters(
                context, [] if pod.gang else [refuse_by_pod_rules]
            )
            if not verdict.feasible.any():
                faults.update(reason for reason, _ in verdict.refusals)
            elif pod.gang:
                reasons = place(state, pod, None, now).verdict.own_reasons()
                faults.update(reason for reason in reasons if reason.cause in (Cause.GANG, Cause.LIMIT))
        return sorted({reason.summary for reason in faults})

    def _summary(self, name: str) -> Summary:
        waits = waits_of(self._submissions, self._starts)
        samples = np.array(self._samples or [(0, 0, 0, 0)], dtype=np.float64)
        spans = np.diff(samples[:, 0])
        means = np.average(samples[:-1], axis=0, weights=spans) if spans.any() else samples[-1]
        return Summary(
            policy=name,
            jobs=len(self._submissions),
            started=waits.started,
            evicted=self._evictions,
            allocation=round(float(means[1]), 4),
            stranded_gpus=round(float(means[2]), 1),
            mean_wait=waits.mean,
            longest_wait=waits.longest,
            bounded_slowdown=waits.bounded_slowdown,
        )
