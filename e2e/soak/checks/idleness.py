"""No room stands idle for long while something that may use it waits."""

from collections import Counter
from math import inf

from e2e.soak.checks.limits import limits_of
from e2e.soak.checks.objects import (
    CLOCK_STEP,
    GPU,
    booked_gpus,
    condition,
    gpus,
    has_labels,
    is_booking,
    label,
    namespace_of,
    placements,
    requests,
    seconds,
    span,
)
from e2e.soak.checks.workloads import waiting_workloads

PATIENCE = 20
"""Seconds. A pod that is ahead keeps room for 5, and kube-scheduler backs off for up to 10."""


class Idleness:
    def __init__(self, mirror, findings):
        self._mirror, self._findings = mirror, findings
        self._since = {}
        """By workload and node: since when there has been room there for its first pod, its second, and so on."""

    def forget(self):
        self._since = {}

    def check(self, now):
        """Call it often, while there are no faults."""
        mirror = self._mirror
        waiting = waiting_workloads(mirror)
        rooms = {node: (mirror.free(node), mirror.reserved_on(node)) for node in mirror.nodes if mirror.is_sound(node)}
        left = {each: _left_of_limits(mirror, each, waiting) for each in {namespace_of(each.pod) for each in waiting}}
        earlier, self._since = self._since, {}
        for workload in waiting:
            allowed = [
                node
                for node in rooms
                if has_labels(mirror.nodes[node], workload.pod["spec"]["nodeSelector"])
                if all(workload.gpus <= most for nodes, most in left[namespace_of(workload.pod)] if node in nodes)
            ]
            seats = {node: count for node in allowed if (count := self._seats(now, workload.pod, *rooms[node], node))}
            for node, count in seats.items():
                self._since[workload.name, node] = [*earlier.get((workload.name, node), ()), *[now] * count][:count]
            since, idle = self._held_since(workload, seats, now)
            self._findings.note_most("longest idle, s", now - since)
            if now > since + PATIENCE:
                why = condition(workload.pod, "PodScheduled").get("message")
                self._findings.fail("left waiting", f"{workload.name} beside {' '.join(idle)}: {why}")
                self.forget()
                return

    def _held_since(self, workload, nodes, now):
        """When enough seats for the whole workload had come free, and those seats."""
        seats, freed = Counter(), sorted((since, node) for node in nodes for since in self._since[workload.name, node])
        for since, node in freed:
            seats[node] += 1
            if self._holds(workload, seats):
                return since, seats
        return now, {}

    def _seats(self, now, pod, free, reservations, node):
        """How many such pods the node has room for, in their own booking or else for their whole run."""
        mirror = self._mirror
        seats = min(free[resource] // amount for resource, amount in (+requests(pod)).items())
        if not seats:
            return 0
        end = mirror.end(pod, start=now) + pod["spec"]["terminationGracePeriodSeconds"] + CLOCK_STEP
        in_the_way = [each for each in reservations if _start(each) < end]
        if all(map(is_booking, in_the_way)):
            others = [each for each in in_the_way if not (mirror.owns(pod, each) and span(each)[0] < now)]
            unbooked = free[GPU] - sum(booked_gpus(each, {node}) for each in others)
            return min(seats, max(unbooked, 0) // gpus(pod)) if gpus(pod) else seats
        return 0

    def _holds(self, workload, seats):
        """Whether these seats hold the workload, under the soak's three rules between pods."""
        spec, racks = workload.pod["spec"], Counter()
        for node, count in seats.items():
            racks[label(self._mirror.nodes[node], "rack")] += count
        if "podAntiAffinity" in spec.get("affinity", ()):
            return len(seats) >= workload.size
        if "podAffinity" in spec.get("affinity", ()):
            return max(racks.values(), default=0) >= workload.size
        if "topologySpreadConstraints" in spec:
            return len(racks) >= workload.size
        return racks.total() >= workload.size


def _start(reservation):
    start = reservation["status"].get("start")
    return seconds(start) if start else -inf


def _left_of_limits(mirror, namespace, waiting):
    """The least that each limit has left, even if the team's largest workload holds it."""
    team = mirror.team_of(namespace)
    largest = max((each.gpus for each in waiting if mirror.team_of(namespace_of(each.pod)) is team), default=0)
    return [
        (limit.nodes, limit.most - largest - sum(map(gpus, limit.pods)) - sum(map(_reserved, limit.reservations)))
        for limit in limits_of(mirror, namespace)
    ]


def _reserved(reservation):
    if is_booking(reservation):
        return booked_gpus(reservation, {share["node"] for share in placements(reservation)})
    return sum(slot["count"] * int(slot["requests"].get(GPU, 0)) for slot in reservation["spec"]["slots"])
