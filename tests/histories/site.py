"""The nodes, the policy and the Teams, and what their administrator does."""

from msgspec.structs import replace

from extender.kube.manifests.expand import read_object
from extender.model.maintenance import Drain
from extender.model.names import DRAINED_LABEL
from extender.model.records import Namespace
from extender.model.resources import GPU
from extender.model.selectors import ZONE, Labels
from extender.sandbox import objects
from tests.builders import gpu_limit, node, policy, team, window

NAMESPACES = ("red", "red-dev", "blue", "rogue")
_TEAMS = {"red": ["red", "red-dev"], "blue": ["blue"], "rogue": ["rogue"]}


class Site:
    def __init__(self, cluster, dice, features):
        self._cluster, self._store, self._dice = cluster, cluster.store, dice
        self.nodes, self.slices = {}, {}
        """By node, as they are when all is well."""
        for number in range(dice.randint(2, 5)):
            self._add_node(f"n{number}", is_dra="dra" in features and number % 2 == 0)
        holds = {"after": dice.pick("5s", "30s", "2m"), "limit": dice.pick(1, 2, 4), "patience": "5m"}
        cluster.put(policy(holds=holds | {"backfill": dice.pick("Shortest", "Oldest")}))
        cluster.put(*(Namespace(name, Labels({"lab": name.partition("-")[0]})) for name in NAMESPACES))
        if "teams" in features:
            cluster.put(*map(self._team, _TEAMS))
        cluster.on_node_change = self._reboot_if_drained

    def _add_node(self, name, *, is_dra):
        gpus, zone = self._dice.pick(4, 8, 8), self._dice.pick("x", "y")
        self.nodes[name] = node(name, cpu=16, gpus=0 if is_dra else gpus, zone=zone, info=Labels({"bootID": "0"}))
        self._cluster.put(self.nodes[name])
        if is_dra:
            self.slices[name] = read_object(objects.device_slice(name, gpus))
            self._cluster.put(self.slices[name])

    def _team(self, name):
        pick = self._dice.pick
        limits = pick([], [gpu_limit(pick(8, 12, 16))], [{"resources": {GPU: 12, "cpu": 16}}])
        limits += pick([], [], [gpu_limit(pick(4, 8), **{ZONE: "x"})])
        spec = {"weight": pick(1, 1, 3), "limits": limits, "duration": pick({}, {}, {"default": 100})}
        return team(name, created=self._cluster.now, namespaces=_TEAMS[name], **spec)

    def edit_team(self):
        for old in self._dice.some(self._store.teams.values()):
            self._cluster.put(replace(self._team(old.name), created=old.created))

    def add_window(self):
        pick, now = self._dice.pick, self._cluster.now
        drain = pick(None, Drain(job_wait=pick(0, 60), max_unavailable=pick(1, 2)))
        times = {"created": now, "start": now + pick(0, 60, 200), "duration": pick(100, 400), "lead_time": pick(0, 30)}
        new = window(f"w{now}", on=self._dice.sample(sorted(self.nodes), pick(1, 2)), drain=drain, **times)
        if new.key not in self._store.windows:
            self._cluster.put(new)
            self._cluster.after(pick(80, 500, 700), self._cluster.delete, new)

    def _reboot_if_drained(self, name):
        if DRAINED_LABEL in self._store.nodes[name].labels:
            self._cluster.after(30, self._reboot, name)

    def _reboot(self, name):
        if (found := self._store.nodes.get(name)) and DRAINED_LABEL in found.labels:
            self._cluster.put(replace(found, info=Labels({"bootID": str(self._cluster.now)})))
