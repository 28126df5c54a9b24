"""The barrier in bind: no member is bound until all have arrived."""

import asyncio
from dataclasses import dataclass, field

from extender.placement.gangs.barrier import barrier_outcome
from extender.state.assumed import AssumedPod
from extender.state.cluster import State

BARRIER = 20
"""It must outlast kube-scheduler's longest back-off, or members that are out of phase would never meet."""
_LOOK_EVERY = 0.02


@dataclass
class _Round:
    arrived: dict[str, AssumedPod] = field(default_factory=dict)
    outcome: asyncio.Task[str] = field(init=False)


class Barriers:
    def __init__(self, state: State) -> None:
        self._state = state
        self._rounds: dict[str, _Round] = {}

    async def wait(self, key: str, assumed: AssumedPod) -> str:
        """Wait for the rest of the gang. Gives the reason if they must not be bound, and all get the same."""
        current = self._rounds.get(key)
        if current is None:
            current = self._rounds[key] = _Round()
            current.outcome = asyncio.create_task(self._decide(key, current.arrived))
        current.arrived[assumed.pod.uid] = assumed
        try:
            return await asyncio.shield(current.outcome)
        finally:
            if current.arrived.get(assumed.pod.uid) is assumed:
                del current.arrived[assumed.pod.uid]

    async def _decide(self, key: str, arrived: dict[str, AssumedPod]) -> str:
        deadline = asyncio.get_running_loop().time() + BARRIER
        try:
            while (outcome := barrier_outcome(self._state, key, arrived)) is None:
                if asyncio.get_running_loop().time() > deadline:
                    return "the rest of its gang did not arrive in time"
                await asyncio.sleep(_LOOK_EVERY)
            return outcome
        finally:
            del self._rounds[key]
