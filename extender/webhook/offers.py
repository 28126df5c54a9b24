"""The request that filter and prioritize share."""

import msgspec
from msgspec import Raw, Struct

from extender.kube.decode.pod_wire import WirePod
from extender.kube.wire import Metadata, Wire


class _Named(Wire):
    metadata: Metadata


class _NodeList(Struct):
    items: list[Raw] | None = None


class Offer(Struct, rename="pascal"):
    """A pod, with either node names or whole nodes."""

    pod: WirePod
    node_names: list[str] | None = None
    nodes: _NodeList | None = None

    def __post_init__(self) -> None:
        if self.node_names is None and self.nodes is None:
            raise ValueError("the request has neither NodeNames nor Nodes")

    def names(self) -> list[str]:
        if self.node_names is not None:
            return self.node_names
        return [msgspec.json.decode(node, type=_Named).metadata.name for node in self._whole_nodes()]

    def reply(self, names: list[str]) -> dict[str, object]:
        """Filter's reply for the nodes that pass, in the form in which they were offered."""
        if self.node_names is not None:
            return {"NodeNames": names}
        passed = set(names)
        offered = zip(self.names(), self._whole_nodes(), strict=True)
        return {"Nodes": {"items": [node for name, node in offered if name in passed]}}

    def _whole_nodes(self) -> list[Raw]:
        return (self.nodes.items if self.nodes else None) or []
