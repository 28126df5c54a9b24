"""Model values from manifests that no API server has seen."""

import itertools
import operator
from collections.abc import Mapping
from typing import Any

import msgspec

from extender.kube.kinds import PODS, SOURCES
from extender.kube.wire import Manifest
from extender.model.errors import InputError, within
from extender.model.events import Object
from extender.model.pod import Pod

MAX_REPLICAS = 50_000
CONTROLLERS = {
    "Deployment": "ReplicaSet",
    "ReplicaSet": "ReplicaSet",
    "StatefulSet": "StatefulSet",
    "Job": "Job",
    "CronJob": "Job",
}
"""For each kind of workload, the kind that controls its pods."""
_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


def describe(manifest: Manifest) -> str:
    return f"{manifest['kind']} {manifest['metadata'].get('name', '')}"


def read_object(manifest: Manifest) -> Object | None:
    """None for a kind that placement does not read."""
    for source in SOURCES:
        if source.kind != manifest["kind"] and source.kind.lower() == manifest["kind"].lower():
            raise InputError(f"there is no kind {manifest['kind']}; did you mean {source.kind}?")
        if (source.api_version, source.kind) == (manifest["apiVersion"], manifest["kind"]):
            with within(describe(manifest)):
                try:
                    return source.decode(msgspec.json.encode(manifest))
                except (msgspec.MsgspecError, TypeError) as error:
                    raise InputError(str(error)) from None
    return None


def expand(manifest: Manifest, priorities: Mapping[str, int]) -> tuple[list[Pod], list[Object]]:
    """The pods of a Pod or a workload, and the record of their controller. A CronJob gives one run."""
    if manifest["kind"] == "Pod":
        return [_pod(manifest, priorities)], []
    kind, meta, spec = CONTROLLERS[manifest["kind"]], manifest["metadata"], manifest.get("spec") or {}
    name, namespace = meta.get("name") or meta.get("generateName", ""), meta.get("namespace", "default")
    try:
        spec = spec["jobTemplate"]["spec"] if manifest["kind"] == "CronJob" else spec
        template = _template(spec)
        count = _count(kind, spec)
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{describe(manifest)}: its spec needs a template, and whole numbers for its size") from None
    if count > MAX_REPLICAS:
        raise InputError(f"{describe(manifest)}: {count} pods are more than the limit of {MAX_REPLICAS}")
    owner = {"kind": kind, "name": name, "uid": f"{namespace}/{kind}/{name}", "controller": True}
    metadata = {**template["metadata"], "name": name, "namespace": namespace, "ownerReferences": [owner]}
    sample = _pod(template | {"metadata": metadata}, priorities)
    pods = [msgspec.structs.replace(sample, name=f"{name}-{i}", uid=f"{owner['uid']}/{i}") for i in range(count)]
    if kind == "StatefulSet" or spec.get("completionMode") == "Indexed":
        pods = [msgspec.structs.replace(pod, index=str(index)) for index, pod in enumerate(pods)]
    version = "batch/v1" if kind == "Job" else "apps/v1"
    record = read_object({"apiVersion": version, "kind": kind, "metadata": meta | {"uid": owner["uid"]}, "spec": spec})
    return pods, [record] if record else []


def replica_specs(manifest: Manifest) -> Manifest:
    """By role, for a Kubeflow job such as a PyTorchJob or an MPIJob. Empty for any other kind."""
    spec = manifest.get("spec")
    if not manifest["apiVersion"].startswith("kubeflow.org/") or not isinstance(spec, dict):
        return {}
    return next(
        (each for key, each in spec.items() if str(key).endswith("ReplicaSpecs") and isinstance(each, dict)), {}
    )


def expand_replicas(manifest: Manifest, priorities: Mapping[str, int]) -> list[Pod]:
    """The pods of a Kubeflow job, as its templates have them. It controls them all."""
    meta, pods = manifest["metadata"], list[Pod]()
    namespace = meta.get("namespace", "default")
    uid = f"{namespace}/{manifest['kind']}/{meta['name']}"
    owner = {"kind": manifest["kind"], "name": meta["name"], "uid": uid, "controller": True}
    for role, spec in replica_specs(manifest).items():
        try:
            template, count = _template(spec), _count(manifest["kind"], spec)
        except (AttributeError, KeyError, TypeError):
            raise InputError(f"{describe(manifest)}: each role needs a template, and whole replicas") from None
        if len(pods) + count > MAX_REPLICAS:
            raise InputError(f"{describe(manifest)}: it has more pods than the limit of {MAX_REPLICAS}")
        name = f"{meta['name']}-{str(role).lower()}"
        metadata = {**template["metadata"], "name": name, "namespace": namespace, "ownerReferences": [owner]}
        sample = _pod(template | {"metadata": metadata}, priorities)
        pods += [msgspec.structs.replace(sample, name=f"{name}-{i}", uid=f"{uid}/{name}-{i}") for i in range(count)]
    return pods


def with_names(manifests: list[Manifest]) -> list[Manifest]:
    """Each `generateName` is completed with a number, as the API server would complete it at random."""
    taken = {str(each["metadata"].get("name")) for each in manifests}
    numbers, named = itertools.count(1), []
    for each in manifests:
        meta = each["metadata"]
        candidates = (f"{meta.get('generateName')}{number}" for number in numbers)
        name = meta.get("name") or next(free for free in candidates if free not in taken)
        taken.add(str(name))
        named.append(each | {"metadata": meta | {"name": name}})
    return named


def _template(spec: Manifest) -> Manifest:
    return {**spec["template"], "metadata": {**(spec["template"].get("metadata") or {})}}


def _count(kind: str, spec: Manifest) -> int:
    parallelism: int = spec.get("parallelism", 1)
    completions: int = spec.get("completions", parallelism)
    count: int = min(parallelism, completions) if kind == "Job" else spec.get("replicas", 1)
    return max(operator.index(count), 0)


def _pod(manifest: Manifest, priorities: Mapping[str, int]) -> Pod:
    pod = read_object(manifest | {"apiVersion": PODS.api_version, "kind": PODS.kind})
    assert isinstance(pod, Pod)
    if "uid" not in manifest["metadata"]:
        # An ephemeral volume's claim is made only once its pod exists.
        own = {
            f"{pod.name}-{each.get('name')}" for each in manifest["spec"].get("volumes") or () if "ephemeral" in each
        }
        pod = msgspec.structs.replace(pod, volume_claims=tuple(name for name in pod.volume_claims if name not in own))
    stated = str(manifest["spec"].get("priorityClassName", ""))
    return msgspec.structs.replace(pod, priority=pod.priority or {**_SYSTEM_PRIORITIES, **priorities}.get(stated, 0))


def priorities_of(classes: list[Manifest]) -> dict[str, int]:
    """By PriorityClass. The empty name has the global default."""
    values: dict[str, Any] = {}
    for each in classes:
        if isinstance(each.get("value"), int):
            names = [each["metadata"].get("name", "?"), *([""] if each.get("globalDefault") else [])]
            values.update(dict.fromkeys(names, each["value"]))
    return values
