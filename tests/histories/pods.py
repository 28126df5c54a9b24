"""A pod's life outside Berth: its kubelet, its claim, its controller and its disruption budget."""

import dataclasses

from msgspec.structs import replace

from extender.kube.manifests.expand import read_object
from extender.model.devices import Allocation, ClaimReference, DeviceClaim
from extender.model.pod import Pod
from extender.model.records import DisruptionBudget
from extender.model.resources import GPU
from extender.model.selectors import selector_of
from extender.sandbox import objects
from tests.histories.checks.evictions import GUARDED, MIN_AVAILABLE, serving
from tests.histories.dice import Dice

_RENDEZVOUS = 900
"""How long a gang's member waits for the others before it gives up."""


@dataclasses.dataclass
class Life:
    template: Pod
    run: int
    """How long it really runs."""
    claims_gpus: bool = False
    retries: int = 0


class Pods:
    def __init__(self, cluster, checker, seed, features):
        self._cluster, self._store, self._checker = cluster, cluster.store, checker
        self._seed, self._features = seed, features
        self._lives = {}
        cluster.on_start, cluster.on_eviction = self._bound, self._terminating
        cluster.is_slow_to_start = lambda pod: self._start_delay(pod) > 0 or self._is_refused(pod)

    def create(self, name, life):
        pod = replace(life.template, uid=name, name=name, created=self._cluster.now)
        self._lives[name] = life
        if life.claims_gpus and (gpus := dict(pod.requests).get(GPU)):
            claim = replace(read_object(objects.claim(name, gpus)), key=pod.path, uid=name)
            self._cluster.put(claim)
            requests = tuple(each for each in pod.requests if each[0] != GPU)
            pod = replace(pod, requests=requests, device_claims=(ClaimReference(claim.key),))
        self._cluster.create(pod)
        if pod.node:
            self._bound(pod)

    def remove(self, uid):
        """At once, and with no replacement."""
        if not (pod := self._store.pods.get(uid)):
            return
        self._checker.on_removal(pod)
        self._cluster.delete(pod)
        for each in pod.device_claims:
            self._cluster.delete(self._store.objects[DeviceClaim][each.claim])
        self._freed(pod)

    def lose(self, uid):
        """With its node."""
        if (pod := self._store.pods.get(uid)) and not pod.finished:
            self.remove(uid)
            if not pod.terminating:
                self._replace(pod)

    def _dice(self, pod, what):
        """A pod's luck does not depend on the order in which Berth has dealt with others."""
        return Dice(f"{self._seed}/{pod.uid}/{what}")

    def _start_delay(self, pod):
        return self._dice(pod, "start").pick(0, 0, 3, 20, 90) if "slow" in self._features else 0

    def _is_refused(self, pod):
        return "refusals" in self._features and self._dice(pod, "refusal").chance(0.1)

    def _bound(self, pod):
        for each in pod.device_claims:
            self._allocate(self._store.objects[DeviceClaim][each.claim], pod.node)
        if self._is_refused(pod):
            self._cluster.after(1, self._refuse, pod.uid)
            return
        if pod.starting:
            self._cluster.after(self._start_delay(pod), self._start, pod.uid)
        self._cluster.after(self._start_delay(pod) + self._lives[pod.uid].run, self._succeed, pod.uid)
        self._count_budget(pod)

    def _allocate(self, claim, node):
        claims = self._store.objects[DeviceClaim].values()
        taken = {device for each in claims if each.allocation for _, device in each.allocation.devices}
        free = [device for device in self._store.devices(node) if device not in taken]
        [request] = claim.requests
        devices = tuple((request.name, device) for device in free[: request.number])
        self._cluster.put(replace(claim, allocation=Allocation(node, devices), reserved_for=("pods",)))

    def _staying(self, uid):
        pod = self._store.pods.get(uid)
        return pod if pod and not pod.finished and not pod.terminating else None

    def _start(self, uid):
        if pod := self._staying(uid):
            self._cluster.put(replace(pod, starting=False))
            self._checker.on_start()
            self._count_budget(pod)

    def _refuse(self, uid):
        if pod := self._staying(uid):
            self._stop(replace(pod, rejected=True))
            self._replace(pod)

    def _succeed(self, uid):
        if not (pod := self._staying(uid)):
            return
        if pod.gang and not self._checker.has_run_whole(pod.gang) and self._cluster.now < pod.started + _RENDEZVOUS:
            self._cluster.after(100, self._succeed, uid)
        else:
            self._stop(replace(pod, succeeded=True))

    def _stop(self, pod):
        self._checker.on_stop(pod)
        self._cluster.put(replace(pod, finished=True, stopped=self._cluster.now))
        for each in pod.device_claims:
            claim = self._store.objects[DeviceClaim][each.claim]
            self._cluster.put(replace(claim, allocation=None, reserved_for=()))
        self._freed(pod)

    def _terminating(self, pod):
        delay = min(pod.grace, 30)
        if "slow" in self._features:
            delay = self._dice(pod, "exit").pick(0, delay, delay, delay + 10, delay + 100)
        self._cluster.after(delay, self._exit, pod.uid)
        self._count_budget(pod)
        self._replace(pod)

    def _exit(self, uid):
        if (pod := self._store.pods.get(uid)) and not pod.finished:
            self._stop(pod)
            self.remove(uid)

    def _replace(self, pod):
        life = self._lives[pod.uid]
        if life.retries:
            delay = self._dice(pod, "replacement").pick(1, 1, 10)
            self._cluster.after(delay, self.create, f"{pod.uid}r", dataclasses.replace(life, retries=life.retries - 1))

    def _freed(self, pod):
        self._cluster.retry_soon()
        self._count_budget(pod)

    def _count_budget(self, pod):
        if GUARDED.items() <= pod.labels.items():
            allowed = max(serving(self._store, pod.namespace) - MIN_AVAILABLE, 0)
            self._cluster.put(DisruptionBudget(f"{pod.namespace}/b", pod.namespace, selector_of(GUARDED), allowed))
