"""Reading the soak's objects. It imports nothing of the product.

It knows only what the soak creates: whole CPUs and GPUs, durations in seconds, and the node label `pool`.
"""

from collections import Counter
from datetime import datetime

GPU = "nvidia.com/gpu"
SLACK = 35
"""Seconds between a decision and its write: a bind's deadline, and a step of the clock."""


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def annotation(thing, key):
    return thing["metadata"].get("annotations", {}).get(f"berth.dev/{key}")


def label(thing, key):
    return thing["metadata"].get("labels", {}).get(key)


def amounts(quantities):
    return Counter({name: int(quantities.get(name, 0)) for name in ("cpu", GPU)})


def requests(pod):
    return amounts(pod["spec"]["containers"][0]["resources"]["requests"])


def is_live(pod):
    return pod["status"]["phase"] in ("Pending", "Running")


def is_staying(pod):
    return is_live(pod) and "deletionTimestamp" not in pod["metadata"]


def is_berths(pod):
    return pod["spec"]["schedulerName"] == "berth"


def gang_of(pod):
    return annotation(pod, "gang-size") and (label(pod, "berth.dev/gang") or label(pod, "app"))


def is_evicted(pod):
    return any(each.get("reason") == "EvictionByEvictionAPI" for each in pod["status"].get("conditions", ()))


def is_unsound(node):
    return node["spec"].get("unschedulable") or node["status"]["allocatable"] != node["status"]["capacity"]
