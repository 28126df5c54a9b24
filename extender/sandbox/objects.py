"""Short ways to write the objects that the demo, the benchmarks and the tests create."""

from typing import Any

from extender.kube.kinds import API_VERSION
from extender.kube.wire import Manifest
from extender.model.devices import NVIDIA
from extender.model.names import PREFIX
from extender.model.resources import GPU
from extender.model.selectors import HOSTNAME
from extender.model.times import format_time
from extender.sandbox.kubelet import EXIT_AFTER, RUN_FOR, START_AFTER

STOCK = "default-scheduler"


def node(
    name: str,
    *,
    cpu: object = 8,
    memory: str = "64Gi",
    gpus: int = 0,
    labels: dict[str, str] | None = None,
    **spec: Any,
) -> Manifest:
    room = {"cpu": str(cpu), "memory": memory, "pods": "110"} | ({GPU: str(gpus)} if gpus else {})
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": spec,
        "status": {"capacity": room, "allocatable": dict(room), "conditions": [{"type": "Ready", "status": "True"}]},
    }


def pod(
    name: str,
    *,
    cpu: object = 1,
    memory: str = "0",
    gpus: int = 0,
    scheduler: str = "berth",
    labels: dict[str, str] | None = None,
    berth: dict[str, str] | None = None,
    run_for: int | None = None,
    start_after: int | None = None,
    exit_after: int | None = None,
    claim: str = "",
    template: str = "",
    **spec: Any,
) -> Manifest:
    """`berth` holds annotations, without their prefix. Other keywords go into the spec."""
    annotations = {PREFIX + key: value for key, value in (berth or {}).items()}
    times = {RUN_FOR: run_for, START_AFTER: start_after, EXIT_AFTER: exit_after}
    annotations |= {key: str(seconds) for key, seconds in times.items() if seconds is not None}
    resources = {"requests": {"cpu": str(cpu), "memory": memory}, "limits": {GPU: str(gpus)} if gpus else {}}
    if claim or template:
        spec["resourceClaims"] = [
            {"name": "gpu"} | ({"resourceClaimName": claim} if claim else {"resourceClaimTemplateName": template})
        ]
    container = {"name": "main", "image": "pause", "resources": resources}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": dict(labels or {}), "annotations": annotations},
        "spec": {"schedulerName": scheduler, "terminationGracePeriodSeconds": 1, "containers": [container], **spec},
    }


def deployment(name: str, replicas: int, **options: Any) -> Manifest:
    """Its pods carry the label `app: NAME`. `options` are those of `pod`."""
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": _template(name, options)}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def job(name: str, size: int, **options: Any) -> Manifest:
    """An Indexed Job whose pods all run at once."""
    template = _template(name, options | {"restartPolicy": "Never"})
    spec = {"parallelism": size, "completions": size, "completionMode": "Indexed", "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def custom(kind: str, name: str, **spec: Any) -> Manifest:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def booking(name: str, *, gpus: int = 8, count: int = 1, start: int | None = None, **spec: Any) -> Manifest:
    """A Reservation for the pods labelled `run: big`."""
    slots = [{"count": count, "requests": {GPU: str(gpus)}}]
    timing = {} if start is None else {"start": format_time(start)}
    made = custom("Reservation", name, slots=slots, owners={"matchLabels": {"run": "big"}}, **timing)
    made["spec"] |= spec
    return made


def cron(name: str, schedule: str, *, gpus: int = 8, duration: str = "1h", **spec: Any) -> Manifest:
    """A CronReservation for the pods labelled `run: big`."""
    template = booking(name, gpus=gpus, duration=duration, **spec.pop("template", {}))["spec"]
    return custom("CronReservation", name, schedule=schedule, template=template, **spec)


def window(name: str, labels: dict[str, str], *, start: int | None = None, **spec: Any) -> Manifest:
    timing = {} if start is None else {"start": format_time(start)}
    return custom("MaintenanceWindow", name, nodeSelector={"matchLabels": labels}, **timing, **spec)


def team(name: str, *namespaces: str, gpus: int | None = None, **spec: Any) -> Manifest:
    """`gpus` is a limit over all nodes."""
    members = {"namespaces": list(namespaces)} if namespaces else {}
    limits = {} if gpus is None else {"limits": [{"resources": {GPU: str(gpus)}}]}
    return custom("Team", name, **members, **limits, **spec)


def budget(app: str, **spec: Any) -> Manifest:
    spec["selector"] = {"matchLabels": {"app": app}}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


def _template(name: str, options: dict[str, Any]) -> Manifest:
    sample = pod(name, **options)
    sample["metadata"]["labels"]["app"] = name
    del sample["metadata"]["name"]
    return {"metadata": sample["metadata"], "spec": sample["spec"]}


def device_class(
    name: str = NVIDIA.device_class, *, driver: str = NVIDIA.driver, kind: str = "gpu", **spec: Any
) -> Manifest:
    expression = f"device.driver == '{driver}' && device.attributes['{driver}'].type == '{kind}'"
    return _dra("DeviceClass", name, selectors=[{"cel": {"expression": expression}}], **spec)


def device_slice(
    node: str, gpus: int = 8, *, driver: str = NVIDIA.driver, kind: str = "gpu", part: int = 0, of: int = 1
) -> Manifest:
    """One of the slices of a node's pool."""
    devices = [
        {"name": f"{kind}-{part * gpus + number}", "attributes": {"type": {"string": kind}}} for number in range(gpus)
    ]
    pool = {"name": node, "generation": 1, "resourceSliceCount": of}
    return _dra("ResourceSlice", f"{node}-{driver}-{part}", driver=driver, nodeName=node, pool=pool, devices=devices)


def claim(name: str, gpus: int = 1, **exactly: Any) -> Manifest:
    wanted = {
        "deviceClassName": NVIDIA.device_class,
        **({} if "allocationMode" in exactly else {"count": gpus}),
        **exactly,
    }
    return _dra("ResourceClaim", name, devices={"requests": [{"name": "gpu", "exactly": wanted}]})


def claim_template(name: str, gpus: int = 1, **exactly: Any) -> Manifest:
    return _dra("ResourceClaimTemplate", name, spec=claim(name, gpus, **exactly)["spec"])


def _dra(kind: str, name: str, /, **spec: Any) -> Manifest:
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
