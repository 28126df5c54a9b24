"""The node table: a row for each node, and arrays of resources by rows."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extender.model.node import ANNOTATION, NODE_INFO, Node
from extender.model.pod import Pod
from extender.model.resources import CPU, MEMORY, PODS, Resources
from extender.model.selectors import NODE_NAME, Affinity, Requirement, Selector, is_integer
from extender.state.arrays import Ints, Mask, Rows
from extender.state.cache import Cache
from extender.state.column import Column, V

_MAX_COLUMNS = 512


class Nodes:
    """A row outlives its node for as long as pods count on it, and `present` tells which is which."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.names: list[str] = []
        self.nodes: list[Node | None] = []
        self.present: Mask = np.zeros(0, dtype=np.bool_)
        self.cordoned: Mask = np.zeros(0, dtype=np.bool_)

        self.resources = {"": 0, CPU: 1, MEMORY: 2, PODS: 3}
        """Each resource's row in the arrays. Row 0 stays empty and stands for one that no node has."""
        self._tables: Ints = np.zeros((5, len(self.resources), 0), dtype=np.int64)
        self.name_the_tables()

        self.version = 0
        """Changes with any node's definition."""
        self.layout = 0
        """Changes when the arrays change shape, or a row loses its node."""
        self._vectors: Cache[Resources, tuple[Ints, Ints]] = Cache(4096)
        self._name_array: Cache[None, NDArray[np.object_]] = Cache(1)
        self._name_ranks: Cache[None, Ints] = Cache(1)
        self._annotated: Cache[str, Mask] = Cache(16)
        self._matching: Cache[Selector, Mask] = Cache(1024)
        self._numbers: Cache[str, NDArray[np.longdouble]] = Cache(64)
        self._columns: dict[Hashable, Column[Any]] = {}
        self._label_keys: set[str] = set()
        self._spare: list[int] = []

    def __len__(self) -> int:
        return len(self.names)

    def name_the_tables(self) -> None:
        """The last three are parts of `used`: of pods that terminate, that ignore reservations and that never end."""
        self.allocatable, self.used, self.leaving, self.exempt, self.lasting = self._tables

    def get(self, name: str) -> Node | None:
        return self.nodes[self.rows[name]] if name in self.rows else None

    def put(self, node: Node) -> bool:
        """Whether that changed anything."""
        row = self.row(node.name)
        changed = self.nodes[row] != node
        if changed:
            self._define(row, node)
        return changed

    def remove(self, name: str) -> None:
        if name in self.rows:
            self._define(self.rows[name], None)
            self._recycle(self.rows[name])
            self.layout += 1

    def row(self, name: str) -> int:
        """The node's row, which is made if need be: a pod may be seen before its node."""
        if name not in self.rows:
            if not self._spare:
                self._grow()
            self.rows[name] = self._spare.pop()
            self.names[self.rows[name]] = name
            self._changed()
        return self.rows[name]

    def charge(self, row: int, pod: Pod, sign: int) -> None:
        """Add a pod's requests to a node, or with sign -1 take them off."""
        parts = ((1, True), (2, pod.terminating), (3, pod.ignores_reservations), (4, pod.never_ends))
        tables = [table for table, counts in parts if counts]
        for name, amount in pod.requests:
            resource_row = self._resource_row(name)
            for table in tables:
                self._tables[table, resource_row, row] += sign * amount
        if sign < 0:
            self._recycle(row)

    def vector(self, amounts: Resources) -> tuple[Ints, Ints]:
        """The resources' rows in the arrays, and their amounts as a column."""
        return self._vectors.get(
            len(self.resources),
            amounts,
            lambda: (
                np.array([self.resources.get(name, 0) for name, _ in amounts], dtype=np.int64),
                np.array([amount for _, amount in amounts], dtype=np.int64).reshape(-1, 1),
            ),
        )

    def free(self, resource_rows: Ints, rows: Rows) -> Ints:
        """Allocatable less used, as those resources by those rows."""
        cells = resource_rows[:, None] * len(self) + rows
        return self.allocatable.take(cells) - self.used.take(cells)

    def all_free(self) -> Ints:
        """The same, as all resources by all rows."""
        return self.allocatable - self.used

    def free_on(self, row: int) -> Counter[str]:
        """The same, for one node. An amount may be negative."""
        return self.by_resource(self.allocatable[:, row] - self.used[:, row])

    def by_resource(self, column: Ints) -> Counter[str]:
        return Counter(dict(zip(self.resources, column.tolist(), strict=True)))

    def totals(self, table: Ints) -> dict[str, float]:
        """Of a table of resources by nodes. A sum may be too large for 64 bits."""
        return dict(zip(self.resources, table.sum(axis=1, dtype=np.float64).tolist(), strict=True))

    def find(self, names: Iterable[str]) -> Rows:
        """The rows of those of the names that are known."""
        rows = np.fromiter(map(self.rows.get, names, repeat(-1)), dtype=np.int64)
        return rows[rows >= 0]

    def mask(self, rows: Rows | list[int]) -> Mask:
        mask = np.zeros(len(self), dtype=np.bool_)
        mask[rows] = True
        return mask

    def named(self, rows: Rows | Mask) -> list[str]:
        names: list[str] = self._name_array.get(self.version, None, lambda: np.array(self.names, dtype=object))[
            rows
        ].tolist()
        return names

    def name_ranks(self) -> Ints:
        """Each row's place in the order of names."""
        return self._name_ranks.get(
            self.version, None, lambda: np.argsort(sorted(range(len(self)), key=self.names.__getitem__))
        )

    def column(self, name: Hashable, read: Callable[[Node], V | None]) -> Column[V]:
        """The column of what `read` gives for each node. It is built at first use and then kept up to date."""
        column = self._columns.get(name)
        # Values of nodes that are gone pile up in a column, so it is built anew once they outnumber the rest.
        if column is None or len(column.values) > 2 * len(self) + 1:
            if len(self._columns) >= _MAX_COLUMNS:
                del self._columns[next(iter(self._columns))]
            column = self._columns[name] = Column(read, self.nodes)
        return column

    def attribute(self, key: str) -> Column[str]:
        key = self._known(key)
        return self.column(("attribute", key), lambda node: node.value(key))

    def annotated(self, key: str) -> Mask:
        return self._annotated.get(self.version, key, lambda: self.attribute(ANNOTATION + key).codes != 0)

    def unread(self, keys: Iterable[str]) -> set[str]:
        """Those of the attributes that have no column yet."""
        return {key for key in map(self._known, keys) if ("attribute", key) not in self._columns}

    def _known(self, key: str) -> str:
        """Labels that no node has ever had share one column, so that a pod cannot cost much by naming many."""
        return key if key in self._label_keys or key.startswith((NODE_NAME, NODE_INFO, ANNOTATION)) else ""

    def domains(self, key: str) -> Column[str]:
        """As `attribute`, but an empty value is missing."""
        key = self._known(key)
        return self.column(("domain", key), lambda node: node.value(key) or None)

    def matching(self, selector: Selector) -> Mask:
        return self._matching.get(
            self.version, selector, lambda: np.logical_and.reduce([self.present, *map(self._meeting, selector)])
        )

    def matching_any(self, affinity: Affinity) -> Mask:
        found: Mask = np.logical_or.reduce([self.mask([]), *map(self.matching, affinity)])
        return found

    def _meeting(self, requirement: Requirement) -> Mask:
        column = self.attribute(requirement.key)
        match requirement.operator:
            case "In" | "NotIn":
                return column.among(requirement.values) ^ (requirement.operator == "NotIn")
            case "Exists" | "DoesNotExist":
                return (column.codes != 0) ^ (requirement.operator == "DoesNotExist")
        if not (requirement.values and is_integer(requirement.values[0])):
            return self.mask([])
        numbers = self._numbers.get(self.version, requirement.key, lambda: _numbers(column.values)[column.codes])
        bound = np.longdouble(requirement.values[0])
        meets: Mask = (
            numbers > bound if requirement.operator == "Gt" else (numbers < bound) & (requirement.operator == "Lt")
        )
        return meets

    def _define(self, row: int, node: Node | None) -> None:
        self.nodes[row] = node
        self._label_keys.update(node.labels if node else ())
        self.present[row] = node is not None
        self.cordoned[row] = node is not None and node.cordoned
        self.allocatable[:, row] = 0
        for name, amount in node.allocatable if node else ():
            resource_row = self._resource_row(name)
            self.allocatable[resource_row, row] = amount
        for column in self._columns.values():
            column.update(row, node)
        self._changed()

    def _recycle(self, row: int) -> None:
        if self.nodes[row] is None and not self.used[:, row].any():
            del self.rows[self.names[row]]
            self.names[row] = ""
            self._spare.append(row)

    def _resource_row(self, resource: str) -> int:
        if resource not in self.resources:
            self.resources[resource] = len(self.resources)
            self._pad(resources=1, rows=0)
        return self.resources[resource]

    def _grow(self) -> None:
        extra = max(8, len(self) // 8)
        self._spare = list(reversed(range(len(self), len(self) + extra)))
        self.names += [""] * extra
        self.nodes += [None] * extra
        self.present, self.cordoned = (np.pad(mask, (0, extra)) for mask in (self.present, self.cordoned))
        self._pad(resources=0, rows=extra)
        for column in self._columns.values():
            column.codes = np.pad(column.codes, (0, extra))

    def _pad(self, *, resources: int, rows: int) -> None:
        self._tables = np.pad(self._tables, ((0, 0), (0, resources), (0, rows)))
        self.name_the_tables()
        self.layout += 1
        self._changed()

    def _changed(self) -> None:
        self.version += 1


def _numbers(values: list[str | None]) -> NDArray[np.longdouble]:
    """Wide enough to hold every whole number of 64 bits. What is no whole number is neither greater nor less."""
    return np.array([int(value) if value and is_integer(value) else np.nan for value in values], dtype=np.longdouble)
