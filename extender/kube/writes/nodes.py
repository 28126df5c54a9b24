"""Writes to nodes."""

import msgspec

from extender.kube.api.client import Client
from extender.kube.kinds import NODES
from extender.kube.wire import Manifest
from extender.model.node import Node, NodeChange


async def fetch_node(client: Client, name: str) -> tuple[Node, str]:
    """As it is now, with its version."""
    body = await client.send("GET", f"{NODES.path}/{name}")
    return NODES.decode(body), msgspec.json.decode(body)["metadata"]["resourceVersion"]


async def change_node(client: Client, name: str, change: NodeChange, version: str = "") -> None:
    """With a version, only if the node still has it."""
    metadata: Manifest = {"annotations": change.annotations, "labels": change.labels}
    if version:
        metadata["resourceVersion"] = version
    spec = {} if change.cordoned is None else {"unschedulable": change.cordoned}
    await client.patch(f"{NODES.path}/{name}", {"metadata": metadata, "spec": spec})
