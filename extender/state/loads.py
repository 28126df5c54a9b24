"""How each node's load will change: its steps in time, worked out when asked for and kept until the node changes."""

from collections import Counter
from collections.abc import Mapping
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from extender.model.claim import Claim, Kind, Phase, Share
from extender.model.pod import Pod
from extender.model.records import Job
from extender.model.resources import PODS
from extender.model.times import FOREVER, after
from extender.state.arrays import Ints, Rows
from extender.state.claims import Claims
from extender.state.memo import Memo
from extender.state.nodes import Nodes
from extender.state.residents import Residents

ROW, TIME, STEP, TAG, AMOUNTS = range(5)
"""The columns of a table of steps. TAG is a claim's number or a pod's priority. AMOUNTS has one for each resource."""
_LINGERING = 10
"""A pod that outstays its deletion gets at least this long at a time, since each new end rewrites a hold."""


class Step(IntEnum):
    CLAIM = 0
    """A claim starts or ends."""
    ENDS = 1
    LEAVES = 2
    """A terminating pod is gone."""
    OVERDUE = 3
    INTERRUPTIBLE = 4


class Load(NamedTuple):
    steps: Ints
    departures: dict[str, tuple[Step, int]]
    """How and when each pod with a known end will go."""
    spare: dict[str, Counter[str]]
    """By booking: what its owners on this node have left of each resource that it names."""
    sheltered: dict[str, Counter[str]]
    """By booking: what they use of it."""
    owners: set[str]
    """The pods that run inside a booking."""


class Loads(dict[int, Load]):
    """By row."""

    def __init__(self, nodes: Nodes, residents: Residents, claims: Claims, jobs: Mapping[str, Job]) -> None:
        self._nodes = nodes
        self._residents = residents
        self._claims = claims
        self._jobs = jobs
        self._now = 0
        self._width = 0
        self.memo = Memo(8)
        """For what is worked out from the loads. Emptied whenever one changes."""
        self._lapses: dict[int, int] = {}
        self.unevictable: dict[str, int] = {}
        """The pods whose eviction was refused, and when. Their ends are unknown."""

    def at(self, now: int) -> "Loads":
        """Forget what time has outdated."""
        if self._width != len(self._nodes.resources) or now < self._now - 1:
            self.clear()
            self.memo.clear()
        elif now > self._now:
            for row in [row for row, lapse in self._lapses.items() if lapse <= now]:
                self.outdate(row)
        # A pass may ask about the second before the one that a verb has just asked about.
        self._now = self._now if now == self._now - 1 else now
        self._width = len(self._nodes.resources)
        return self

    def outdate(self, row: int | None) -> None:
        if row is not None:
            self.memo.clear()
            self.pop(row, None)
            self._lapses.pop(row, None)

    def steps(self, rows: Rows) -> Ints:
        """Shared between callers, so never change it."""

        def joined() -> Ints:
            none = np.zeros((0, AMOUNTS + self._width), dtype=np.int64)
            return np.concatenate([none, *map(attrgetter("steps"), map(self.__getitem__, rows.tolist()))])

        return self.memo.get(rows.tobytes(), joined)

    def run_time(self, pod: Pod) -> int:
        """How long after its start a pod is sure to be gone."""
        job = self._jobs.get(pod.controller.uid) if pod.controller else None
        limit = pod.wishes.duration or min(pod.deadline, job.deadline if job else FOREVER)
        return after(limit, pod.grace)

    def __missing__(self, row: int) -> Load:
        pods = self._residents.on(row)
        ends = {pod.uid: after(pod.started, self.run_time(pod)) for pod in pods}
        sheltered: set[str] = set()
        spare: dict[str, Counter[str]] = {}
        inside: dict[str, Counter[str]] = {}
        steps: list[list[int]] = []
        claims = self._claims.on.get(self._nodes.names[row], {})
        for claim in sorted(map(self._claims.live.__getitem__, claims), key=self._precedence):
            unused = self._room(claim, claims[claim.key], row)
            if claim.kind is Kind.BOOKING:
                spare[claim.key] = self._shelter(claim, unused.copy(), pods, ends, sheltered)
                inside[claim.key], unused = unused - spare[claim.key], spare[claim.key]
                if (start := claim.grant.start or 0) > self._now:
                    self._lapses[row] = min(self._lapses.get(row, FOREVER), start)
            steps += self._claim_steps(claim, unused, row)
        departures = {}
        for pod in pods:
            end = ends[pod.uid]
            if departure := self._departure(pod, end, sheltered=pod.uid in sheltered and end > self._now):
                kind, time = departures[pod.uid] = departure
                steps.append(self._step(row, time, kind, pod.priority, dict(pod.requests), -1))
                if kind is not Step.INTERRUPTIBLE:
                    lapse = self._now + 1 if kind is Step.OVERDUE else time
                    self._lapses[row] = min(self._lapses.get(row, FOREVER), lapse)
        steps.sort()
        self[row] = Load(
            np.array(steps, dtype=np.int64).reshape(-1, AMOUNTS + self._width), departures, spare, inside, sheltered
        )
        return self[row]

    def _precedence(self, claim: Claim) -> tuple[bool, int, str]:
        """A pod belongs to a booking that is due, else to the earliest: one yet to start saves no overdue owner."""
        return not claim.is_due(self._now), claim.grant.start or 0, claim.key

    def _room(self, claim: Claim, shares: list[Share], row: int) -> Counter[str]:
        """What a claim takes of a node. The pods of Berth's own claims count by themselves once they are there."""
        if claim.grant.start is None or any(claim.slots[share.slot].whole_node for share in shares):
            whole = (self._nodes.allocatable[:, row] - self._nodes.exempt[:, row]).clip(0).tolist()
            return Counter(dict(zip(self._nodes.resources, whole, strict=True)))
        room = claim.room_of(shares)
        for pod in self._residents.on(row) if claim.kind is not Kind.BOOKING else ():
            if any(pod.uid in share.pods for share in shares):
                room -= Counter(dict(pod.requests))
        return room

    def _shelter(
        self, booking: Claim, room: Counter[str], pods: list[Pod], ends: dict[str, int], sheltered: set[str]
    ) -> Counter[str]:
        """Take in the owners that fit, oldest first. They end with the booking. Gives the room that is left."""
        grant = booking.grant
        for pod in sorted(filter(booking.selects, pods), key=lambda pod: pod.started):
            if pod.wishes.interruptible and self._now < (grant.start or 0):
                continue  # it counts as absent until then, so its room may be promised to others
            overlaps = pod.started < grant.end and max(ends[pod.uid], self._now + pod.grace) > (grant.start or 0)
            if overlaps and pod.uid not in sheltered and not pod.terminating and fits_in(pod, room):
                sheltered.add(pod.uid)
                ends[pod.uid] = grant.end
                room.subtract({name: min(amount, room[name]) for name, amount in pod.requests if name in room})
        return room

    def _claim_steps(self, claim: Claim, room: Counter[str], row: int) -> list[list[int]]:
        start, end = claim.grant.start or 0, claim.grant.end
        # Berth's own claims last until their pods bind, however late that is.
        if claim.kind is Kind.HOLD:
            end = FOREVER
        elif claim.kind is Kind.GANG:
            end = 0 if claim.grant.phase is Phase.EXPIRED else after(self._now, max(end - start, 1))
            self._lapses[row] = self._now + 1
        number = self._claims.numbers[claim.key]
        if end <= self._now:
            return []
        return [
            self._step(row, time, Step.CLAIM, number, room, sign)
            for time, sign in ((start, 1), (end, -1))
            if time < FOREVER
        ]

    def _departure(self, pod: Pod, end: int, *, sheltered: bool) -> tuple[Step, int] | None:
        now = self._now
        evictable = not pod.is_exempt and pod.uid not in self.unevictable
        if pod.deleted_by is not None:
            period = max(pod.grace, _LINGERING)
            return Step.LEAVES, pod.deleted_by + max((now - pod.deleted_by) // period + 1, 0) * period
        if pod.wishes.interruptible and evictable and not sheltered:
            return Step.INTERRUPTIBLE, 0
        if end <= now:
            return (Step.OVERDUE, now + max(pod.grace, 1)) if evictable else None
        return (Step.ENDS, end) if end < FOREVER else None

    def _step(self, row: int, time: int, kind: Step, tag: int, amounts: Mapping[str, int], sign: int) -> list[int]:
        return [row, time, int(kind), tag] + [sign * amounts.get(name, 0) for name in self._nodes.resources]


def fits_in(pod: Pod, spare: Counter[str]) -> bool:
    """Whether an owner fits in what is left of a booking, in the resources that the booking names."""
    asked = [(name, amount) for name, amount in pod.requests if name in spare and name != PODS]
    return all(amount <= spare[name] for name, amount in asked)
