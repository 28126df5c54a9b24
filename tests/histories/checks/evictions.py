"""Each eviction has a rule, is needed and keeps to the budgets."""

from collections import Counter, defaultdict

from extender.model.reservation import Kind
from extender.model.selectors import HOSTNAME
from tests.histories.checks.facts import (
    NOISY,
    bookings_on,
    earliest_end,
    has_labels,
    is_interruptible,
    is_staying,
    lasts,
    owns,
    room,
)
from tests.histories.checks.gangs import LIFETIME

GUARDED = {"app": "guarded"}
MIN_AVAILABLE = 1
"""Of the guarded pods of each namespace."""


def serving(store, namespace):
    guarded = (pod for pod in store.running() if pod.namespace == namespace and GUARDED.items() <= pod.labels.items())
    return sum(is_staying(pod) and not pod.starting for pod in guarded)


class Evictions:
    def __init__(self, store, findings, gangs):
        self._store, self._findings, self._gangs = store, findings, gangs
        self._clearances = defaultdict(list)
        """By node: the victims of this pass, each with what was wanted there as it went."""

    def check(self, victim, key, node):
        store, findings = self._store, self._findings
        if reservation := store.reservations.get(key):
            findings.count("evictions for room")
            has_rule = self._may_go_for(victim, reservation)
            self._clearances[node].append((victim, self._gainers(reservation, node), self._promised(reservation, node)))
        elif self._is_drained(victim):
            findings.count("evictions by drains")
            has_rule = True
        else:
            findings.count("evictions of lapsed gangs")
            has_rule = self._has_lapsed(victim)
        if not has_rule:
            findings.fail("evicted without a rule", f"{victim.name} for {key or 'no reservation'}")
        is_guarded = GUARDED.items() <= victim.labels.items() and not victim.starting
        findings.count("evictions under a budget", is_guarded)
        if is_guarded and serving(store, victim.namespace) < MIN_AVAILABLE:
            findings.fail("budget broken", victim.name)

    def _is_drained(self, victim):
        store = self._store
        for window in store.windows.values():
            if window.drain and victim.controller and has_labels({HOSTNAME: victim.node}, window.selector):
                wait = window.drain.job_wait if victim.controller.kind == "Job" else 0
                turns = (turn for turn in window.progress.turns if turn.node == victim.node and turn.since)
                if any(window.start <= turn.since <= store.now - wait for turn in turns):
                    return True
        return False

    def _has_lapsed(self, victim):
        plan = victim.gang and self._store.reservations.get(victim.gang.key)
        return plan and victim.gang not in self._gangs.whole and self._store.now >= plan.status.start + LIFETIME

    def _may_go_for(self, victim, reservation):
        store, gainers = self._store, self._gainers(reservation)
        # A plan's end is only that of a run from when it was made.
        if not gainers or not (reservation.kind is Kind.GANG or lasts(reservation, store.now)):
            return False
        priority = max(pod.priority for pod in gainers)
        if reservation.kind is Kind.GANG and victim.priority < priority:
            return True
        if not is_interruptible(victim) and store.now < earliest_end(store, victim, bookings_on(store, victim.node)):
            return False
        due = [each for each in store.bookings() if lasts(each, store.now)]
        if any(owns(store, pod, booking) for pod in gainers for booking in due):
            return True
        is_kin = victim.controller is not None and any(pod.controller == victim.controller for pod in gainers)
        return victim.priority <= priority and not is_kin

    def _gainers(self, reservation, node=None):
        store = self._store
        if reservation.kind is Kind.BOOKING:
            return [pod for pod in store.waiting() if owns(store, pod, reservation)]
        uids = {uid for each in reservation.status.assignments if node in (None, each.node) for uid in each.pods}
        return [pod for pod in store.waiting() if pod.uid in uids]

    def _promised(self, reservation, node):
        """To others, at any time."""
        store = self._store
        others = (each for each in store.reserved_on(node) if each is not reservation and store.now < each.status.end)
        return sum((room(store, each, node) for each in others), Counter())

    def forget_the_pass(self):
        self._clearances.clear()

    def check_need(self):
        """At the end of a pass. No victim could have stayed, and together they make room."""
        store = self._store
        for node, clearances in self._clearances.items():
            left = store.capacity(node)
            left.subtract(store.requests(*filter(is_staying, store.on(node))))
            # Nobody waits for a pod that is 30 s past its grace period, or has over a minute of that left.
            slow = [pod for pod in store.on(node) if not is_staying(pod) and not -30 < pod.deleted_by - store.now <= 60]
            for victim, gainers, promised in clearances:
                may_bar = any(pod.rules.terms for pod in gainers) or (
                    victim.rules.terms and any(NOISY.items() <= pod.labels.items() for pod in gainers)
                )
                if not may_bar and (
                    victim.node != node or _fits(store.requests(victim, *gainers, *slow) + promised, left)
                ):
                    self._findings.fail("needless eviction", f"{node} had room with {victim.name}")
                if not any(_fits(store.requests(pod), left) for pod in gainers):
                    self._findings.fail("needless eviction", f"{node} has no room even without {victim.name}")
        self.forget_the_pass()


def _fits(wanted, left):
    return all(amount <= left[name] for name, amount in wanted.items())
