"""Berth's promises, checked on the API server's history alone. It imports nothing of the product."""

from collections import Counter, defaultdict
from math import inf

from e2e.soak.evictions import Needs
from e2e.soak.objects import (
    GPU,
    SLACK,
    amounts,
    annotation,
    gang_of,
    is_berths,
    is_evicted,
    is_live,
    is_staying,
    is_unsound,
    label,
    requests,
    seconds,
)

PATIENCE = 60


class Checker:
    def __init__(self):
        self.objects = defaultdict(dict)
        self.violations = []
        self.counts = Counter()
        self.last_change, self._last_changed = 0, ""
        self._bound_at = {}
        self._whole = set()
        self._disturbed = {}
        """By node: when it last was cordoned, lacked its devices, or had another scheduler's pod."""
        self._fitting_since = {}
        self._needs = Needs(self.objects)

    def observe(self, now, kind, name, thing):
        """One change. `thing` is None for a deletion."""
        old = self.objects[kind].pop(name, None)
        # Kubernetes' own controllers tidy budgets and finished pods, minutes later.
        if kind != "poddisruptionbudgets" and (kind != "pods" or (thing and is_live(thing))):
            self.last_change, self._last_changed = now, name
        if thing:
            self.objects[kind][name] = thing
        if kind == "nodes" and any(each and is_unsound(each) for each in (old, thing)):
            self._disturbed[name] = now
        if kind == "pods":
            self._observe_pod(now, old, thing)
        self._needs.observe(now, kind, old, thing)

    def _observe_pod(self, now, old, pod):
        either = pod or old
        if either and not is_berths(either) and either["spec"].get("nodeName"):
            self._disturbed[either["spec"]["nodeName"]] = now
        if pod and pod["spec"].get("nodeName") and pod["metadata"]["uid"] not in self._bound_at:
            self._bound_at[pod["metadata"]["uid"]] = now
            if is_berths(pod):
                self._check_binding(now, pod)
        gang = pod and gang_of(pod)
        if gang and gang not in self._whole and len(self._started_members(gang)) >= int(annotation(pod, "gang-size")):
            self._whole.add(gang)
            self.counts["gangs"] += 1
        if pod and is_evicted(pod) and not (old and is_evicted(old)):
            self._check_eviction(now, pod)

    def _fail(self, promise, detail):
        self.violations.append((promise, detail))

    def _on(self, node):
        return [pod for pod in self.objects["pods"].values() if pod["spec"].get("nodeName") == node and is_live(pod)]

    def _claims_on(self, node):
        statuses = ((each, each.get("status", {})) for each in self.objects["reservations"].values())
        return [
            each
            for each, status in statuses
            if status.get("phase") != "Expired" and any(share["node"] == node for share in status.get("placements", ()))
        ]

    def _end(self, pod):
        duration = annotation(pod, "duration")
        return self._bound_at[pod["metadata"]["uid"]] + int(duration) if duration else inf

    def _check_binding(self, now, pod):
        name, node = pod["metadata"]["name"], pod["spec"]["nodeName"]
        self.counts["bindings"] += 1
        if node not in self.objects["nodes"]:
            return
        has = amounts(self.objects["nodes"][node]["status"]["capacity"])
        # Another scheduler may bind between Berth's decision and its write.
        known = [
            each for each in self._on(node) if is_berths(each) or self._bound_at[each["metadata"]["uid"]] < now - SLACK
        ]
        if requests(pod) & (sum(map(requests, known), Counter()) - has):
            self._fail("overfilled", f"{name} on {node}")
        if now > self._disturbed.get(node, -inf) + 2 * SLACK and requests(pod)[GPU]:
            self._check_bookings(now, pod, node, has[GPU])

    def _check_bookings(self, now, pod, node, has):
        bookings = [each for each in self._claims_on(node) if "owners" in each["spec"]]
        owners = {each["spec"]["owners"]["matchLabels"]["run"] for each in bookings}
        strangers = [
            each
            for each in self._on(node)
            if is_staying(each) and label(each, "run") not in owners and not annotation(each, "interruptible")
            if each is pod or not label(each, "run")
        ]
        spans = [(seconds(b["status"]["start"]), seconds(b["status"]["end"]) - 10, b) for b in bookings]
        for moment in [max(start, now) for start, end, _ in spans if now < end] if pod in strangers else ():
            booked = sum(
                amounts(b["spec"]["slots"][0]["requests"])[GPU] for start, end, b in spans if start <= moment < end
            )
            staying = [each for each in strangers if self._end(each) > moment + SLACK]
            self.counts["bindings beside a booking"] += 1
            if pod in staying and booked + sum(requests(each)[GPU] for each in staying) > has:
                self._fail("booked room given away", f"{pod['metadata']['name']} on {node}")

    def _check_eviction(self, now, pod):
        name, node, pods = pod["metadata"]["name"], pod["spec"].get("nodeName"), self.objects["pods"].values()
        self.counts["evictions"] += 1
        is_draining = self.objects["nodes"].get(node, {}).get("spec", {}).get("unschedulable") or (
            label(self.objects["nodes"].get(node, {"metadata": {}}), "pool") == "web"
            and now < self._disturbed.get(node, 0) + SLACK
        )
        is_overdue = node and now > self._end(pod) - SLACK
        outranked = any(gang_of(each) and each["spec"]["priority"] > pod["spec"]["priority"] for each in pods)
        is_short = gang_of(pod) and gang_of(pod) not in self._whole
        ran_in_a_booking = label(pod, "run")
        if not (
            is_draining or annotation(pod, "interruptible") or is_overdue or outranked or is_short or ran_in_a_booking
        ):
            self._fail("evicted without a rule", name)
        elif node and not (is_draining or is_short) and (why := self._needs.why_needless(now, pod)):
            self._fail("needless eviction", f"{name}: {why}")
        if budget := self.objects["poddisruptionbudgets"].get(label(pod, "app")):
            serving = [
                each
                for each in pods
                if label(each, "app") == label(pod, "app") and each["status"]["phase"] == "Running"
            ]
            left = sum(is_staying(each) and not is_evicted(each) for each in serving)
            if pod["status"]["phase"] == "Running" and left < budget["spec"]["minAvailable"]:
                self._fail("budget broken", name)

    def _bound_members(self, gang):
        members = (pod for pod in self.objects["pods"].values() if gang_of(pod) == gang)
        return [pod for pod in members if pod["spec"].get("nodeName") and pod["status"]["phase"] != "Failed"]

    def _started_members(self, gang):
        return [pod for pod in self._bound_members(gang) if pod["status"]["phase"] != "Pending"]

    def waiting(self):
        return [
            pod
            for pod in self.objects["pods"].values()
            if is_berths(pod) and is_staying(pod) and not pod["spec"].get("nodeName")
        ]

    def check_progress(self, now):
        """Call it often, once the faults have stopped."""
        parties = defaultdict(list)
        for pod in self.waiting():
            parties[gang_of(pod) or pod["metadata"]["name"]].append(pod)
        fitting = [key for key, pods in parties.items() if self._fits(pods)]
        self._fitting_since = {key: self._fitting_since.get(key, now) for key in fitting}
        for key, since in self._fitting_since.items():
            if now > since + PATIENCE:
                self._fail("left waiting", key)
                self._fitting_since[key] = inf

    def _fits(self, pods):
        asked, seats = +requests(pods[0]), 0
        for name, node in self.objects["nodes"].items():
            is_open = not is_unsound(node) and not any("owners" in each["spec"] for each in self._claims_on(name))
            if is_open and label(node, "pool") == pods[0]["spec"]["nodeSelector"]["pool"]:
                free = amounts(node["status"]["allocatable"]) - sum(map(requests, self._on(name)), Counter())
                seats += min(free[resource] // amount for resource, amount in asked.items())
        return seats >= len(pods)

    def check_the_end(self):
        """Call it once the load has ended, its bookings and windows are gone, and the cluster has settled."""
        for gang in {gang_of(pod) for pod in self.objects["pods"].values() if is_staying(pod)} - self._whole - {None}:
            if self._bound_members(gang):
                self._fail("gang partly bound", gang)
        for name in self.leftovers():
            self._fail("left behind", name)

    def leftovers(self):
        nodes = self.objects["nodes"].items()
        marked = [
            name
            for name, node in nodes
            if node["spec"].get("unschedulable")
            or any(
                mark in key
                for mark in ("berth.dev", "scale-down", "do-not-disrupt")
                for key in (*node["metadata"].get("annotations", ()), *node["metadata"]["labels"])
            )
        ]
        return [*self.objects["reservations"], *marked]

    def check_idle_since(self, since):
        if self.last_change > since:
            self._fail("written to while idle", self._last_changed)
