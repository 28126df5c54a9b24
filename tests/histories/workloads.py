"""What users submit."""

from itertools import count

from extender.model.gang import Membership
from extender.model.pod import Controller, NodeRequirements
from extender.model.pod_rules import NO_POD_RULES, PodRules, Spread, Term
from extender.model.records import Job, ReplicaSet
from extender.model.selectors import HOSTNAME, ZONE, selector_of
from tests.builders import pod
from tests.histories.checks.evictions import GUARDED
from tests.histories.checks.facts import NOISY
from tests.histories.pods import Life
from tests.histories.site import NAMESPACES


class Workloads:
    def __init__(self, cluster, pods, dice, features):
        self._cluster, self._pods, self._dice, self._features = cluster, pods, dice, features
        self._serial = count()

    def name(self, prefix):
        return f"{prefix}{next(self._serial)}"

    def add_job(self, **fixed):
        name = self.name("job")
        self._submit(name, self._dice.pick(1, 1, 1, 3), self._controller(name, Job), self._shape() | fixed)

    def add_bare_pod(self, **fixed):
        self._submit(self.name("pod"), 1, None, self._shape() | fixed)

    def add_service(self):
        name, pick = self.name("web"), self._dice.pick
        shape = self._shape() | {"gpus": pick(0, 1, 2), "run": 400, "labels": pick({}, GUARDED)}
        shape["berth"] = pick({}, {"interruptible": "true"})
        self._submit(name, pick(2, 3), self._controller(name, ReplicaSet), shape)

    def add_gang(self, missing=0, **fixed):
        name, shape, size = self.name("gang"), self._shape() | fixed, self._dice.pick(2, 2, 3, 4)
        shape["gpus"] = self._dice.pick(1, 2, 4, 4, 8)
        shape["labels"] = {key: value for key, value in shape["labels"].items() if key == "run"} | {"gang": name}
        shape["gang"] = Membership(f"{shape['namespace']}/berth-gang-{name}", name, size)
        if "rules" in self._features:
            shape["rules"] = self._rules(name, shape["namespace"])
        self._submit(name, size - missing, self._controller(name, Job), shape)

    def _rules(self, name, namespace):
        by_host, by_zone = (Term(key, selector_of({"gang": name}), (namespace,)) for key in (HOSTNAME, ZONE))
        return self._dice.pick(
            NO_POD_RULES,
            PodRules(anti_affinity=(by_host,)),
            PodRules(affinity=(by_zone,)),
            PodRules(spread=(Spread(by_zone),)),
            PodRules(anti_affinity=(Term(self._dice.pick(HOSTNAME, ZONE), selector_of(NOISY), NAMESPACES),)),
        )

    def _controller(self, name, kind):
        self._cluster.put(Job(name) if kind is Job else ReplicaSet(name, 0))
        return Controller(kind.__name__, name, name)

    def _shape(self):
        pick, run = self._dice.pick, self._dice.pick(20, 60, 120, 240)
        stated = pick(run, run, run + 60, run // 4)
        shape = {
            "run": run,
            "namespace": pick("red", "red", "red-dev", "blue", "blue"),
            "cpu": pick(1, 2, 4, 8),
            "gpus": pick(0, 1, 2, 2, 4, 4, 8),
            "grace": pick(0, 10, 30),
            "priority": pick(0, 0, 0, 5, 9) if "priorities" in self._features else 0,
            "labels": pick({}, {}, {}, GUARDED, NOISY),
            "berth": pick({}, {"duration": stated}, {"duration": stated}, {"interruptible": "true"}),
            "node_requirements": NodeRequirements(selector=selector_of(pick({}, {}, {}, {ZONE: "x"}))),
        }
        for booking in self._dice.some(self._cluster.store.bookings()) if self._dice.chance(0.4) else ():
            self._make_owner(shape, booking)
        return shape

    def _make_owner(self, shape, booking):
        shape["labels"] = shape["labels"] | {"run": booking.owners[0].values[0]}
        if booking.shared_with is None:
            shape["namespace"] = booking.namespace
        else:
            shape["berth"] = shape["berth"] | {"booking": f"{booking.namespace}/{booking.cron or booking.name}"}

    def _submit(self, name, size, controller, shape):
        run = shape.pop("run")
        claims_gpus = "dra" in self._features and self._dice.chance(0.5)
        retries = self._dice.pick(0, 1, 2) if controller else 0
        life = Life(pod(name, **{"controller": controller} | shape), run, claims_gpus, retries)
        for index in range(size):
            # One event each, so that Berth's death in one pod's cycle loses no other.
            self._cluster.after(0, self._pods.create, f"{name}-{index}", life)

    def add_foreign_pod(self):
        """Another scheduler's, which knows only what runs."""
        store, name = self._cluster.store, self.name("foreign")
        for node in self._dice.some(store.nodes.values()):
            shape = {"cpu": 2, "gpus": 0 if store.devices(node.name) else 2, "namespace": self._dice.choice(NAMESPACES)}
            new = pod(name, on=node.name, scheduler="other", started=store.now, **shape)
            if store.requests(new) <= store.free(node.name):
                self._pods.create(name, Life(new, 120))

    def cancel(self):
        for each in self._dice.some(self._cluster.store.waiting()):
            self._pods.remove(each.uid)
