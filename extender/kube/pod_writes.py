"""Writes to pods. Each names the pod's UID, so that it cannot reach a new pod of the same name."""

import time

from extender.kube.client import Client
from extender.kube.sources import collection_path
from extender.model.pod import Pod
from extender.model.times import format_time
from extender.model.wishes import WAKE

_LONGEST_NOTE = 1024


def pod_path(pod: Pod) -> str:
    return f"{collection_path('v1', 'pods', pod.namespace)}/{pod.name}"


async def bind(client: Client, pod: Pod, node: str, seconds: float) -> None:
    binding = {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": pod.name, "uid": pod.uid},
        "target": {"kind": "Node", "name": node},
    }
    # The server is given the deadline too, so that it drops a request that it meets late.
    params = {"timeout": f"{int(seconds * 1000)}ms"}
    await client.send("POST", f"{pod_path(pod)}/binding", binding, params=params, seconds=seconds)


async def wake(client: Client, pod: Pod, node: str = "") -> None:
    """The status subresource takes annotations too, so one write both nominates and wakes."""
    patch: dict[str, object] = {"metadata": {"uid": pod.uid, "annotations": {WAKE: str(time.time_ns())}}}
    if node:
        patch["status"] = {"nominatedNodeName": node}
    await client.patch(f"{pod_path(pod)}/status", patch)


async def evict(client: Client, pod: Pod) -> None:
    """The API server refuses with 429 if a disruption budget forbids it."""
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    await client.send("POST", f"{pod_path(pod)}/eviction", eviction)


async def post_event(client: Client, pod: Pod, reason: str, message: str) -> None:
    now = format_time(int(time.time()))
    event = {
        "metadata": {"generateName": f"{pod.name[:200].rstrip('.-')}-"},
        "involvedObject": {
            "apiVersion": "v1",
            "kind": "Pod",
            "namespace": pod.namespace,
            "name": pod.name,
            "uid": pod.uid,
        },
        "type": "Warning",
        "reason": reason,
        "message": message[:_LONGEST_NOTE],
        "source": {"component": "berth"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    await client.send("POST", collection_path("v1", "events", pod.namespace), event)
