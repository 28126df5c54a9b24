"""The bookings that honest users make, repeat, share and edit, and the pods that they run in them."""

import time

from e2e.soak.site import BERTH, DRA_POOL, GPU_POOL, STUDENTS, inside
from extender.model.times import format_time, parse_time
from extender.sandbox import objects

_SHARED = {"sharedWith": {"matchLabels": STUDENTS}}
_LENDER = "vision"


class Bookings:
    def __init__(self, api, rng, jobs):
        self._api, self._rng, self._jobs = api, rng, jobs
        self._used = set()

    def set_up(self):
        template = {"owners": _owners("class"), "slots": _slots(2, 2, GPU_POOL), **_SHARED}
        self._api.create(
            inside(_LENDER, objects.cron("class", "* * * * *", duration="30s", ahead=2, template=template))
        )

    def book(self):
        rng, name = self._rng, self._jobs.new_name("booking")
        namespace = rng.choice([_LENDER, "speech", "physics"])
        made = objects.booking(
            name,
            start=int(time.time()) + rng.randint(5, 60),
            duration=rng.choice([20, 60]),
            owners=_owners(name),
            slots=_slots(rng.choice([1, 2]), rng.choice([2, 4, 8]), rng.choice([GPU_POOL, GPU_POOL, DRA_POOL])),
            **rng.choice([_SHARED if namespace == _LENDER else {}, {"releaseAfter": "15s"}]),
        )
        self._api.create(inside(namespace, made))

    def edit(self):
        rng = self._rng
        if bookings := [each for each in self.listed() if each["metadata"]["namespace"] != "rogue"]:
            booking = rng.choice(bookings)
            changes = [
                {"duration": rng.choice([10, 40, 80])},
                {"start": format_time(int(time.time()) + rng.randint(5, 60))},
                {"slots": [booking["spec"]["slots"][0] | {"count": rng.randint(1, 3)}]},
            ]
            self._api.patch(booking, {"spec": rng.choice(changes)})

    def listed(self):
        return self._api.get(f"{BERTH}/reservations?labelSelector=!berth.dev/kind")["items"]

    def tend(self):
        """Use the bookings that are about to begin, and clear away those that have ended or were never granted."""
        for booking in self.listed():
            status, name = booking.get("status", {}), booking["metadata"]["name"]
            is_missed = status.get("phase") == "Pending" and parse_time(booking["spec"]["start"]) < time.time() - 20
            if (status.get("phase") == "Expired" or is_missed) and "labels" not in booking["metadata"]:
                self._api.request("DELETE", self._api.path(booking))
            elif status.get("placements") and parse_time(status["start"]) < time.time() + 2 and name not in self._used:
                self._used.add(name)
                if booking["metadata"]["namespace"] != "rogue" and self._rng.random() < 0.85:
                    self._use(booking)

    def _use(self, booking):
        spec, namespace = booking["spec"], booking["metadata"]["namespace"]
        [slot], run = spec["slots"], spec["owners"]["matchLabels"]["run"]
        wishes = {"gang-size": str(slot["count"])} if slot["count"] > 1 and self._rng.random() < 0.5 else {}
        if "sharedWith" in spec:
            wishes["booking"], namespace = f"{namespace}/{run}", "students"
        self._jobs.submit(
            namespace,
            slot["count"],
            int(slot["requests"][objects.GPU]),
            pool=slot["nodeSelector"]["matchLabels"],
            labels={"run": run},
            berth=wishes,
            run_for=self._rng.randint(5, 25),
        )


def _owners(name):
    return {"matchLabels": {"run": name}}


def _slots(count, gpus, pool):
    return [{"count": count, "requests": {objects.GPU: str(gpus)}, "nodeSelector": {"matchLabels": pool}}]
