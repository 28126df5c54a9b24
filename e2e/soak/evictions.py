"""The promise of no needless eviction. It imports nothing of the product."""

from collections import Counter, defaultdict

from e2e.soak.objects import SLACK, amounts, is_evicted, is_live, is_staying, is_unsound, label, requests


def uid(pod):
    return pod["metadata"]["uid"]


def is_waiting(pod):
    return is_staying(pod) and not pod["spec"].get("nodeName")


class Needs:
    """Berth's watch may lag, so what was true at any time in the last SLACK seconds can justify an eviction."""

    def __init__(self, objects):
        self._objects = objects
        self._lately = {}
        """By UID: when a pod or Reservation stopped being as it was, and how it was."""
        self._upset = defaultdict(float)
        """By node: when something last happened to it that may rightly send a hold elsewhere."""
        self._victims = {}
        """By holder: when it last evicted, and whom."""

    def observe(self, now, kind, old, new):
        self._lately = {key: each for key, each in self._lately.items() if each[0] > now - SLACK}
        if kind == "pods" and old and is_live(old) and not is_evicted(old) and _standing(old) != _standing(new):
            self._lately[uid(old), old["spec"].get("nodeName")] = now, old
        if kind == "reservations" and old:
            self._lately[uid(old), str(old.get("status"))] = now, old
        if kind == "nodes" and old and (not new or is_unsound(old) or is_unsound(new)):
            self._upset[old["metadata"]["name"]] = now
        if kind == "pods" and new and is_staying(new) and _standing(old) != _standing(new):
            self._upset[new["spec"].get("nodeName")] = now

    def why_needless(self, now, victim):
        node = victim["spec"]["nodeName"]
        if node not in self._objects["nodes"] or is_unsound(self._objects["nodes"][node]):
            return ""
        gainers = self._gainers(node)
        if not gainers:
            return "nobody waits for its node"
        if self._has_room_without(victim, gainers):
            return "its node had room already"
        [(holder, kind), *others] = [(uid(pod), kind) for pod, kind in gainers]
        if others or kind != "hold":
            return ""
        when, earlier = self._victims.get(holder, (now, victim))
        self._victims[holder] = now, victim
        if earlier["spec"]["nodeName"] != node and self._is_still_clearing(earlier, holder, when):
            return f"its hold has left {earlier['metadata']['name']} exiting"
        return ""

    def _versions(self, kind):
        lately = (thing for _, thing in self._lately.values() if ("slots" in thing["spec"]) == (kind == "reservations"))
        return [*self._objects[kind].values(), *lately]

    def _shares(self, node):
        return [
            (reservation, share)
            for reservation in self._versions("reservations")
            for share in reservation.get("status", {}).get("placements", ())
            if share["node"] == node
        ]

    def _gainers(self, node):
        waiting, found = [pod for pod in self._versions("pods") if is_waiting(pod)], {}
        for reservation, share in self._shares(node):
            owners = reservation["spec"].get("owners", {}).get("matchLabels", {}).get("run")
            for pod in waiting:
                if uid(pod) in share.get("pods", ()) or (owners and label(pod, "run") == owners):
                    found[uid(pod)] = pod, label(reservation, "berth.dev/kind")
        return list(found.values())

    def _has_room_without(self, victim, gainers):
        node = victim["spec"]["nodeName"]
        pods = {
            uid(pod): pod for pod in self._versions("pods") if pod["spec"].get("nodeName") == node and is_staying(pod)
        }
        staying = {key: pod for key, pod in pods.items() if not is_evicted(self._now(pod))} | {uid(victim): victim}
        asked = sum(map(requests, (staying | {uid(pod): pod for pod, _ in gainers}).values()), Counter())
        return not asked - amounts(self._objects["nodes"][node]["status"]["allocatable"])

    def _now(self, pod):
        return self._objects["pods"].get(pod["metadata"]["name"], pod)

    def _is_still_clearing(self, victim, holder, since):
        node, name = victim["spec"]["nodeName"], victim["metadata"]["name"]
        is_exiting = name in self._objects["pods"] and is_live(self._objects["pods"][name])
        is_contested = any(share.get("pods") != [holder] for _, share in self._shares(node))
        return is_exiting and not is_contested and self._upset[node] <= since


def _standing(pod):
    return pod and (pod["spec"].get("nodeName"), is_staying(pod))
