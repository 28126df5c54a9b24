"""The waiting work, and whether some room holds it."""

from collections import Counter, defaultdict

from extender.model.resources import GPU
from extender.model.selectors import HOSTNAME, ZONE
from tests.histories.checks.facts import has_labels


def waiting_workloads(store):
    """By name, their pods: single ones, and the gangs of which all members wait."""
    found = defaultdict(list)
    for pod in store.waiting():
        found[pod.gang.name if pod.gang else pod.name].append(pod)
    return {name: pods for name, pods in found.items() if not pods[0].gang or len(pods) == pods[0].gang.size}


def suits(store, pod, node):
    """GPUs come to a claim only from slices, and to a plain request only from a device plugin."""
    wants_gpus = GPU in store.requests(pod)
    is_right_kind = not wants_gpus or bool(pod.device_claims) == bool(store.devices(node))
    return is_right_kind and has_labels(store.nodes[node].labels, pod.node_requirements.selector)


def is_held_by(store, pods, rooms):
    """Whether the room on these nodes surely holds the pods, under the rules that they have about each other."""
    pod, wanted, zones = pods[0], store.requests(pods[0]), Counter()
    apart = any(term.key == HOSTNAME and term.selector[0].key == "gang" for term in pod.rules.anti_affinity)
    for node, room in rooms.items():
        if suits(store, pod, node):
            seats = min(room[name] // amount for name, amount in wanted.items())
            zones[store.nodes[node].labels[ZONE]] += min(seats, 1) if apart else seats
    if pod.rules.affinity:
        return max(zones.values(), default=0) >= len(pods)
    if pod.rules.spread:
        allowed = (each for each in store.nodes.values() if has_labels(each.labels, pod.node_requirements.selector))
        seats = [zones[zone] for zone in {each.labels[ZONE] for each in allowed}]
        return sum(min(each, min(seats) + 1) for each in seats) >= len(pods)
    return zones.total() >= len(pods)
