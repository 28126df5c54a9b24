"""The bind verb."""

import asyncio

from msgspec import Struct, field

from extender.kube.api.client import ApiError
from extender.kube.install.scheduler_config import HTTP_TIMEOUT
from extender.kube.writes import pods as pod_writes
from extender.model.events import Chosen, Posted, Released
from extender.model.pod import Pod
from extender.placement.queries.gangs import starts_singly
from extender.placement.stack import accepts
from extender.state.attempts import Choice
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
    choice = _choice(context, pod, binding.node)
    if pod.gang and not starts_singly(context.state, pod):
        await _meet_the_gang(context, pod.gang.key, choice)
    await _post(context, choice, deadline)
    context.metrics.waits.observe(max(context.now() - pod.created, 0))
    return {}


def _pod(context: Context, binding: Binding) -> Pod:
    choice = context.state.choices.get(binding.pod_uid)
    pod = context.state.pods.get(binding.pod_uid) or (choice.pod if choice else None)
    if pod is None or (pod.namespace, pod.name) != (binding.pod_namespace, binding.pod_name):
        raise VerbError(f"Berth knows no waiting pod {binding.pod_namespace}/{binding.pod_name} with that UID")
    return pod


def _choice(context: Context, pod: Pod, node: str) -> Choice:
    """Filter's choice or, if kube-scheduler chose or Berth has restarted since, one that is checked now."""
    state, now = context.state, context.now()
    choice = state.choices.get(pod.uid)
    if choice is None or choice.node != node or choice.steered or not state.nodes.get(node):
        context.record(Released(pod.uid))
        if not accepts(state, pod, node, now, offered=True):
            raise VerbError("the node no longer suits the pod")
        context.record(Chosen(pod, node, now))
    return state.choices[pod.uid]


async def _meet_the_gang(context: Context, key: str, choice: Choice) -> None:
    if failure := await context.barriers.wait(key, choice):
        if context.state.choices.get(choice.pod.uid) is choice:
            context.record(Released(choice.pod.uid))
        raise VerbError(failure)


async def _post(context: Context, choice: Choice, deadline: float) -> None:
    uid = choice.pod.uid

    def current() -> bool:
        return context.state.choices.get(uid) is choice

    # Waiting for a turn comes first, so that nothing is posted after a newer filter call or the deadline.
    async with context.binds:
        seconds = deadline - asyncio.get_running_loop().time()
        if seconds <= 0 or not current():
            raise VerbError("the bind was overtaken: it ran out of time, or the pod was deleted or filtered again")
        context.record(Posted(uid))
        try:
            await pod_writes.bind(context.client, choice.pod, choice.node, seconds)
        except ApiError as error:
            # With no clear refusal the binding may have been written, so the pod goes on counting for a while.
            if current():
                context.record(Chosen(choice.pod, choice.node, context.now()) if error.is_passing else Released(uid))
            raise VerbError(f"the binding failed: {error}") from None
