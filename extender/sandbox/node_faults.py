"""The faults that the stand-in for the kubelet gives a node while it has a label."""

import asyncio
from typing import Any

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import Source
from extender.kube.api.watch import Watch
from extender.kube.kinds import NODES
from extender.kube.wire import Metadata, Wire, read_labels
from extender.model.resources import is_accelerator

FAULT = "sandbox.berth.dev/fault"
REJECTS_PODS = "rejects-pods"
NO_DEVICES = "no-devices"


class _Status(Wire):
    capacity: dict[str, str] | None = None


class _Node(Wire):
    metadata: Metadata
    status: _Status

    @property
    def key(self) -> str:
        return self.metadata.name

    @property
    def fault(self) -> str:
        return read_labels(self.metadata.labels).get(FAULT, "")


class NodeFaults:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._faulty: dict[str, _Node] = {}
        self._changes: asyncio.Queue[tuple[_Node, bool]] = asyncio.Queue()
        """Nodes whose devices vanish or, with False, return."""

    def rejects_pods(self, node: str) -> bool:
        return node in self._faulty and self._faulty[node].fault == REJECTS_PODS

    async def run(self) -> None:
        source = Source("v1", "Node", "nodes", _Node, lambda node: node, _Node, params={"labelSelector": FAULT})
        await asyncio.gather(self._report(), Watch(self._client, source, self._seen, self._mended).run())

    def _seen(self, node: _Node) -> None:
        if node.key in self._faulty and self._faulty[node.key].fault == node.fault:
            return
        self._mended(node.key)
        self._faulty[node.key] = node
        if node.fault == NO_DEVICES:
            self._changes.put_nowait((node, True))

    def _mended(self, name: str) -> None:
        if (node := self._faulty.pop(name, None)) and node.fault == NO_DEVICES:
            self._changes.put_nowait((node, False))

    async def _report(self) -> None:
        """As when a device plugin restarts: the capacity stays, and none of it is allocatable."""
        while True:
            node, vanish = await self._changes.get()
            devices = {name: count for name, count in (node.status.capacity or {}).items() if is_accelerator(name)}
            patch = {"status": {"allocatable": dict.fromkeys(devices, "0") if vanish else devices}}
            await write(self._client, "PATCH", f"{NODES.path}/{node.key}/status", patch)


async def write(client: Client, method: str, path: str, body: dict[str, Any]) -> None:
    """Outlast passing faults, and give up on any other."""
    headers = {"Content-Type": "application/strategic-merge-patch+json"} if method == "PATCH" else {}
    while True:
        try:
            await client.send(method, path, body, headers=headers)
        except ApiError as error:
            if error.is_passing:
                await asyncio.sleep(0.5)
                continue
        return
