"""The bind verb."""

import asyncio

from msgspec import Struct, field

from extender.kube.api.client import ApiError
from extender.kube.install.scheduler_config import HTTP_TIMEOUT
from extender.kube.writes import pods as pod_writes
from extender.model.events import Assumed, BindSent, Released
from extender.model.pod import Pod
from extender.placement.queries.gangs import starts_singly
from extender.placement.stack import accepts
from extender.state.attempts import AssumedPod
from extender.webhook.context import Context, VerbError

DEADLINE = HTTP_TIMEOUT - 5
"""Once `httpTimeout` passes, kube-scheduler gives the room away, and a late binding would overfill the node."""


class Binding(Struct, rename="pascal"):
    pod_name: str
    pod_namespace: str
    node: str
    pod_uid: str = field(name="PodUID")


async def bind_pod(context: Context, binding: Binding) -> dict[str, object]:
    deadline = asyncio.get_running_loop().time() + DEADLINE
    pod = _pod(context, binding)
    if pod.node == binding.node:
        return {}
    if pod.node:
        raise VerbError(f"pod {pod.path} is already bound to another node")
    assumed = _assumed(context, pod, binding.node)
    if pod.gang and not starts_singly(context.state, pod):
        await _meet_the_gang(context, pod.gang.key, assumed)
    await _post(context, assumed, deadline)
    context.metrics.waits.observe(max(context.now() - pod.created, 0))
    return {}


def _pod(context: Context, binding: Binding) -> Pod:
    assumed = context.state.assumed.get(binding.pod_uid)
    pod = context.state.pods.get(binding.pod_uid) or (assumed.pod if assumed else None)
    if pod is None or (pod.namespace, pod.name) != (binding.pod_namespace, binding.pod_name):
        raise VerbError(f"Berth knows no waiting pod {binding.pod_namespace}/{binding.pod_name} with that UID")
    return pod


def _assumed(context: Context, pod: Pod, node: str) -> AssumedPod:
    """Filter's choice or, if kube-scheduler chose or Berth has restarted since, one that is checked now."""
    state, now = context.state, context.now()
    assumed = state.assumed.get(pod.uid)
    if assumed is None or assumed.node != node or assumed.steered or not state.nodes.get(node):
        context.record(Released(pod.uid))
        if not accepts(state, pod, node, now, offered=True):
            raise VerbError("the node no longer suits the pod")
        context.record(Assumed(pod, node, now))
    return state.assumed[pod.uid]


async def _meet_the_gang(context: Context, key: str, assumed: AssumedPod) -> None:
    if failure := await context.barriers.wait(key, assumed):
        if context.state.assumed.get(assumed.pod.uid) is assumed:
            context.record(Released(assumed.pod.uid))
        raise VerbError(failure)


async def _post(context: Context, assumed: AssumedPod, deadline: float) -> None:
    uid = assumed.pod.uid

    def current() -> bool:
        return context.state.assumed.get(uid) is assumed

    # Waiting for a turn comes first, so that nothing is posted after a newer filter call or the deadline.
    async with context.binds:
        seconds = deadline - asyncio.get_running_loop().time()
        if seconds <= 0 or not current():
            raise VerbError("the bind was overtaken: it ran out of time, or the pod was deleted or filtered again")
        context.record(BindSent(uid))
        try:
            await pod_writes.bind(context.client, assumed.pod, assumed.node, seconds)
        except ApiError as error:
            # With no clear refusal the binding may have been written, so the pod goes on counting for a while.
            if current():
                context.record(Assumed(assumed.pod, assumed.node, context.now()) if error.is_passing else Released(uid))
            raise VerbError(f"the binding failed: {error}") from None
