"""The waiting pods that are in no gang, by age and by form. A pass pays only for those that have changed."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable, Iterator
from operator import attrgetter
from typing import NamedTuple

from extender.model.actions import Pause
from extender.model.pod import Pod
from extender.model.reservation import Kind
from extender.model.times import FOREVER, after
from extender.placement.queries.caches import StateCache
from extender.placement.queries.gangs import gang_status, starts_singly
from extender.placement.queries.likeness import form_of, what_forms_depend_on
from extender.placement.queries.workload import Workload, single
from extender.placement.steps import Steps
from extender.state.cluster import State

_AT_ONCE = 100
_RUN_TIME = attrgetter("run_time")


class Waiter(NamedTuple):
    """They sort by run time, and then by seniority."""

    run_time: int
    seniority: tuple[int, int, str]
    uid: str
    workload: Workload
    form: Hashable


class Waiting:
    def __init__(self) -> None:
        self.by_age: list[Workload] = []
        self.by_form: dict[Hashable, list[Waiter]] = {}
        self._waiters: dict[str, Waiter] = {}
        self._seen: dict[str, Pod] = {}
        self._controllers: dict[str, object] = {}
        """By pod: the record from which it may have its run time."""

    def catch_up(self, state: State) -> Steps[None]:
        present, seen, controller_of = state.unschedulable, self._seen, state.records.controller_of
        changed = [uid for uid, record in self._controllers.items() if controller_of(seen[uid]) is not record]
        if seen != present:
            changed += seen.keys() - present.keys()
            changed += [uid for uid, pod in present.items() if seen.get(uid) is not pod]
        for number, uid in enumerate(changed, 1):
            self._remove(uid)
            if uid in present:
                self._add(state, present[uid])
            if number % _AT_ONCE == 0:
                yield Pause()

    def _add(self, state: State, pod: Pod) -> None:
        self._seen[pod.uid] = pod
        if pod.gang or pod.gated:
            return
        if pod.controller:
            self._controllers[pod.uid] = state.records.controller_of(pod)
        workload = single(state, pod)
        waiter = Waiter(state.run_time(pod), workload.seniority, pod.uid, workload, form_of(state, pod))
        self._waiters[pod.uid] = waiter
        insort(self.by_age, workload, key=attrgetter("seniority"))
        insort(self.by_form.setdefault(waiter.form, []), waiter)

    def _remove(self, uid: str) -> None:
        self._seen.pop(uid, None)
        self._controllers.pop(uid, None)
        if waiter := self._waiters.pop(uid, None):
            first_of_its_age = bisect_left(self.by_age, waiter.seniority, key=attrgetter("seniority"))
            del self.by_age[self.by_age.index(waiter.workload, first_of_its_age)]
            alike = self.by_form[waiter.form]
            del alike[bisect_left(alike, waiter[:3])]
            if not alike:
                del self.by_form[waiter.form]


_WAITING: StateCache[None, Waiting] = StateCache(1, what_forms_depend_on)


def waiting_pods(state: State) -> Steps[Waiting]:
    """Only a pass or a simulation may ask, since two that paused in turn would spoil it."""
    waiting = _WAITING.get(state, None, Waiting)
    yield from waiting.catch_up(state)
    return waiting


def by_turning_time(waiters: list[Waiter], turning_times: list[int], now: int) -> Iterator[list[Waiter]]:
    """Those of one form, cut into the parts that are refused alike. The shortest come first."""
    first = 0
    while first < len(waiters):
        passed = bisect_left(turning_times, after(now, waiters[first].run_time))
        longest = turning_times[passed] - now if passed < len(turning_times) else FOREVER
        last = bisect_right(waiters, longest, first + 1, key=_RUN_TIME)
        yield waiters[first:last]
        first = last


def late_members(state: State) -> list[Pod]:
    """The members that have failed an attempt, and may start without a plan since their gang runs."""
    running = (key for key in state.gangs.waiting if (gang := gang_status(state, key)) and gang.running)
    members = (state.unschedulable.get(uid) for key in running for uid in sorted(state.gangs.waiting[key]))
    return [pod for pod in members if pod and not pod.gated and starts_singly(state, pod)]


def favoured(state: State) -> list[Pod]:
    """The waiting pods in no gang that may start where their like may not: holders, and those that have evicted."""
    uids = state.gainers.union(*(hold.pods[:1] for hold in state.reservations.by_kind[Kind.HOLD].values()))
    return [pod for pod in map(state.unschedulable.get, sorted(uids)) if pod and not pod.gang and not pod.gated]
