"""Each eviction has a rule, is needed and keeps to the budgets."""

from collections import Counter, defaultdict
from typing import NamedTuple

from e2e.soak.checks.objects import (
    SLACK,
    annotation,
    gang_of,
    is_booking,
    is_evicted,
    is_live,
    is_staying,
    is_waiting,
    label,
    name_of,
    node_of,
    requests,
    span,
    uid,
)

_IN_FLIGHT = 2
"""Seconds by which an eviction may overtake the nomination or binding of a pod that Berth had already counted."""


class _Suspect(NamedTuple):
    """An eviction from a node that seemed to have room already."""

    at: float
    victim: dict
    counted: set
    """UIDs."""
    spare: Counter
    """The room left if the victim had stayed and those that wait had come."""
    free: Counter
    """The room that no pod had at the time."""


class Evictions:
    """Berth's watch may lag, so what was true at any time in the last SLACK seconds can justify an eviction."""

    def __init__(self, mirror, findings):
        self._mirror, self._findings = mirror, findings
        self._lately = {"pods": {}, "reservations": {}}
        """When each stopped being as it was, and how it was."""
        self._upset = defaultdict(float)
        """By node: when a pod last came to it, which may rightly send a hold elsewhere."""
        self._victims = {}
        """By holder: when it last evicted, and whom."""
        self._suspects = []

    def observe(self, now, kind, old, new):
        self._judge_suspects(now)
        if kind == "pods" and new and is_live(new):
            self._note_arrival(new)
        if kind == "pods" and new and is_evicted(new) and not (old and (is_evicted(old) or not is_live(old))):
            self._check(now, new)
        if kind == "pods" and old and is_live(old) and not is_evicted(old) and _standing(old) != _standing(new):
            self._lately[kind][uid(old), node_of(old)] = now, old
        if kind == "reservations" and old:
            self._lately[kind][uid(old), str(old.get("status"))] = now, old
        if kind == "pods" and new and is_staying(new) and _standing(old) != _standing(new):
            self._upset[node_of(new)] = now

    def _judge_suspects(self, now):
        while self._suspects and now > self._suspects[0].at + _IN_FLIGHT:
            suspect = self._suspects.pop(0)
            if min(suspect.spare.values()) >= 0:
                self._findings.fail("needless eviction", f"{name_of(suspect.victim)}: its node had room already")

    def _note_arrival(self, pod):
        """Only a pod that fitted before the eviction can have been counted. Any other has gained by it."""
        for _, victim, counted, spare, free in self._suspects:
            is_coming = node_of(victim) == (node_of(pod) or _nomination(pod)) and uid(pod) not in counted
            if is_coming and requests(pod) <= free:
                counted.add(uid(pod))
                spare.subtract(requests(pod))
                free.subtract(requests(pod))

    def _check(self, now, pod):
        mirror, node = self._mirror, node_of(pod)
        for kind, versions in self._lately.items():
            self._lately[kind] = {key: each for key, each in versions.items() if each[0] > now - SLACK}
        is_draining = node in mirror.selected({"pool": "web"}) and self._is_unsettled(now, node)
        is_short = gang_of(pod) and gang_of(pod) not in mirror.whole
        self._findings.count("evictions")
        if not (is_draining or is_short or self._may_go(now, pod)):
            self._findings.fail("evicted without a rule", name_of(pod))
        elif not (is_draining or is_short) and mirror.is_sound(node):
            self._findings.count("evictions for room")
            if why := self._why_needless(now, pod):
                self._findings.fail("needless eviction", f"{name_of(pod)}: {why}")
        self._check_budget(pod)

    def _is_unsettled(self, now, node):
        return not self._mirror.is_sound(node) or now < self._mirror.disturbed[node] + SLACK

    def _may_go(self, now, pod):
        is_overdue = node_of(pod) and now > self._mirror.end(pod) - SLACK
        is_outranked = any(
            gang_of(each) and is_waiting(each) and each["spec"]["priority"] > pod["spec"]["priority"]
            for each in self._versions("pods")
        )
        return annotation(pod, "interruptible") or is_overdue or is_outranked or self._has_outstayed(now, pod)

    def _has_outstayed(self, now, pod):
        """Whether it is an owner whose booking has ended, or has left its node."""
        here = filter(is_booking, self._mirror.reserved_on(node_of(pod)))
        lasting = (each for each in here if self._mirror.owns(pod, each) and each["status"]["phase"] == "Active")
        return self._mirror.is_owner(pod) and not any(span(each)[1] > now + SLACK for each in lasting)

    def _check_budget(self, pod):
        app = label(pod, "app")
        if (budget := self._mirror.objects["poddisruptionbudgets"].get(app)) and pod["status"]["phase"] == "Running":
            serving = (each for each in self._mirror.running() if each["status"]["phase"] == "Running")
            left = sum(label(each, "app") == app and is_staying(each) and not is_evicted(each) for each in serving)
            if left < budget["spec"]["minAvailable"]:
                self._findings.fail("budget broken", name_of(pod))

    def _why_needless(self, now, victim):
        node = node_of(victim)
        gainers = self._gainers(node)
        if not gainers:
            return "nobody waits for its node"
        wanted, spare = self._wanted_beside(victim, gainers), self._mirror.capacity(node)
        spare.subtract(sum(map(requests, wanted.values()), Counter()))
        if min(spare.values()) >= 0:
            counted = {*wanted, *map(uid, self._mirror.on(node))}
            self._suspects.append(_Suspect(now, victim, counted, spare, self._mirror.free(node)))
            return ""
        [(holder, kind), *others] = [(uid(pod), kind) for pod, kind in gainers]
        if others or kind != "hold":
            return ""
        when, earlier = self._victims.get(holder, (now, victim))
        self._victims[holder] = now, victim
        if node_of(earlier) != node and self._is_still_clearing(earlier, holder, when):
            return f"its hold has left {name_of(earlier)} exiting"
        return ""

    def _versions(self, kind):
        return [*self._mirror.objects[kind].values(), *(thing for _, thing in self._lately[kind].values())]

    def _shares(self, node):
        return [
            (reservation, share)
            for reservation in self._versions("reservations")
            for share in reservation.get("status", {}).get("placements", ())
            if share["node"] == node
        ]

    def _gainers(self, node):
        waiting, found = list(filter(is_waiting, self._versions("pods"))), {}
        for reservation, share in self._shares(node):
            for pod in waiting:
                if uid(pod) in share.get("pods", ()) or (
                    is_booking(reservation) and self._mirror.owns(pod, reservation)
                ):
                    found[uid(pod)] = pod, label(reservation, "berth.dev/kind")
        return list(found.values())

    def _wanted_beside(self, victim, gainers):
        node, present = node_of(victim), self._mirror.pods
        pods = {uid(pod): pod for pod in self._versions("pods") if node_of(pod) == node and is_staying(pod)}
        staying = {key: pod for key, pod in pods.items() if not is_evicted(present.get(name_of(pod), pod))}
        nominees = (pod for pod in present.values() if is_waiting(pod) and _nomination(pod) == node)
        return staying | {uid(pod): pod for pod in (victim, *nominees, *(pod for pod, _ in gainers))}

    def _is_still_clearing(self, victim, holder, since):
        node, present = node_of(victim), self._mirror.pods.get(name_of(victim))
        is_contested = any(share.get("pods") != [holder] for _, share in self._shares(node))
        is_unchanged = max(self._upset[node], self._mirror.disturbed[node]) <= since
        return present and is_live(present) and not is_contested and is_unchanged


def _nomination(pod):
    return pod["status"].get("nominatedNodeName")


def _standing(pod):
    return pod and (node_of(pod), is_staying(pod))
