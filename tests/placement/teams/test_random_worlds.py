"""No choice takes a team past a limit, whatever comes between the steps of a pass."""

from collections import Counter
from itertools import product

from extender.model.reservation import Kind
from extender.model.resources import GPU
from extender.model.selectors import ZONE, matches
from extender.model.times import FOREVER
from extender.placement.queries.gangs import gang_status, planned_node
from tests.builders import gpu_limit, see, team
from tests.world import World

LIMITS = [{"resources": {GPU: 10, "cpu": 12}}, gpu_limit(4, **{ZONE: "x"})]


class TeamWorld(World):
    def __init__(self, seed):
        super().__init__(seed)
        see(self.state, team(limits=LIMITS, duration=self.pick({}, {"default": 100})))
        self.met_a_limit = 0

    def shape(self, *more_wishes):
        return super().shape(*more_wishes) | {"namespace": self.pick("default", "default", "other")}

    def add_foreign_pod(self):
        """Other schedulers' pods may pass a limit."""

    def load(self, namespace, limit, time):
        """The plain way: every pod and every booking, less what its owners use of it."""
        state, total = self.state, Counter()
        for each in self.nodes():
            if not matches(limit.pool, each.labels):
                continue
            row = state.nodes.rows[each.name]
            profile = state.profiles.at(self.now)[row]
            for one in state.node_pods.on(row):
                booking, end = profile.charged_to.get(one.uid), one.started + state.run_time(one)
                is_inside = booking is not None and self.now < booking.status.end
                end = booking.status.end if booking else end
                end = one.deleted_by or (FOREVER if end <= self.now else end)
                is_leaving = one.uid in state.evictions.asked and time > self.now
                if (
                    one.namespace == namespace
                    and time < end
                    and (is_inside or not one.is_interruptible)
                    and not is_leaving
                ):
                    total.update(dict(one.requests))
            for booking in state.reservations.on_node(each.name):
                if booking.kind is Kind.BOOKING and booking.namespace == namespace and booking.is_due(time):
                    total.update(profile.spare[booking.key])
        return total

    def overs(self, namespace, times):
        found = {}
        for limit, time in product(self.state.tenants.of(namespace).spec.limits, times):
            load = self.load(namespace, limit, time)
            found |= {(limit, name, time): max(load[name] - most, 0) for name, most in limit.amounts}
        return found

    def times(self, *more):
        starts = (each.status.starts_at for each in (*self.state.reservations.live.values(), *more))
        return {self.now, *(start for start in starts if start > self.now)}

    def check_choice(self, action):
        times = self.times()
        before = self.overs(action.pod.namespace, times)
        gang = action.pod.gang and gang_status(self.state, action.pod.gang.key)
        is_partly_bound = gang and gang.running and planned_node(self.state, action.pod)
        super().check_choice(action)
        grown = [key for key, over in self.overs(action.pod.namespace, times).items() if over > before[key]]
        assert is_partly_bound or not grown, "a pod takes its team past a limit"

    def check_booking(self, action):
        times, old = self.times(action.reservation), self.state.reservations.live[action.reservation.key]
        before = self.overs(old.namespace, times)
        super().check_booking(action)
        self.met_a_limit += action.reservation.status.reason == "OverLimit"
        profiles, rows = self.state.profiles.at(self.now), self.state.nodes.find(action.reservation.status.nodes)
        takes_pods_in = any(each.key == old.key for row in rows.tolist() for each in profiles[row].charged_to.values())
        if not old.status.assignments and not takes_pods_in:
            assert self.overs(old.namespace, times) == before, "a booking takes its team past a limit"


def test_no_limit_is_passed():
    met = 0
    for seed in (15, 39, 57, 72, 95, 172, 243, 244):
        print("seed", seed)
        world = TeamWorld(seed)
        for _ in range(40):
            for _ in range(6):
                world.happen()
            world.now += world.pick(0, 1, 7, 40)
            world.run_pass(world.pick(0, 0.1))
        world.check_rest()
        met += world.met_a_limit
    assert met
