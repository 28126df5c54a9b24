"""Seeded small clusters with random rules between pods, and a plain model of how kube-scheduler judges them."""

from itertools import permutations, product
from random import Random
from typing import NamedTuple

from extender.model.selectors import HOSTNAME, ZONE
from extender.sandbox.objects import node, pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Rule(NamedTuple):
    kind: str
    key: str
    app: str
    skew: int = 1
    min_domains: int = 1


class Actor(NamedTuple):
    name: str
    app: str
    cpu: int
    rules: tuple[Rule, ...] = ()

    def of(self, kind):
        return [rule for rule in self.rules if rule.kind == kind]


class Case(NamedTuple):
    nodes: dict
    """By name: its labels and its CPUs."""
    running: list
    """Of an actor and its node."""
    members: list

    def accepts(self, actor, name, present):
        labels, cpus = self.nodes[name]

        def near(key, where):
            return key in labels and self.nodes[where][0].get(key) == labels[key]

        if actor.cpu + sum(other.cpu for other, where in present if where == name) > cpus:
            return False
        for other, where in present:
            dislikes = [
                rule for one, two in ((actor, other), (other, actor)) for rule in one.of("anti") if rule.app == two.app
            ]
            if any(near(rule.key, where) for rule in dislikes):
                return False
        wishes = actor.of("affinity")
        anchors = [where for other, where in present if all(rule.app == other.app for rule in wishes)]
        is_counted = any(rule.key in self.nodes[where][0] for where in anchors for rule in wishes)
        is_first = not is_counted and all(rule.app == actor.app for rule in wishes)
        for rule in wishes:
            if rule.key not in labels or not (is_first or any(near(rule.key, where) for where in anchors)):
                return False
        return all(self._is_even(actor, rule, labels, present) for rule in actor.of("spread"))

    def _is_even(self, actor, rule, labels, present):
        keys = {each.key for each in actor.of("spread")}
        values = {name: own[rule.key] for name, (own, _) in self.nodes.items() if keys <= own.keys()}
        counts = dict.fromkeys(values.values(), 0)
        for other, where in present:
            if other.app == rule.app and where in values:
                counts[values[where]] += 1
        least = min(counts.values()) if len(counts) >= rule.min_domains else 0
        return keys <= labels.keys() and counts[labels[rule.key]] + (actor.app == rule.app) - least <= rule.skew

    def has_an_order(self, names):
        return any(
            all(self.accepts(*pair, self.running + list(order[:number])) for number, pair in enumerate(order))
            for order in permutations(zip(self.members, names, strict=True))
        )

    def can_start(self):
        return any(map(self.has_an_order, product(self.nodes, repeat=len(self.members))))

    def manifests(self):
        """Nodes, running pods and members."""
        gang = {"gang-size": str(len(self.members))}
        return (
            [node(name, cpu=cpus, labels=labels) for name, (labels, cpus) in self.nodes.items()],
            [manifest(actor, nodeName=name) for actor, name in self.running],
            [manifest(actor, {"berth.dev/gang": "g"}, berth=gang) for actor in self.members],
        )


def rules_spec(rules):
    def term(rule):
        return {"topologyKey": rule.key, "labelSelector": {"matchLabels": {"app": rule.app}}}

    fields = {"affinity": "podAffinity", "anti": "podAntiAffinity"}
    terms = {field: [term(rule) for rule in rules if rule.kind == kind] for kind, field in fields.items()}
    spread = [
        term(rule) | {"whenUnsatisfiable": "DoNotSchedule", "maxSkew": rule.skew, "minDomains": rule.min_domains}
        for rule in rules
        if rule.kind == "spread"
    ]
    affinity = {field: {REQUIRED: each} for field, each in terms.items() if each}
    return {"affinity": affinity, "topologySpreadConstraints": spread}


def manifest(actor, labels=None, **options):
    return pod(
        actor.name, cpu=actor.cpu, labels={"app": actor.app, **(labels or {})}, **rules_spec(actor.rules), **options
    )


def random_case(seed):
    pick = Random(seed).choice

    def rules(kinds, counts):
        drawn = [
            Rule(pick(kinds), pick([HOSTNAME, ZONE, ZONE, "rack"]), pick("aab"), pick([1, 1, 2]), pick([1, 1, 3]))
            for _ in range(pick(counts))
        ]
        return tuple({(rule.kind, rule.key): rule for rule in drawn}.values())

    nodes = {}
    for name in (f"n{number}" for number in range(pick([3, 4, 5]))):
        labels = {HOSTNAME: name, ZONE: pick("xyz"), "rack": pick(["r", "s", "s", None])}
        nodes[name] = {key: value for key, value in labels.items() if value}, pick([2, 3, 4])
    running = [
        (Actor(f"r{i}", pick("abb"), 1, rules(["anti"], [0, 0, 0, 1])), pick(list(nodes)))
        for i in range(pick([0, 1, 2]))
    ]
    shapes = [
        (pick("aab"), pick([1, 1, 2]), rules(["affinity", "anti", "spread", "spread"], [0, 1, 1, 2])) for _ in range(2)
    ]
    return Case(nodes, running, [Actor(f"g-{i}", *pick(shapes)) for i in range(pick([2, 3, 3, 4]))])
