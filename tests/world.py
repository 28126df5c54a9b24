"""A random cluster that checks Berth's promises as things happen in it."""

from collections import Counter
from itertools import count
from random import Random
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from extender.model.actions import (
    Cordon,
    DeleteReservation,
    Evict,
    EvictionCause,
    Nominate,
    PostEvent,
    Unnominate,
    Wake,
    WriteReservation,
    WriteWindowStatus,
)
from extender.model.events import Assumed, BindSent, Deleted, EvictionRefused, NodeBackedOff, Refused, Released
from extender.model.maintenance import Drain, Window
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.pod_rules import NO_POD_RULES, PodRules, Spread, Term
from extender.model.records import DaemonSet, DisruptionBudget
from extender.model.reservation import Kind, Reservation
from extender.model.selectors import HOSTNAME, ZONE, Labels, selector_of
from extender.model.times import FOREVER
from extender.placement.bookings.running_on import as_placed
from extender.placement.maintenance.cordons import cordon_change
from extender.placement.planner import plan
from extender.placement.queries.gang_waits import is_gang_ruled
from extender.placement.queries.gangs import gang_status, is_complete, members_to_start, planned_node, starts_singly
from extender.placement.stack import accepts, place
from extender.placement.timeline.timeline import Assumptions, Timeline
from tests.builders import (
    DAEMON_SET,
    JOB,
    REPLICA_SET,
    apply,
    booking,
    cluster,
    feasible,
    gang,
    node,
    pod,
    policy,
    see,
    window,
)

NODES = "abcd"
GUARDED, BIG = (Term(ZONE, selector_of(labels), ("default",)) for labels in ({"app": "guarded"}, {"run": "big"}))
RULES = PodRules(anti_affinity=(GUARDED,)), PodRules(affinity=(BIG,)), PodRules(spread=(Spread(BIG),))
WRITES = (Nominate, Unnominate, Wake, PostEvent, Evict, WriteReservation, DeleteReservation, WriteWindowStatus, Cordon)


class World:
    """Stands in for the users, the API server, the kubelets and kube-scheduler."""

    def __init__(self, seed):
        self.random, self.serial, self.now = Random(seed), count(), 1000
        self.state = cluster(
            policy(holds={"after": "5s", "limit": 2, "patience": "5m"}), DaemonSet(DAEMON_SET.uid, "default")
        )
        self.unwritten = []
        for name in NODES[:3]:
            self.add_node(name)

    def pick(self, *options):
        return self.random.choice(options)

    def some(self, values):
        """A list of one of them, if there are any."""
        values = sorted(values, key=lambda value: value.key)
        return self.random.sample(values, min(len(values), 1))

    def nodes(self):
        return [each for each in self.state.nodes.nodes if each]

    def bound(self):
        return [each for each in self.state.pods.values() if each.node]

    def add_node(self, name=None):
        name = name or self.pick(*NODES)
        if not self.state.nodes.get(name):
            see(self.state, node(name, gpus=self.pick(4, 8), zone=self.pick("x", "y"), created=self.now))

    def change_node(self):
        for each in self.some(self.nodes()):
            if self.pick(True, False):
                self.state.apply(Deleted(Node, each.name))
            else:
                see(self.state, replace(each, cordoned=not each.cordoned))

    def shape(self, *more_wishes):
        wishes = self.pick({}, {"duration": 30}, {"duration": 200}, {"interruptible": "true"})
        return {
            "cpu": self.pick(1, 2, 4),
            "gpus": self.pick(0, 2, 4, 8),
            "priority": self.pick(0, 0, 5, 9),
            "grace": self.pick(0, 10),
            "labels": self.pick({}, {"app": "guarded"}, {"run": "big"}, {"run": "small"}),
            "rules": self.pick(*[NO_POD_RULES] * 6, *RULES),
            "berth": wishes | self.pick({}, {}, {"balance": ZONE}, *more_wishes),
        }

    def add_pod(self):
        controller = self.pick(None, JOB, JOB, REPLICA_SET, REPLICA_SET, DAEMON_SET)
        shape = {"cpu": 0, "memory": "1Gi"} if controller is DAEMON_SET else self.shape()
        new = pod(f"p{next(self.serial)}", controller=controller, created=self.now, **shape)
        see(self.state, new)
        self.filter(new)

    def add_gang(self):
        shape, size = (
            self.shape(
                {"gang-topology": ZONE}, {"gang-topology": f"{ZONE} mode=soft\n{HOSTNAME} size=2"}, {"same-node": "x"}
            ),
            self.pick(2, 3),
        )
        members = gang(size, f"g{next(self.serial)}", count=size + self.pick(-1, 0, 0, 1), since=self.now, **shape)
        see(self.state, *members)

    def add_member(self):
        for each in self.some(each for each in self.state.pods.values() if each.gang):
            name = f"m{next(self.serial)}"
            see(self.state, replace(each, uid=name, name=name, node="", deleted_by=None, created=self.now))
            self.filter(self.state.pods[name])

    def end_pod(self):
        for each in self.some(self.state.pods.values()):
            if each.node and not each.terminating:
                ending = self.pick({"deleted_by": self.now + each.grace}, {"finished": True, "succeeded": True})
                see(self.state, replace(each, **ending))
            else:
                self.state.apply(Deleted(Pod, each.uid))

    def relabel_pod(self):
        for each in self.some(each for each in self.bound() if not each.gang):
            see(self.state, replace(each, labels=Labels(self.pick({}, {"run": "big"}, {"run": "small"}, {"x": "y"}))))

    def add_booking(self):
        size = self.pick({"gpus": 4}, {"gpus": 8}, {"gpus": 2, "cpu": 2, "count": 2}, {"whole": True})
        times = {"start": self.pick(None, self.now + 20, self.now + 100), "duration": self.pick(60, 300, FOREVER)}
        times["release_after"] = self.pick(FOREVER, FOREVER, 40)
        name, owners = f"b{next(self.serial)}", self.pick("big", "small")
        see(self.state, booking(name, owners=owners, created=self.now, topology=self.pick("", ZONE), **size, **times))

    def change_reservation(self):
        for each in self.some(self.state.reservations.stored.values()):
            if each.kind is Kind.BOOKING and self.pick(True, True, False):
                slots = booking(gpus=self.pick(2, 4, 8), count=self.pick(1, 2)).slots
                changes = {
                    "duration": self.pick(30, 200, 900),
                    "start": self.now + self.pick(10, 150),
                    "asked_slots": slots,
                }
                changes = dict(self.random.sample(sorted(changes.items()), self.pick(1, 1, 2)))
                see(self.state, replace(each, generation=each.generation + 1, **changes))
            elif each.kind is not Kind.GANG:
                self.state.apply(Deleted(Reservation, each.key))

    def change_window(self):
        name = self.pick("v", "w")
        if name in self.state.windows.live:
            self.state.apply(Deleted(Window, name))
            return
        times = {"created": self.now, "start": self.now + self.pick(0, 100), "duration": self.pick(100, FOREVER)}
        drain = self.pick(None, Drain(job_wait=30))
        see(self.state, window(name, on=self.random.sample(NODES, 2), lead_time=10, drain=drain, **times))

    def change_budget(self):
        see(self.state, DisruptionBudget("default/b", "default", selector_of({"app": "guarded"}), self.pick(0, 1, 5)))

    def drop(self):
        for each in self.some(assumed.pod for assumed in self.state.assumed.values()):
            self.state.apply(NodeBackedOff(each.uid, self.state.assumed[each.uid].node, self.now))

    def add_foreign_pod(self):
        """Bound by another scheduler, perhaps to a node that has yet to be seen, with a resource that is new."""
        name = f"f{next(self.serial)}"
        more = {f"example.com/{name}": self.pick(0, 0, 1)}
        see(self.state, pod(name, on=self.pick(*NODES, name), scheduler="other", started=self.now, cpu=2, more=more))

    def retry(self):
        for each in self.some(each for each in self.state.pods.values() if not each.node):
            self.filter(each)

    def filter(self, asking):
        state = self.state
        state.apply(Released(asking.uid))
        decision = place(state, asking, [each.name for each in self.nodes()[self.pick(0, 0, 0, 1) :]], self.now)
        if decision.node:
            self.check_choice(Assumed(as_placed(state, asking, decision.node, self.now), decision.node, self.now))
        else:
            state.apply(Refused(asking.uid, decision.verdict.own_reasons(), self.now))
            see(state, replace(asking, unschedulable_since=asking.unschedulable_since or self.now))

    def bind(self):
        state = self.state
        for each in self.some(assumed.pod for assumed in state.assumed.values()):
            uids = [each.uid]
            if not starts_singly(state, each):
                reservation = state.reservations.live.get(each.gang.key)
                uids = [uid for uid in (reservation.pods if reservation else ()) if not state.is_bound(uid)]
            if all(uid in state.assumed and uid in state.pods for uid in uids):
                for uid in uids[: self.pick(1, None, None, None)]:
                    state.apply(BindSent(uid))
                    [(placed, _)] = state.node_pods.find([uid]) or [(state.pods[uid], None)]
                    see(
                        state,
                        replace(
                            state.pods[uid],
                            node=state.assumed[uid].node,
                            started=self.now,
                            annotations=placed.annotations,
                        ),
                    )

    def write(self):
        """Carry out the oldest write, and show its result."""
        state = self.state
        match self.unwritten.pop(0) if self.unwritten else None:
            case WriteReservation(Reservation(key=key)) | DeleteReservation(key) if key in state.reservations.planned:
                if reservation := state.reservations.live.get(key):
                    see(state, reservation)
                else:
                    state.apply(Deleted(Reservation, key))
            case WriteWindowStatus(key) if key in state.windows.live:
                see(state, state.windows.live[key])
            case Cordon(name) if (old := state.nodes.get(name)) and (change := cordon_change(state, old)):
                cordoned = old.cordoned if change.cordoned is None else change.cordoned
                annotations, labels = patched(old.annotations, change.annotations), patched(old.labels, change.labels)
                see(state, replace(old, cordoned=cordoned, annotations=annotations, labels=labels))
            case Evict(Pod(uid=uid)) if uid in state.evictions.asked:
                victim, budget = state.pods[uid], state.all(DisruptionBudget).get("default/b")
                if "app" in victim.labels and budget and not budget.allowed:
                    state.apply(EvictionRefused(uid, self.now))
                else:
                    see(state, replace(victim, deleted_by=self.now + victim.grace, evicted=True))

    def happen(self):
        weights = {
            self.add_node: 2,
            self.change_node: 1.5,
            self.add_pod: 5,
            self.add_gang: 2,
            self.add_member: 1,
            self.end_pod: 7,
            self.relabel_pod: 1,
            self.add_booking: 1,
            self.change_reservation: 2,
            self.change_window: 0.5,
            self.change_budget: 1,
            self.add_foreign_pod: 1,
            self.drop: 1,
            self.retry: 3,
            self.bind: 10,
            self.write: 10,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()

    def run_pass(self, disturbance):
        writes = []
        for action in plan(self.state, self.now):
            match action:
                case Nominate():
                    self.check_choice(action)
                case WriteReservation(reservation) if reservation.kind is Kind.BOOKING:
                    self.check_booking(action)
                case _:
                    if isinstance(action, Evict):
                        self.check_eviction(action)
                    apply(self.state, action)
            if isinstance(action, WRITES):
                writes.append(action)
                self.unwritten.append(action)
            if disturbance and self.random.random() < disturbance:
                for _ in range(self.pick(1, 1, 4)):
                    self.happen()
        return writes

    def excess(self):
        """By how much each node's bookings and pods exceed it, at worst."""
        state = self.state
        own = {*state.reservations.by_kind[Kind.HOLD], *state.reservations.by_kind[Kind.GANG]}
        assumptions = Assumptions(own, evicts_overdue=True, departed=state.nodes.present)
        return Timeline(state, np.flatnonzero(state.nodes.present), self.now, assumptions).excess(self.now, FOREVER)

    def check_choice(self, action):
        state, before = self.state, self.excess()
        apply(state, action)
        nodes, (resource_rows, _) = state.nodes, state.nodes.vector(action.pod.requests)
        free = (nodes.allocatable - nodes.used + nodes.leaving)[resource_rows, nodes.rows[action.node]]
        assert (free >= 0).all(), "a node is overfilled"
        assert action.pod.ignores_reservations or (self.excess() <= before).all(), "booked room is given away"

    def check_booking(self, action):
        nodes, before = self.state.nodes, self.excess()
        apply(self.state, action)
        booked = nodes.mask(nodes.find(action.reservation.status.nodes))[nodes.present]
        assert (self.excess() <= before)[:, booked].all(), "a booking is given room that is taken"

    def check_eviction(self, action):
        state, victim = self.state, action.pod
        assert not victim.is_daemon
        if action.cause is EvictionCause.RESERVATION and not victim.annotations.interruptible:
            plans = state.reservations.by_kind[Kind.GANG].values()
            members = (state.pods.get(uid) for each in plans for uid in each.status.node_of)
            ends = [each.status.end for each in state.reservations.live.values() if each.selects(victim)]
            is_overdue = min([victim.started + state.run_time(victim), *ends]) <= self.now
            assert is_overdue or any(each and each.priority > victim.priority for each in members), "no rule evicts it"

    def check_caches(self):
        state = self.state
        for row in list(state.profiles.at(self.now).known()):
            profile = state.profiles[row]
            state.profiles.outdate(row)
            assert profile.pod_ends == state.profiles[row].pod_ends, "a node is judged by an old profile"
        for each in state.unschedulable.values():
            with patch(
                "extender.placement.filters.reservations._may_be_short", lambda _, rows: np.ones(len(rows), dtype=bool)
            ):
                plain = feasible(state, each, self.now)
            quick = {name for name in NODES if accepts(state, each, name, self.now)}
            assert quick == plain, "the bounds on reservations change a decision"
        for key in state.gangs.members:
            status = gang_status(state, key)
            assert is_complete(state, status) == bool(members_to_start(state, status)), (
                "a gang is judged by an old status"
            )

    def check_rest(self):
        """With no news and the clock stopped, writes die down and leave no refused pod that has a place."""
        for _ in range(12):
            while self.unwritten:
                self.write()
            if not (writes := self.run_pass(0)):
                break
        assert not writes, f"writes go on: {sorted(Counter(type(each).__name__ for each in writes))}"
        state = self.state
        for uid, each in state.unschedulable.items():
            if planned_node(state, each) and is_gang_ruled(state, each.gang.key):
                continue  # it waits for its wave
            if uid not in state.assumed and uid in state.attempts and state.attempts[uid].reasons is not None:
                assert not place(state, each, None, self.now).node, "a pod that has a place is left asleep"


def patched(old, changes):
    return Labels({key: value for key, value in {**old, **changes}.items() if value is not None})
