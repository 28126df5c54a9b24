"""The stage for drivers and runtime handlers."""

from collections.abc import Iterator

from extender.model.reasons import Cause, Reason
from extender.model.records import RuntimeClass
from extender.placement.framework import Ask, Refusal
from extender.state.arrays import Mask
from extender.state.column import Column
from extender.state.nodes import Nodes

_LABEL = "driver.berth.dev/"


def refuse_without_drivers(ask: Ask) -> Iterator[Refusal]:
    for name in ask.pod.wishes.drivers:
        yield Refusal(Reason(Cause.DRIVER, f"node(s) didn't offer the driver {name}"), ~_offering(ask.nodes, name))
    if handler := runtime_handler(ask):
        publishing = _handlers(ask.nodes).codes != 0
        reason = Reason(Cause.DRIVER, f"node(s) didn't offer the runtime handler {handler}")
        yield Refusal(reason, publishing & ~_offering(ask.nodes, handler))


def runtime_handler(ask: Ask) -> str:
    runtime_class = ask.state.all(RuntimeClass).get(ask.pod.reach.runtime_class)
    return runtime_class.handler if runtime_class else ""


def _offering(nodes: Nodes, name: str) -> Mask:
    labelled = nodes.attribute(_LABEL + name).among(("true",))
    return labelled | _handlers(nodes).where(name, lambda handlers: name in (handlers or ()))


def _handlers(nodes: Nodes) -> Column[tuple[str, ...]]:
    return nodes.column("handlers", lambda node: node.handlers or None)
