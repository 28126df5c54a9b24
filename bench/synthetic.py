"""A large cluster whose nodes and pods are copies of those in the EKS and minikube dumps."""

import time
from collections.abc import Iterator

import msgspec

from bench.rig import data_folder
from extender.kube.manifests.files import read_manifests
from extender.kube.wire import Manifest
from extender.model.selectors import HOSTNAME, ZONE
from extender.model.times import format_time
from extender.sandbox import objects

PODS_PER_NODE = 30
_REPLICAS = 10


def _dump(*names: str) -> list[Manifest]:
    return [each for name in names for each in read_manifests(data_folder() / "dumps" / name)]


def nodes(count: int, *, has_plugin: bool = True) -> Iterator[bytes]:
    sample = _dump("eks-nodes.json")[0]
    sample["spec"].pop("taints")
    sample["status"]["allocatable"] |= {"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": "8", "pods": "110"}
    if not has_plugin:
        del sample["status"]["allocatable"]["nvidia.com/gpu"]
    for number in range(count):
        name = f"n{number}"
        labels = sample["metadata"]["labels"] | {HOSTNAME: name, ZONE: f"z{number % 3}", "pool": f"p{number % 10}"}
        yield msgspec.json.encode(sample | {"metadata": sample["metadata"] | {"name": name, "labels": labels}})


def slices(count: int) -> Iterator[bytes]:
    """Eight GPUs to a node, each with as many attributes as NVIDIA's driver gives one."""
    common = {"type": "gpu", "architecture": "Hopper", "brand": "Nvidia", "productName": "NVIDIA H100 80GB HBM3"}
    versions = {"cudaComputeCapability": "9.0.0", "cudaDriverVersion": "13.0.0", "driverVersion": "580.65.6"}
    for number in range(count):
        made = objects.device_slice(f"n{number}")
        for index, device in enumerate(made["spec"]["devices"]):
            own = {
                "uuid": f"GPU-{number:024x}-{index:011x}",
                "pciBusID": f"0000:{index:02x}:00.0",
                "resource.kubernetes.io/pcieRoot": f"pci0000:{index:02x}",
            }
            device["attributes"] = {name: {"string": value} for name, value in (common | own).items()}
            device["attributes"] |= {name: {"version": value} for name, value in versions.items()}
            device["capacity"] = {"memory": {"value": "80Gi"}}
        yield msgspec.json.encode(made)


def pods(node_count: int) -> Iterator[bytes]:
    """Workloads of ten, with their own controllers and labels. A third state a duration. One to a node has a GPU."""
    samples = [each for each in _dump("eks-pods.json", "minikube-pods.yaml") if each["status"]["phase"] == "Running"]
    started = format_time(int(time.time()))
    for number in range(node_count * PODS_PER_NODE):
        workload = number // _REPLICAS
        sample = samples[workload % len(samples)]
        owners = [
            each | {"uid": f"{workload:036}", "name": f"w{workload}"}
            for each in sample["metadata"].get("ownerReferences", [])
        ]
        metadata = sample["metadata"] | {
            "name": f"w{workload}-5b967cf596-{number}",
            "uid": f"pod-{number:032}",
            "ownerReferences": owners,
            "labels": sample["metadata"].get("labels", {}) | {"workload": str(workload)},
            "annotations": sample["metadata"].get("annotations", {})
            | ({} if workload % 3 else {"berth.dev/duration": f"{workload % 48 + 1}h"}),
        }
        spec, status = (
            sample["spec"] | {"nodeName": f"n{number % node_count}"},
            sample["status"] | {"startTime": started},
        )
        if number < node_count:
            metadata["annotations"] |= {"berth.dev/duration": f"{number % 600 + 60}m"}
            spec["containers"] = [spec["containers"][0] | {"resources": {"limits": {"nvidia.com/gpu": "1"}}}]
        yield msgspec.json.encode(sample | {"metadata": metadata, "spec": spec, "status": status})


def long_unschedulable(pod: Manifest) -> Manifest:
    failure = {"type": "PodScheduled", "status": "False", "lastTransitionTime": format_time(int(time.time()) - 3600)}
    return pod | {"status": {"conditions": [failure]}}


def waiting(count: int) -> Iterator[bytes]:
    """Pods that need all of a node's GPUs, and so hold."""
    for number in range(count):
        yield msgspec.json.encode(long_unschedulable(objects.pod(f"big-{number}", gpus=8, berth={"duration": "1h"})))


def bookings(count: int) -> Iterator[bytes]:
    for number in range(count):
        booking = objects.booking(f"b{number}", count=2, start=int(time.time()) + 12 * 3600, duration="4h")
        yield msgspec.json.encode(booking)
