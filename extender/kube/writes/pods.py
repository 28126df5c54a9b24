"""Writes to pods. Each names the pod's UID, so that it cannot reach a new pod of the same name."""

import time
from http import HTTPStatus

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.writes.events import post_warning
from extender.model.names import DURATION, END, GATE, RUNS_ON, WAKE
from extender.model.pod import Pod
from extender.model.times import FOREVER, format_duration, format_time

_BUDGETS_REFUSALS = ("violate the pod's disruption budget", "more than one PodDisruptionBudget")
"""Other errors name a budget too, when many evictions update it at once."""


def pod_path(pod: Pod) -> str:
    return f"{collection_path('v1', 'pods', pod.namespace)}/{pod.name}"


async def bind(
    client: Client, pod: Pod, node: str, seconds: float, duration: int | None = None, end: int = FOREVER
) -> None:
    """The API server copies a Binding's annotations to the pod, in the write that binds it."""
    annotations = {DURATION: format_duration(duration)} if duration else {}
    if end < FOREVER:
        annotations[END] = format_time(end)
    if pod.annotations.runs_on:
        annotations[RUNS_ON] = "true"
    elif pod.claims_to_run_on:
        annotations[RUNS_ON] = "false"
    binding = {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": pod.name, "uid": pod.uid, "annotations": annotations},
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


async def ungate(client: Client, pod: Pod) -> None:
    """Other gates stay."""
    patch = {
        "metadata": {"uid": pod.uid, "annotations": {WAKE: str(time.time_ns())}},
        "spec": {"schedulingGates": [{"$patch": "delete", "name": GATE}]},
    }
    await client.send("PATCH", pod_path(pod), patch, headers={"Content-Type": "application/strategic-merge-patch+json"})


async def show_end(client: Client, pod: Pod, end: int) -> None:
    """FOREVER removes the annotation."""
    metadata = {"uid": pod.uid, "annotations": {END: format_time(end) if end < FOREVER else None}}
    await client.patch(f"{pod_path(pod)}/status", {"metadata": metadata})


async def unnominate(client: Client, pod: Pod) -> None:
    await client.patch(f"{pod_path(pod)}/status", {"metadata": {"uid": pod.uid}, "status": {"nominatedNodeName": None}})


async def evict(client: Client, pod: Pod, grace: int | None = None) -> None:
    """With no `grace`, the pod gets its own."""
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}, "gracePeriodSeconds": grace},
    }
    await client.send("POST", f"{pod_path(pod)}/eviction", eviction)


def is_worth_another_try(error: ApiError) -> bool:
    """Of an eviction. A budget answers 429 and two budgets 500, as does a server in trouble: only the text tells."""
    is_kept_by_a_budget = any(words in str(error) for words in _BUDGETS_REFUSALS)
    return not is_kept_by_a_budget and (error.is_passing or error.status == HTTPStatus.CONFLICT)


async def post_event(
    client: Client, pod: Pod, reason: str, message: str, *, once: bool = False, occasion: str = ""
) -> None:
    subject = {"apiVersion": "v1", "kind": "Pod", "namespace": pod.namespace, "name": pod.name, "uid": pod.uid}
    await post_warning(client, subject, reason, message, once_for=pod.uid + occasion if once else "")
