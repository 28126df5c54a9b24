"""The barrier in bind: no member is bound until all have arrived."""

import asyncio
from dataclasses import dataclass, field

from extender.placement.queries.gangs import planned_nodes
from extender.state.attempts import AssumedPod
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
            while (outcome := self._outcome(key, arrived)) is None:
                if asyncio.get_running_loop().time() > deadline:
                    return "the rest of its gang did not arrive in time"
                await asyncio.sleep(_LOOK_EVERY)
            return outcome
        finally:
            del self._rounds[key]

    def _outcome(self, key: str, arrived: dict[str, AssumedPod]) -> str | None:
        state = self._state
        plan, stored = state.reservations.live.get(key), state.reservations.stored.get(key)
        current = {uid: assumed.node for uid, assumed in arrived.items() if state.assumed.get(uid) is assumed}
        if plan is None or plan.status.reason != "Planned" or not arrived or len(current) < len(arrived):
            return "its gang has lost a member, or is being planned again"
        # The stored plan is what lets a restarted Berth finish or undo a gang that is partly bound.
        if stored is None or stored.status.assignments != plan.status.assignments:
            return None
        members = state.gangs.members.get(key, {})
        for uid, node in planned_nodes(state, plan).items():
            is_bound = uid in members and (members[uid].node or (uid in state.assumed and state.assumed[uid].bind_sent))
            if not (is_bound and not members[uid].terminating) and current.get(uid) != node:
                return None
        return "" if all(map(state.nodes.get, current.values())) else "a node of its gang's plan is gone"
