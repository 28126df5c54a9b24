"""The soak's load: it keeps the queue deep, and gives each kind of user a turn."""

import time

from e2e.soak.bookings import Bookings
from e2e.soak.checks.objects import namespace_of
from e2e.soak.jobs import Jobs
from e2e.soak.rogue import Rogue

_FLOOD = 0.2
"""The part of the queue that is the rogue's."""


class Load:
    def __init__(self, api, site, rng, depth, longest_run):
        self._depth = depth
        self.jobs = Jobs(api, rng, longest_run)
        bookings = Bookings(api, rng, self.jobs)
        self._rogue = Rogue(api, rng, self.jobs, bookings)
        self._every = {site.tend: 2, bookings.tend: 2, bookings.book: 12, bookings.edit: 8, self._rogue.misbehave: 8}
        """Seconds."""
        self._due = dict.fromkeys(self._every, 0)
        self._topped_up = 0
        bookings.set_up()

    def step(self, waiting):
        """`waiting` are the pods that wait, and could start."""
        for deed, seconds in self._every.items():
            if self._due[deed] <= time.monotonic():
                self._due[deed] = time.monotonic() + seconds
                deed()
        # The Job controller takes a moment to make the pods.
        if time.monotonic() > self._topped_up + 3:
            self._top_up(waiting)
            self._topped_up = time.monotonic()

    def _top_up(self, waiting):
        """To a tenth more than the depth, so that it does not fall below."""
        wanted = int(self._depth * 1.1)
        missing = min(wanted - len(waiting), 150)
        if missing > 0 and sum(namespace_of(pod) == "rogue" for pod in waiting) < wanted * _FLOOD:
            missing -= self._rogue.flood(max(self._depth // 20, 1))
        while missing > 0:
            missing -= self.jobs.submit_any()
