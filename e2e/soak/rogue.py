"""A tenant who wants more than its share."""

import time

from e2e.soak.checks.workloads import UNRUNNABLE
from e2e.soak.site import GPU_POOL, inside
from extender.sandbox import objects

_NEVER = {UNRUNNABLE: "true"}


class Rogue:
    def __init__(self, api, rng, jobs, bookings):
        self._api, self._rng, self._jobs, self._bookings = api, rng, jobs, bookings
        self._deeds = []

    def flood(self, pods):
        """With durations that are far too short."""
        return self._jobs.submit("rogue", pods, 2, run_for=self._rng.randint(5, 15), berth={"duration": "1"})

    def misbehave(self):
        if not self._deeds:
            self._deeds = [name for name in dir(self) if name.startswith("deed_")]
            self._rng.shuffle(self._deeds)
        getattr(self, self._deeds.pop())()

    def deed_ask_for_too_much(self):
        self._jobs.submit("rogue", 1, 16, labels=_NEVER, priorityClassName="high")

    def deed_gang_beyond_its_limit(self):
        self._jobs.submit("rogue", 4, 8, labels=_NEVER, berth={"gang-size": "4"}, priorityClassName="high")

    def deed_gang_that_never_assembles(self):
        self._jobs.submit("rogue", 2, 4, labels=_NEVER, berth={"gang-size": "3"})

    def deed_nonsense(self):
        self._jobs.submit("rogue", 1, 1, labels=_NEVER, berth={"constraints": "<b>(((", "duration": "soon"})

    def deed_outstay_its_grace_period(self):
        self._jobs.submit("rogue", 2, 4, run_for=25, exit_after=30, berth={"interruptible": "true"})

    def deed_forbid_its_eviction(self):
        name = self._jobs.new_name()
        self._api.create(inside("rogue", objects.budget(name, minAvailable=2)))
        self._jobs.submit("rogue", 2, 4, name=name, run_for=25, berth={"interruptible": "true"})

    def deed_pose_as_an_owner(self):
        if others := [each for each in self._bookings.listed() if each["metadata"]["namespace"] != "rogue"]:
            booking = self._rng.choice(others)
            labels = booking["spec"]["owners"]["matchLabels"]
            wishes = {"booking": f"{booking['metadata']['namespace']}/{labels['run']}"}
            self._jobs.submit("rogue", 1, 2, run_for=10, labels=labels, berth=wishes)

    def deed_book_and_never_come(self):
        name = self._jobs.new_name("booking")
        made = objects.booking(name, count=self._rng.choice([1, 2, 10]), start=int(time.time()) + 30, duration=20)
        made["spec"]["slots"][0]["nodeSelector"] = {"matchLabels": GPU_POOL}
        self._api.create(inside("rogue", made))

    def deed_edit_its_pods(self):
        for pod in self._api.get("/api/v1/namespaces/rogue/pods?limit=10")["items"]:
            change = {"metadata": {"labels": {"noise": str(self._rng.getrandbits(32))}}}
            self._api.request("PATCH", f"/api/v1/namespaces/rogue/pods/{pod['metadata']['name']}", change)
