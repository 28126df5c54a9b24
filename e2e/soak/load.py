"""The soak's load: services under a rolling drain, and Jobs, gangs and bookings on a pool of GPU nodes."""

import time
from itertools import count

from extender.sandbox import objects
from extender.sandbox.node_faults import FAULT

GPU_POOL, WEB_POOL = {"pool": "gpu"}, {"pool": "web"}
_BERTH = "/apis/berth.dev/v1alpha1"
RESERVATIONS, WINDOWS = f"{_BERTH}/namespaces/default/reservations", f"{_BERTH}/maintenancewindows"
_LONGEST_QUEUE = 20
"""In a queue that takes minutes to clear, a pod can always fit somewhere and still rightly wait its turn."""


class Load:
    def __init__(self, api, rng):
        self._api, self._rng, self._serial = api, rng, count()
        self._owners_due = []
        self._faulty = {}

    def set_up(self):
        api = self._api
        api.create(
            {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}
        )
        api.create(objects.custom("PlacementPolicy", "default", holds={"after": "3s", "limit": 2, "patience": "20s"}))
        for _ in range(10):
            self.add_node()
        api.create_all([objects.node(f"web-{i}", labels=WEB_POOL) for i in range(5)])
        for app in ("front", "back"):
            api.create_all([objects.deployment(app, 8, nodeSelector=WEB_POOL), objects.budget(app, minAvailable=6)])

    def add_node(self):
        self._api.create(objects.node(f"gpu-{next(self._serial)}", cpu=32, gpus=8, labels=GPU_POOL))

    def step(self):
        rng = self._rng
        waiting = self._api.get("/api/v1/pods?fieldSelector=spec.nodeName=,status.phase=Pending")["items"]
        weights = [8, 2, 1.5, 4] if len(waiting) < _LONGEST_QUEUE else [0, 0, 0.5, 4]
        rng.choices([self._single, self._gang, self._booking, self._tend], weights)[0]()
        while self._owners_due and self._owners_due[0][0] <= time.time():
            _, name, gpus = self._owners_due.pop(0)
            self._job(1, gpus=gpus, labels={"run": name}, run_for=4)

    def _job(self, size, **options):
        job = objects.job(f"job-{next(self._serial)}", size, nodeSelector=GPU_POOL, **options)
        job["spec"] |= {"ttlSecondsAfterFinished": 20, "backoffLimit": 100, "podReplacementPolicy": "Failed"}
        self._api.create(job)

    def _manner(self, **wishes):
        rng, run_for = self._rng, self._rng.randint(2, 15)
        stated = [{}, {"duration": str(run_for + 2)}, {"duration": "300"}, {"duration": "1"}, {"interruptible": "true"}]
        priority = {"priorityClassName": "high"} if rng.random() < 0.15 else {}
        grace = {"terminationGracePeriodSeconds": rng.choice([1, 5])}
        return {"run_for": run_for, "berth": rng.choice(stated) | wishes, **priority, **grace}

    def _single(self):
        self._job(1, gpus=self._rng.choice([1, 2, 4, 8]), **self._manner())

    def _gang(self):
        size = self._rng.randint(2, 4)
        self._job(size, gpus=self._rng.choice([2, 4, 8]), **self._manner(**{"gang-size": str(size)}))

    def _booking(self):
        name, gpus, start = (
            f"b{next(self._serial)}",
            self._rng.choice([4, 8]),
            int(time.time()) + self._rng.randint(3, 15),
        )
        self._api.create(
            objects.booking(name, gpus=gpus, start=start, duration=20, owners={"matchLabels": {"run": name}})
        )
        self._owners_due = sorted([*self._owners_due, (start, name, gpus)])

    def _tend(self):
        """What an administrator does: reboot drained nodes, start the next drain, and clear away what has ended."""
        api = self._api
        for node in api.get("/api/v1/nodes?labelSelector=berth.dev/maintenance=drained")["items"]:
            api.patch(
                objects.node(node["metadata"]["name"]),
                {"status": {"nodeInfo": {"bootID": str(next(self._serial))}}},
                "status",
            )
        self.mend_nodes(older_than=8)
        windows = api.get(WINDOWS)["items"]
        if not windows:
            api.create(objects.window(f"roll-{next(self._serial)}", WEB_POOL, drain={}))
        for each in windows + api.get(f"{RESERVATIONS}?labelSelector=!berth.dev/kind")["items"]:
            if each.get("status", {}).get("phase") in ("Completed", "Expired"):
                api.request("DELETE", api.path(each))

    def break_node(self, name, fault):
        self._api.patch(objects.node(name), {"metadata": {"labels": {FAULT: fault}}})
        self._faulty[name] = time.time()

    def mend_nodes(self, older_than):
        for name in [name for name, since in self._faulty.items() if since <= time.time() - older_than]:
            if self._api.has(f"/api/v1/nodes/{name}"):
                self._api.patch(objects.node(name), {"metadata": {"labels": {FAULT: None}}})
            del self._faulty[name]

    def withdraw(self):
        self.mend_nodes(older_than=0)
        self._api.request("DELETE", WINDOWS)
        self._api.request("DELETE", f"{RESERVATIONS}?labelSelector=!berth.dev/kind")
