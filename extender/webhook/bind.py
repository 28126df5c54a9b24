"""The bind verb."""

import asyncio

from msgspec import Struct, field

from extender.kube.api.client import ApiError
from extender.kube.install.scheduler_config import HTTP_TIMEOUT
from extender.kube.writes import pods as pod_writes
from extender.model.events import BindSent
from extender.model.pod import Pod
from extender.placement.cycle import on_bind, on_failed_binding
from extender.placement.queries.ends import end_at_binding
from extender.placement.queries.gangs import starts_singly
from extender.state.assumed import AssumedPod
from extender.webhook.context import Context, VerbError

DEADLINE = HTTP_TIMEOUT - 5
"""Once `httpTimeout` passes, kube-scheduler gives the room away, and a late binding would overfill the node."""
_LOOK_EVERY = 0.02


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
    assumed = on_bind(context.state, context.record, pod, binding.node, context.now())
    if assumed is None:
        raise VerbError("the node no longer suits the pod")
    if pod.gang and not starts_singly(context.state, pod):
        await _meet_the_gang(context, pod.gang.key, assumed)
    else:
        await _until_unbooked(context, assumed, deadline)
    await _post(context, assumed, deadline)
    context.metrics.waits.observe(max(context.now() - pod.created, 0))
    return {}


def _pod(context: Context, binding: Binding) -> Pod:
    assumed = context.state.assumed.get(binding.pod_uid)
    pod = context.state.pods.get(binding.pod_uid) or (assumed.pod if assumed else None)
    if pod is None or (pod.namespace, pod.name) != (binding.pod_namespace, binding.pod_name):
        raise VerbError(f"Berth knows no waiting pod {binding.pod_namespace}/{binding.pod_name} with that UID")
    return pod


async def _meet_the_gang(context: Context, key: str, assumed: AssumedPod) -> None:
    if failure := await context.barriers.wait(key, assumed):
        on_failed_binding(context.state, context.record, assumed, context.now(), may_be_written=False)
        raise VerbError(failure)


async def _until_unbooked(context: Context, assumed: AssumedPod, deadline: float) -> None:
    """A gang has no need of this: it waits until its plan is stored, which comes after the booking."""
    while context.is_still_booked(assumed.node):
        if asyncio.get_running_loop().time() > deadline:
            on_failed_binding(context.state, context.record, assumed, context.now(), may_be_written=False)
            raise VerbError("a booking has left the node, but Berth has yet to store that")
        await asyncio.sleep(_LOOK_EVERY)


async def _post(context: Context, assumed: AssumedPod, deadline: float) -> None:
    uid = assumed.pod.uid
    # Waiting for a turn comes first, so that nothing is posted after a newer filter call or the deadline.
    async with context.binds:
        seconds = deadline - asyncio.get_running_loop().time()
        if seconds <= 0 or context.state.assumed.get(uid) is not assumed:
            raise VerbError("the bind was overtaken: it ran out of time, or the pod was deleted or filtered again")
        context.record(BindSent(uid))
        end = end_at_binding(context.state, uid, context.now())
        try:
            await pod_writes.bind(context.client, assumed.pod, assumed.node, seconds, assumed.duration, end)
        except ApiError as error:
            on_failed_binding(context.state, context.record, assumed, context.now(), may_be_written=error.is_passing)
            raise VerbError(f"the binding failed: {error}") from None
