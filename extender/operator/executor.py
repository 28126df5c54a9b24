"""The one place where planned actions are carried out."""

import asyncio
from functools import partial

from extender.kube import pod_writes
from extender.kube.client import Client
from extender.model.actions import Action, Nominate, Tell, Wake
from extender.model.pod import Pod
from extender.operator.lanes import Lane
from extender.state.cluster import State


class Executor:
    """An action counts in the state at once. Its write follows, and checks first that it is still wanted."""

    def __init__(self, state: State, client: Client) -> None:
        self._state = state
        self._client = client
        self._wakes = Lane(width=16)
        self._events = Lane(width=1)

    async def run(self) -> None:
        await asyncio.gather(self._wakes.run(), self._events.run())

    def execute(self, action: Action) -> None:
        self._state.apply(action)
        match action:
            case Nominate(pod, node):
                self._wakes.put(f"wake {pod.path}", partial(self._wake, pod, node))
            case Wake(pod):
                self._wakes.put(f"wake {pod.path}", partial(self._wake, pod, ""))
            case Tell(pod, message):
                self._events.put(f"post an Event on {pod.path}", partial(self._tell, pod, message))

    async def _wake(self, pod: Pod, node: str) -> None:
        choice = self._state.choices.get(pod.uid)
        steered_to = choice.node if choice and choice.steered else ""
        if steered_to == node and (node or (pod.uid in self._state.stuck and not choice)):
            await pod_writes.wake(self._client, pod, node)

    async def _tell(self, pod: Pod, message: str) -> None:
        if pod.uid in self._state.stuck:
            await pod_writes.post_event(self._client, pod, "Waiting", message)
