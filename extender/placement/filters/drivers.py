"""The filter for drivers and runtime handlers."""

from collections.abc import Iterator

from extender.model.reasons import Cause, Reason
from extender.model.records import RuntimeClass
from extender.placement.framework import PodContext, Refusal
from extender.state.arrays import Mask
from extender.state.column import Column
from extender.state.nodes import Nodes

_LABEL = "driver.berth.dev/"


def refuse_without_drivers(context: PodContext, _: Mask) -> Iterator[Refusal]:
    for name in context.pod.annotations.drivers:
        yield Refusal(Reason(Cause.DRIVER, f"node(s) didn't offer the driver {name}"), ~_offering(context.nodes, name))
    if handler := runtime_handler(context):
        publishing = _handlers(context.nodes).codes != 0
        reason = Reason(Cause.DRIVER, f"node(s) didn't offer the runtime handler {handler}")
        yield Refusal(reason, publishing & ~_offering(context.nodes, handler))


def runtime_handler(context: PodContext) -> str:
    runtime_class = context.state.all(RuntimeClass).get(context.pod.node_requirements.runtime_class)
    return runtime_class.handler if runtime_class else ""


def _offering(nodes: Nodes, name: str) -> Mask:
    labelled = nodes.attribute(_LABEL + name).among(("true",))
    return labelled | _handlers(nodes).where(name, lambda handlers: name in (handlers or ()))


def _handlers(nodes: Nodes) -> Column[tuple[str, ...]]:
    return nodes.column("handlers", lambda node: node.handlers or None)
