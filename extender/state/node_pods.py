"""The pods that count on each node, bound or assumed, indexed for the filters that ask about neighbours."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import Generic, TypeVar

import numpy as np

from extender.model.pod import HostPort, Pod
from extender.model.pod_rules import Term
from extender.model.selectors import Labels
from extender.state.arrays import Ints, Rows
from extender.state.nodes import Nodes

K = TypeVar("K", bound=Hashable)


class Tally(Generic[K]):
    """For each key, how many pods each node has."""

    def __init__(self) -> None:
        self._counts: dict[K, dict[int, int]] = {}

    def __iter__(self) -> Iterator[K]:
        return iter(self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    def add(self, key: K, row: int, sign: int) -> None:
        counts = self._counts.setdefault(key, {})
        counts[row] = counts.get(row, 0) + sign
        if not counts[row]:
            del counts[row]
            if not counts:
                del self._counts[key]

    def rows(self, key: K) -> Rows:
        return np.fromiter(self._counts.get(key, ()), dtype=np.int64)

    def rows_of(self, keys: Iterable[K]) -> Rows:
        """Of several keys that are there. A row may come more than once."""
        return np.fromiter(chain.from_iterable(map(self._counts.__getitem__, keys)), dtype=np.int64)

    def counts_of(self, keys: Iterable[K]) -> Ints:
        """The counts on `rows_of(keys)`."""
        return np.fromiter(chain.from_iterable(map(dict.values, map(self._counts.__getitem__, keys))), dtype=np.int64)

    def counts(self, key: K) -> Ints:
        """The counts on `rows(key)`."""
        return np.fromiter(self._counts.get(key, {}).values(), dtype=np.int64)


class NodePods:
    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._rows: dict[str, int] = {}
        self._on: dict[int, dict[str, Pod]] = {}
        self.departures = 0
        self.last_departure: dict[int, int] = {}
        """By row: the count of departures when a pod last left it."""
        self.siblings: Tally[str] = Tally()
        self.priorities: Tally[int] = Tally()
        self.controlled: Tally[str] = Tally()
        """By the UID of their Job."""
        self.kin: Counter[str] = Counter()
        """How many pods each controller and each gang has on nodes."""
        self.ports: Tally[HostPort] = Tally()
        self.anti_affinity: Tally[Term] = Tally()
        self.namespaces: Tally[str] = Tally()
        self.requested: dict[str, Counter[str]] = {}
        """By namespace."""
        self.labelled: dict[str, Tally[Labels]] = {}
        """By namespace."""

    def on(self, row: int) -> list[Pod]:
        return list(self._on.get(row, {}).values())

    def row_of(self, uid: str) -> int | None:
        return self._rows.get(uid)

    def find(self, uids: Iterable[str]) -> list[tuple[Pod, int]]:
        """Those of the pods that count on a node, each with its row."""
        return [(self._on[self._rows[uid]][uid], self._rows[uid]) for uid in uids if uid in self._rows]

    def put(self, pod: Pod, node: str) -> None:
        old_row = self._rows.get(pod.uid)
        stays = old_row is not None and self._nodes.names[old_row] == node
        if stays and _footprint(self._on[self._rows[pod.uid]][pod.uid]) == _footprint(pod):
            self._on[self._rows[pod.uid]][pod.uid] = pod
            return
        self.remove(pod.uid)
        row = self._rows[pod.uid] = self._nodes.row(node)
        self._on.setdefault(row, {})[pod.uid] = pod
        self._count(pod, row, 1)

    def remove(self, uid: str) -> None:
        row = self._rows.pop(uid, None)
        if row is not None:
            self._count(self._on[row].pop(uid), row, -1)
            self.departures += 1
            self.last_departure[row] = self.departures

    def _count(self, pod: Pod, row: int, sign: int) -> None:
        if pod.sibling_group and not pod.terminating:
            self.siblings.add(pod.sibling_group, row, sign)
        self.priorities.add(pod.priority, row, sign)
        if pod.controller and pod.controller.kind == "Job":
            self.controlled.add(pod.controller.uid, row, sign)
        for key in pod.kin:
            self.kin[key] += sign
            if not self.kin[key]:
                del self.kin[key]
        for port in pod.ports:
            self.ports.add(port, row, sign)
        for term in pod.rules.anti_affinity:
            self.anti_affinity.add(term, row, sign)
        if pod.namespace not in self.labelled:
            self.labelled[pod.namespace] = Tally()
            self.requested[pod.namespace] = Counter()
        self.namespaces.add(pod.namespace, row, sign)
        requested = self.requested[pod.namespace]
        for name, amount in pod.requests:
            requested[name] += sign * amount
        self.labelled[pod.namespace].add(pod.labels, row, sign)
        if not self.labelled[pod.namespace]:
            del self.labelled[pod.namespace], self.requested[pod.namespace]
        self._nodes.charge(row, pod, sign)


def _footprint(pod: Pod) -> tuple[object, ...]:
    """What `_count` reads of a pod, and can change."""
    return (
        pod.requests,
        pod.labels,
        pod.controller,
        pod.gang,
        pod.terminating,
        pod.never_ends,
        pod.is_orphan,
        pod.rules,
    )
