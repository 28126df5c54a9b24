"""The policies, and the other objects that a pod's placement depends on."""

from collections import defaultdict
from typing import TypeVar, cast

from extender.model.events import Object
from extender.model.records import DaemonSet, Job, ReplicaSet, StatefulSet

T = TypeVar("T", bound=Object)

CONTROLLERS = (DaemonSet, Job, ReplicaSet, StatefulSet)


class Records:
    def __init__(self) -> None:
        self._by_kind: defaultdict[type, dict[str, Object]] = defaultdict(dict)
        self.version = 0
        """Changes with any record but a controller's. Those change often, and concern only their own pods."""

    def all(self, kind: type[T]) -> dict[str, T]:
        return cast("dict[str, T]", self._by_kind[kind])

    def set(self, kind: type, key: str, value: Object | None) -> Object | None:
        """None removes it. Gives what was there before."""
        old = self._by_kind[kind].pop(key, None)
        if value:
            self._by_kind[kind][key] = value
        if old != value and kind not in CONTROLLERS:
            self.version += 1
        return old
