"""The pods that each operator makes of its example manifest, in the order in which it makes them."""

from copy import deepcopy

import yaml

from e2e.harness import ROOT

JOBSET = "jobset.sigs.k8s.io/"
LWS = "leaderworkerset.sigs.k8s.io/"
_KUBEFLOW = "training.kubeflow.org/"


def example(name):
    return yaml.safe_load((ROOT / f"manifests/examples/operators/{name}.yaml").read_text())


def _pod(template, name, kind, owner, labels, annotations=None):
    """Its owner is of a group that does not exist, so the garbage collector leaves the pod alone."""
    made = {"apiVersion": "v1", "kind": "Pod", **deepcopy(template)}
    meta = made["metadata"]
    reference = {"apiVersion": "absent.example.com/v1", "kind": kind, "name": owner, "uid": owner, "controller": True}
    meta |= {"name": name, "ownerReferences": [reference], "labels": meta.get("labels", {}) | labels}
    meta["annotations"] |= annotations or {}
    return made


def _replicas(name, kind, role, spec):
    for index in range(spec["replicas"]):
        labels = {_KUBEFLOW + "job-name": name, _KUBEFLOW + "replica-index": str(index)}
        yield _pod(spec["template"], f"{name}-{role}-{index}", kind, name, labels)


def pytorchjob(manifest):
    name, specs = manifest["metadata"]["name"], manifest["spec"]["pytorchReplicaSpecs"]
    return [each for role, spec in specs.items() for each in _replicas(name, "PyTorchJob", role.lower(), spec)]


def mpijob(manifest):
    name, specs = manifest["metadata"]["name"], manifest["spec"]["mpiReplicaSpecs"]
    launcher = _pod(specs["Launcher"]["template"], f"{name}-launcher-x", "Job", f"{name}-launcher", {})
    return [*_replicas(name, "MPIJob", "worker", specs["Worker"]), launcher]


def jobset(manifest):
    name, pods = manifest["metadata"]["name"], []
    for replicated in manifest["spec"]["replicatedJobs"]:
        spec = replicated["template"]["spec"]
        for number in range(replicated["replicas"]):
            job = f"{name}-{replicated['name']}-{number}"
            marks = {
                JOBSET + "jobset-name": name,
                JOBSET + "jobset-uid": f"{name}-uid",
                JOBSET + "restart-attempt": "0",
                JOBSET + "replicatedjob-name": replicated["name"],
                JOBSET + "job-index": str(number),
            }
            for index in range(spec["parallelism"]):
                indexed = marks | {"batch.kubernetes.io/job-completion-index": str(index)}
                pods.append(_pod(spec["template"], f"{job}-{index}", "Job", job, indexed, indexed))
    return pods


def leaderworkerset(manifest):
    """Of its first group. The leader belongs to one StatefulSet, and the workers to another."""
    name, group = manifest["metadata"]["name"], manifest["spec"]["leaderWorkerTemplate"]
    annotations = {LWS + "size": str(group["size"]), **manifest["metadata"].get("annotations", {})}
    pods = []
    for index in range(group["size"]):
        owner = f"{name}-0" if index else name
        labels = {
            LWS + "name": name,
            LWS + "group-index": "0",
            LWS + "group-key": f"{name}-key",
            LWS + "worker-index": str(index),
            "apps.kubernetes.io/pod-index": str(index),
        }
        pods.append(_pod(group["workerTemplate"], f"{owner}-{index}", "StatefulSet", owner, labels, annotations))
    return pods


def raycluster(manifest):
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    labels = {"ray.io/cluster": name}
    pods = [_pod(spec["headGroupSpec"]["template"], f"{name}-head", "RayCluster", name, labels)]
    for group in spec["workerGroupSpecs"]:
        names = (f"{name}-{group['groupName']}-worker-{number}" for number in range(group["replicas"]))
        pods += (_pod(group["template"], each, "RayCluster", name, labels) for each in names)
    return pods
