"""The cluster as the history has shown it so far."""

from collections import Counter, defaultdict
from math import inf

from e2e.soak.checks.objects import (
    GPU,
    amounts,
    annotation,
    condition,
    gang_of,
    has_labels,
    is_berths,
    is_booking,
    is_live,
    label,
    name_of,
    namespace_of,
    node_of,
    placements,
    requests,
    uid,
)


class Mirror:
    def __init__(self):
        self.objects = defaultdict(dict)
        self.pods, self.nodes, self.reservations = (self.objects[kind] for kind in ("pods", "nodes", "reservations"))
        self.bound_at = {}
        """By UID."""
        self.whole = set()
        """The gangs whose members have all started."""
        self.disturbed = defaultdict(lambda: -inf)
        """By node: when it last was cordoned, not Ready or without its devices, or had another scheduler's pod."""
        self._published = {}
        """By node: how many devices its slice has, or had."""
        self._bookings = defaultdict(dict)
        """By their owners' label `run`: all that there have been."""

    def apply(self, now, kind, name, thing):
        """One change. `thing` is None for a deletion. Gives the last version."""
        old = self.objects[kind].get(name)
        either = thing or old
        node = {"nodes": name, "resourceslices": either and either.get("spec", {}).get("nodeName")}.get(kind)
        was_sound = self.is_sound(node)
        if thing:
            self.objects[kind][name] = thing
        else:
            self.objects[kind].pop(name, None)
        if kind == "resourceslices" and thing:
            self._published[node] = len(thing["spec"]["devices"])
        if node and (old or not thing) and not (was_sound and self.is_sound(node)):
            self.disturbed[node] = now
        if kind == "resourceslices" and not old and node in self.disturbed:
            self.disturbed[node] = now
        if kind == "reservations" and thing and is_booking(thing):
            self._bookings[thing["spec"]["owners"]["matchLabels"]["run"]][name] = thing
        if kind == "pods" and either and node_of(either):
            self._note_bound(now, either)
        return old

    def _note_bound(self, now, pod):
        self.bound_at.setdefault(uid(pod), now)
        if not is_berths(pod):
            self.disturbed[node_of(pod)] = now
        if (gang := gang_of(pod)) and gang not in self.whole:
            started = [each for each in self.bound_members(gang) if each["status"]["phase"] != "Pending"]
            if len(started) >= int(annotation(pod, "gang-size")):
                self.whole.add(gang)

    def bound_members(self, gang):
        members = (pod for pod in self.pods.values() if node_of(pod) and gang_of(pod) == gang)
        return [pod for pod in members if pod["status"]["phase"] != "Failed"]

    def running(self):
        """The pods that take room, from their binding until they have exited."""
        return [pod for pod in self.pods.values() if node_of(pod) and is_live(pod)]

    def on(self, node):
        return [pod for pod in self.running() if node_of(pod) == node]

    def capacity(self, node):
        return amounts(self.nodes[node]["status"]["capacity"]) + Counter({GPU: self._published.get(node, 0)})

    def free(self, node):
        return self.capacity(node) - sum(map(requests, self.on(node)), Counter())

    def is_sound(self, name):
        if not (node := self.nodes.get(name)):
            return False
        sliced = any(each["spec"]["nodeName"] == name for each in self.objects["resourceslices"].values())
        has_devices = node["status"]["allocatable"] == node["status"]["capacity"] and sliced == (
            name in self._published
        )
        return has_devices and condition(node, "Ready")["status"] == "True" and not node["spec"].get("unschedulable")

    def selected(self, labels):
        return {name for name, node in self.nodes.items() if has_labels(node, labels)}

    def reserved_on(self, node):
        return [each for each in self.reservations.values() if any(part["node"] == node for part in placements(each))]

    def end(self, pod, start=None):
        """By its stated duration."""
        duration = annotation(pod, "duration")
        return (start or self.bound_at[uid(pod)]) + int(duration) if duration else inf

    def owns(self, pod, booking):
        if label(pod, "run") != booking["spec"]["owners"]["matchLabels"]["run"]:
            return False
        if namespace_of(pod) == namespace_of(booking):
            return True
        names = {f"{namespace_of(booking)}/{name}" for name in (name_of(booking), label(booking, "berth.dev/cron"))}
        shared = booking["spec"].get("sharedWith")
        is_invited = shared and has_labels(self.objects["namespaces"][namespace_of(pod)], shared["matchLabels"])
        return bool(is_invited) and annotation(pod, "booking") in names

    def is_owner(self, pod):
        """Of any booking that there has been."""
        return any(self.owns(pod, booking) for booking in self._bookings.get(label(pod, "run"), {}).values())

    def team_of(self, namespace):
        teams = self.objects["teams"].values()
        return next((team for team in teams if namespace in team["spec"].get("namespaces", ())), None)
