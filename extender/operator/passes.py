"""Running a planning pass whenever something has happened, or a time that matters has come."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from extender.kube.feed import Feed
from extender.model.actions import Change, Nominate, Unnominate, Wake
from extender.operator.executor import Executor
from extender.placement.bookings.notices import give_notices
from extender.placement.eviction.overdue import announce_overdue
from extender.placement.planner import plan, run_pass
from extender.state.cluster import State

log = logging.getLogger(__name__)

_AFTER_A_FAILURE = 1
_SLICE = 0.002
"""The longest that a pass goes on before it lets verbs run."""
_SHORTEST_REST = 0.02
_LONGEST_REST = 0.5
_REST_PER_WORK = 15
_LONGEST_SLEEP = 30
"""A pass runs at least this often, so that a step in the wall clock is noticed."""


async def run_passes(state: State, feed: Feed, executor: Executor, asked: asyncio.Event) -> None:
    while True:
        await feed.until_synced()
        asked.clear()
        began = time.monotonic()
        try:
            again = int(time.time()) + 1 if feed.not_ready_reason() else await _one_pass(state, executor, asked)
        except Exception:
            # A restart would meet the same object again, and meanwhile stop the verbs too.
            log.exception("a planning pass failed, and will be tried again")
            await asyncio.sleep(_AFTER_A_FAILURE)
            continue
        # Resting gathers a burst of events into one pass, and leaves most of the loop's time to the verbs.
        await asyncio.sleep(min(max(_SHORTEST_REST, (time.monotonic() - began) * _REST_PER_WORK), _LONGEST_REST))
        latest = time.monotonic() + _LONGEST_SLEEP
        while not asked.is_set() and (seconds := min(again - time.time(), latest - time.monotonic())) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(asked.wait(), seconds)


async def _one_pass(state: State, executor: Executor, asked: asyncio.Event) -> int:
    def execute(change: Change) -> None:
        if isinstance(change, Nominate):
            # Among many verbs a pass can take seconds, which would use up the pod's time to come.
            change = replace(change, at=int(time.time()))
        executor.execute(change)
        if isinstance(change, Nominate | Unnominate | Wake):
            asked.set()  # the watch may show nothing new of these

    now, yield_at = int(time.time()), time.monotonic() + _SLICE
    # A pod hears that it is overdue before it is evicted for that, and owners as soon as their booking expires.
    steps = run_pass(
        chain(announce_overdue(state, now), plan(state, now), announce_overdue(state, now), give_notices(state, now)),
        execute,
    )
    with state.profiles.planning(now):
        while True:
            try:
                next(steps)
            except StopIteration as done:
                again: int = done.value
                return again
            if (overrun := time.monotonic() - yield_at) > 0:
                # A request needs several turns of the loop, and must not wait for a long step in each.
                await asyncio.sleep(_SLICE if overrun > _SLICE else 0)
                yield_at = time.monotonic() + _SLICE
