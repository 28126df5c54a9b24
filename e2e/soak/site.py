"""The soak's cluster, and the administrator who looks after it."""

import time
from itertools import count

from extender.kube.api.client import ApiError
from extender.model.times import format_time
from extender.sandbox import objects
from extender.sandbox.node_faults import FAULT

GPU_POOL, DRA_POOL, WEB_POOL = {"pool": "gpu"}, {"pool": "dra"}, {"pool": "web"}
BERTH = "/apis/berth.dev/v1alpha1"
STUDENTS = {"students": "true"}
NAMESPACES = ("vision", "vision-dev", "speech", "physics", "students", "rogue")
SIZES = (1, 2, 4, 8)
_FAULT_LASTS = 8
_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}


def inside(namespace, manifest):
    manifest["metadata"]["namespace"] = namespace
    return manifest


class Site:
    """12 nodes with a device plugin and 4 with slices, of 8 GPUs each, and 5 for two services."""

    def __init__(self, api):
        self._api, self._serial = api, count()
        self._repairs = []
        """What is broken: when, and how to mend it."""

    def set_up(self):
        api = self._api
        api.create(
            {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}
        )
        api.create(objects.device_class())
        for name in NAMESPACES:
            labels = STUDENTS if name == "students" else {}
            api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
            api.create_all([inside(name, objects.claim_template(f"gpus-{size}", size)) for size in SIZES])
        holds, fair_share = {"after": "3s", "limit": 6, "patience": "60s"}, {"halfLife": "2m", "maxWait": "1m"}
        api.create(objects.custom("PlacementPolicy", "default", holds=holds, fairShare=fair_share))
        vision = objects.team("vision", "vision", "vision-dev", gpus=48, weight=2)
        vision["spec"]["limits"].append(
            {"resources": {objects.GPU: "16"}, "nodeSelector": {"matchLabels": {"rack": "r0"}}}
        )
        api.create_all([vision, objects.team("speech", "speech", gpus=32), objects.team("rogue", "rogue", gpus=24)])
        api.create(objects.team("default"))
        for number in range(12):
            self._add_node(GPU_POOL | {"rack": f"r{number % 3}"})
        for number in range(4):
            name = f"dra-{number}"
            api.create_all(
                [objects.node(name, cpu=32, labels=DRA_POOL | {"rack": f"d{number}"}), objects.device_slice(name)]
            )
        api.create_all([objects.node(f"web-{number}", labels=WEB_POOL) for number in range(5)])
        for app in ("front", "back"):
            api.create_all([objects.deployment(app, 8, nodeSelector=WEB_POOL), objects.budget(app, minAvailable=6)])

    def _add_node(self, labels):
        self._api.create(objects.node(f"gpu-{next(self._serial)}", cpu=32, gpus=8, labels=labels))

    def nodes(self, *pools):
        return self._api.get(f"/api/v1/nodes?labelSelector=pool+in+({','.join(pools)})")["items"]

    def tend(self):
        """Reboot drained nodes, start the next drain, and mend what has been broken for a while."""
        api = self._api
        for node in api.get("/api/v1/nodes?labelSelector=berth.dev/maintenance=drained")["items"]:
            self._patch(
                node["metadata"]["name"], {"status": {"nodeInfo": {"bootID": str(next(self._serial))}}}, "status"
            )
        self.mend(older_than=_FAULT_LASTS)
        windows = api.get(f"{BERTH}/maintenancewindows")["items"]
        if not windows:
            api.create(objects.window(f"roll-{next(self._serial)}", WEB_POOL, drain={}))
        for each in windows:
            if each.get("status", {}).get("phase") == "Completed":
                api.request("DELETE", api.path(each))

    def replace_node(self, node):
        self._add_node({key: node["metadata"]["labels"][key] for key in ("pool", "rack")})
        self._api.request("DELETE", f"/api/v1/nodes/{node['metadata']['name']}")

    def give_fault(self, name, fault):
        self._mend_later(lambda: self._patch(name, {"metadata": {"labels": {FAULT: None}}}))
        self._patch(name, {"metadata": {"labels": {FAULT: fault}}})

    def withdraw_slice(self, name):
        devices = objects.device_slice(name)
        self._mend_later(lambda: self._api.has(self._api.path(devices)) or self._api.create(devices))
        self._api.request("DELETE", self._api.path(devices))

    def make_not_ready(self, name):
        self._mend_later(lambda: self._set_ready(name, is_ready=True))
        self._set_ready(name, is_ready=False)

    def _set_ready(self, name, *, is_ready):
        """As the node lifecycle controller does."""
        ready = {"type": "Ready", "status": str(is_ready), "lastTransitionTime": format_time(int(time.time()))}
        self._patch(name, {"status": {"conditions": [ready]}}, "status")
        self._patch(name, {"spec": {"taints": None if is_ready else [_NOT_READY]}})

    def _patch(self, name, change, subresource=""):
        try:
            self._api.patch(objects.node(name), change, subresource)
        except ApiError as error:
            if error.status != 404:
                raise

    def _mend_later(self, repair):
        self._repairs.append((time.monotonic(), repair))

    def mend(self, older_than):
        while self._repairs and self._repairs[0][0] <= time.monotonic() - older_than:
            self._repairs[0][1]()
            del self._repairs[0]

    def withdraw(self):
        self.mend(older_than=0)
        for path in (
            f"{BERTH}/maintenancewindows",
            *(f"{BERTH}/namespaces/{each}/cronreservations" for each in NAMESPACES),
        ):
            self._api.request("DELETE", path)
        for each in NAMESPACES:
            self._api.request("DELETE", f"{BERTH}/namespaces/{each}/reservations?labelSelector=!berth.dev/kind")
