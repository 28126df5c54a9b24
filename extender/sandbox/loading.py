"""Loading manifests, and dumps of another cluster, into the sandbox."""

import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from http import HTTPStatus
from itertools import groupby

from extender.kube.api.client import ApiError
from extender.kube.wire import Manifest
from extender.model.errors import InputError
from extender.sandbox.api import Api

_SERVER_SET = (
    "uid",
    "resourceVersion",
    "selfLink",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "generation",
    "managedFields",
    "finalizers",
)
_KEEPS_STATUS = ("Pod", "Reservation", "CronReservation", "MaintenanceWindow")
_FIRST = (
    "CustomResourceDefinition",
    "Namespace",
    "PriorityClass",
    "RuntimeClass",
    "Node",
    "DeviceClass",
    "ResourceSlice",
    "PlacementPolicy",
    "Team",
)
_GATES = {
    "extendedResourceName": "DRAExtendedResource",
    "taints": "DRADeviceTaints",
    "consumesCounters": "DRAPartitionableDevices",
    "allowMultipleAllocations": "DRAConsumableCapacity",
}
_ABSENT_OWNER = "sandbox.berth.dev/v1"
"""The garbage collector deletes an object whose owner is missing, unless it cannot look that owner's kind up."""


def load(api: Api, manifests: list[Manifest]) -> None:
    """Create the objects, with the namespaces and classes that they need."""
    for implied in _implied(manifests):
        _create(api, implied)
    owners = {uid: None for manifest in manifests if (uid := manifest["metadata"].get("uid"))}
    loader = _Loader(api, owners)
    for _, batch in groupby(sorted(manifests, key=loader.stage), key=loader.stage):
        with ThreadPoolExecutor(1 if len(manifests) < 200 else 8) as pool:
            list(pool.map(loader.load, batch))
    loader.restore_owners()


class _Loader:
    """Dependants are created before their owners, which would otherwise make new ones in their place."""

    def __init__(self, api: Api, owners: dict[str, None]) -> None:
        self._api = api
        self._new_uids: dict[str, str | None] = dict(owners)
        self._adoptions: list[tuple[Manifest, list[Manifest]]] = []

    def stage(self, manifest: Manifest) -> int:
        if manifest["kind"] in _FIRST:
            return _FIRST.index(manifest["kind"])
        if manifest["kind"] == "Pod" and (manifest.get("spec") or {}).get("nodeName"):
            return len(_FIRST)
        return len(_FIRST) + (1 if manifest["metadata"].get("ownerReferences") else 2)

    def load(self, original: Manifest) -> None:
        manifest = deepcopy(original)
        meta = manifest["metadata"]
        for key in _SERVER_SET:
            meta.pop(key, None)
        owners = meta.pop("ownerReferences", None) or []
        # An owner that is loaded too adopts the object by its selector. Any other lives on as a name only.
        meta["ownerReferences"] = [
            owner | {"apiVersion": _ABSENT_OWNER} for owner in owners if owner.get("uid") not in self._new_uids
        ]
        _drop_assigned(manifest)
        created = _create(self._api, manifest)
        if created is None:
            return
        if uid := original["metadata"].get("uid"):
            self._new_uids[uid] = created["metadata"]["uid"]
        if len(owners) > len(meta["ownerReferences"]):
            self._adoptions.append((created, owners))
        if manifest["kind"] in _KEEPS_STATUS and (status := manifest.get("status")):
            self._api.patch(created, {"status": {key: status[key] for key in status if key != "qosClass"}}, "status")
        if manifest["kind"] == "ResourceClaim":
            self._restore_allocation(created, manifest.get("status") or {})
        if manifest["kind"] == "Team" and (last_valid := (manifest.get("status") or {}).get("lastValid")):
            self._api.patch(created, {"status": {"lastValid": last_valid}}, "status")

    def _restore_allocation(self, claim: Manifest, status: Manifest) -> None:
        """For those of its pods that were loaded before it, which are the bound ones."""
        users = [
            each | {"uid": uid} for each in status.get("reservedFor") or () if (uid := self._new_uids.get(each["uid"]))
        ]
        if users and "allocation" in status:
            self._api.patch(claim, {"status": {"allocation": status["allocation"], "reservedFor": users}}, "status")

    def restore_owners(self) -> None:
        for manifest, owners in self._adoptions:
            restored = [owner | {"uid": uid} for owner in owners if (uid := self._new_uids.get(owner["uid"]))]
            try:
                self._api.patch(manifest, {"metadata": {"ownerReferences": restored}})
            except ApiError as error:
                if error.status != HTTPStatus.NOT_FOUND:
                    raise


def feature_gates(manifests: list[Manifest]) -> list[str]:
    """The alpha features without which the API server would silently drop fields of these objects."""
    specs = [each.get("spec") or {} for each in manifests if each["kind"] in ("DeviceClass", "ResourceSlice")]
    fields = {field for spec in specs for part in (spec, *(spec.get("devices") or ())) for field in part}
    return [gate for field, gate in _GATES.items() if field in fields]


def _drop_assigned(manifest: Manifest) -> None:
    """Remove what the other cluster assigned, and this one would refuse."""
    spec = manifest.get("spec") or {}
    for key in {"Pod": ["ephemeralContainers"], "Service": ["clusterIP", "clusterIPs"]}.get(manifest["kind"], []):
        if spec.get(key) != "None":
            spec.pop(key, None)
    if manifest["kind"] == "Job" and "selector" in spec:
        spec["manualSelector"] = True


def _implied(manifests: list[Manifest]) -> list[Manifest]:
    implied: dict[tuple[str, str], Manifest] = {}

    def need(version: str, kind: str, name: str | None, **fields: object) -> None:
        if name:
            implied[kind, name] = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}

    for manifest in manifests:
        need("v1", "Namespace", manifest["metadata"].get("namespace"))
        spec = manifest.get("spec") or {}
        if manifest["kind"] == "Pod" and "priority" in spec:
            if not spec.get("priorityClassName", "").startswith("system-"):
                policy = {"value": spec["priority"], "preemptionPolicy": spec.get("preemptionPolicy")}
                need("scheduling.k8s.io/v1", "PriorityClass", spec.get("priorityClassName"), **policy)
            overhead = {"podFixed": spec["overhead"]} if "overhead" in spec else None
            name = spec.get("runtimeClassName")
            need("node.k8s.io/v1", "RuntimeClass", name, handler=name, overhead=overhead)
    given = {(manifest["kind"], manifest["metadata"].get("name")) for manifest in manifests}
    return [manifest for key, manifest in implied.items() if key not in given]


def _create(api: Api, manifest: Manifest) -> Manifest | None:
    """Create an object. None if it is one that every cluster has."""
    name = f"{manifest['kind']} {manifest['metadata'].get('name', '')}"
    try:
        created = api.create(manifest)
    except ApiError as error:
        if error.status == HTTPStatus.CONFLICT:
            return None
        raise InputError(f"cannot load {name}: {error}") from None
    deadline = time.monotonic() + 10
    while manifest["kind"] == "CustomResourceDefinition" and time.monotonic() < deadline:
        conditions = api.get(api.path(created))["status"].get("conditions") or ()
        if any((each["type"], each["status"]) == ("Established", "True") for each in conditions):
            break
        time.sleep(0.05)
    return created
