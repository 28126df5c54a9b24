"""Reading the soak's objects.

It knows only what the soak creates: whole CPUs and GPUs, durations in seconds, selectors of plain labels, names that
are unique across namespaces, and claim templates whose names end with their count.
"""

from collections import Counter
from datetime import datetime

GPU = "nvidia.com/gpu"
SLACK = 35
"""Seconds between a decision and its write: a bind's deadline, and a step of the clock."""
CLOCK_STEP = 10


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def name_of(thing):
    return thing["metadata"]["name"]


def namespace_of(thing):
    return thing["metadata"]["namespace"]


def uid(thing):
    return thing["metadata"]["uid"]


def annotation(thing, key):
    return thing["metadata"].get("annotations", {}).get(f"berth.dev/{key}")


def label(thing, key):
    return thing["metadata"].get("labels", {}).get(key)


def has_labels(thing, wanted):
    return all(label(thing, key) == value for key, value in wanted.items())


def condition(thing, kind):
    return next((each for each in thing.get("status", {}).get("conditions", ()) if each["type"] == kind), {})


def amounts(quantities):
    return Counter({name: int(quantities.get(name, 0)) for name in ("cpu", GPU)})


def requests(pod):
    asked = amounts(pod["spec"]["containers"][0]["resources"]["requests"])
    for claim in pod["spec"].get("resourceClaims", ()):
        asked[GPU] += int(claim["resourceClaimTemplateName"].rpartition("-")[2])
    return asked


def gpus(pod):
    return requests(pod)[GPU]


def node_of(pod):
    return pod["spec"].get("nodeName")


def is_live(pod):
    return pod["status"]["phase"] in ("Pending", "Running")


def is_staying(pod):
    return is_live(pod) and "deletionTimestamp" not in pod["metadata"]


def is_waiting(pod):
    return is_staying(pod) and not node_of(pod)


def is_berths(pod):
    return pod["spec"]["schedulerName"] == "berth"


def is_evicted(pod):
    return condition(pod, "DisruptionTarget").get("reason") == "EvictionByEvictionAPI"


def gang_of(pod):
    return annotation(pod, "gang-size") and (label(pod, "berth.dev/gang") or label(pod, "app"))


def is_booking(reservation):
    return "owners" in reservation["spec"]


def placements(reservation):
    status = reservation.get("status", {})
    return () if status.get("phase") == "Expired" else status.get("placements", ())


def booked_gpus(booking, nodes):
    """On these nodes."""
    slots = booking["status"].get("granted", booking["spec"])["slots"] if placements(booking) else ()
    return sum(
        share.get("count", 1) * int(slots[share["slot"]]["requests"][GPU])
        for share in placements(booking)
        if share["node"] in nodes
    )


def span(booking):
    return seconds(booking["status"]["start"]), seconds(booking["status"]["end"])


def is_judged(booking):
    """Whether its status answers its latest edit. Until then, Berth may be going by one that it has yet to write."""
    generation = booking["metadata"]["generation"]
    return condition(booking, "Booked").get("observedGeneration", generation) == generation
