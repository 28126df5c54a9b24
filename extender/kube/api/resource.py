"""One kind of object that can be listed and watched, and its paths."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec

from extender.kube.wire import Wire

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Source(Generic[T]):
    api_version: str
    kind: str
    plural: str
    wire: type[Wire]
    read: Callable[[Any], T]
    model: type[T]
    params: Mapping[str, str] = field(default_factory=dict)
    namespace: str = ""
    """Empty to watch every namespace."""
    optional: bool = False
    """Whether it is another project's, whose CRD may not be installed."""
    if_forbidden: str = ""
    """What to warn of when an optional kind may not be listed."""

    @property
    def name(self) -> str:
        """As kubectl writes it."""
        return f"{self.plural}.{self.api_version.rpartition('/')[0]}".rstrip(".")

    def decode(self, body: bytes) -> T:
        return self.read(msgspec.json.decode(body, type=self.wire))

    @property
    def path(self) -> str:
        return collection_path(self.api_version, self.plural, self.namespace)


def collection_path(api_version: str, plural: str, namespace: str = "") -> str:
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"
