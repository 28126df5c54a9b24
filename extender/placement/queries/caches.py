"""Caches for what is worked out from the state. Each is declared once, with what it depends on.

The entries live in the State, so a fork starts with none. They are the only thing that a question may change.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from extender.model.reservation import Kind
from extender.state.cache import Cache
from extender.state.cluster import State

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

Dependency = Callable[[State], object]
"""Gives a value that changes whenever one part of the state does."""


def on_anything(state: State) -> int:
    """Every change, but for what is said to waiting pods and of them."""
    return state.version


def on_nodes(state: State) -> int:
    """Their definitions, and not what runs on them."""
    return state.nodes.version


def on_profiles(state: State) -> int:
    """What runs and is reserved on each node. Call `profiles.at(now)` first, since time changes it too."""
    return state.profiles.version


def on_load(state: State) -> int:
    """As `on_profiles`, but for what reads no pod's labels, other than to tell a booking's owners."""
    return state.profiles.load_version


def on_bookings(state: State) -> int:
    return state.reservations.versions[Kind.BOOKING]


def on_plans(state: State) -> int:
    return state.reservations.versions[Kind.GANG]


def on_reservations(state: State) -> int:
    return state.reservations.version


def on_crons(state: State) -> int:
    return state.records.cron_version


def on_windows(state: State) -> int:
    """And on Karpenter's NodeClaims."""
    return state.windows.version


def on_records(state: State) -> int:
    """Policies, disruption budgets, volumes and the like, but not controllers."""
    return state.records.version


def on_usage(state: State) -> int:
    """The rates at which it grows."""
    return state.usage.version


class StateCache(Generic[K, V]):
    """For what holds across the cluster."""

    def __init__(self, size: int, *depends_on: Dependency) -> None:
        self._size, self._depends_on = size, depends_on

    def get(self, state: State, key: K, compute: Callable[[], V]) -> V:
        return self._entries(state).get(self.stamp(state), key, compute)

    def find(self, state: State, key: K) -> V | None:
        return self._entries(state).find(self.stamp(state), key)

    def put(self, state: State, key: K, value: V, stamp: object) -> None:
        """For work that has paused. `stamp` is that of its beginning."""
        if stamp == self.stamp(state):
            self._entries(state).put(stamp, key, value)

    def stamp(self, state: State) -> object:
        return [dependency(state) for dependency in self._depends_on]

    def _entries(self, state: State) -> Cache[K, V]:
        if self not in state.caches:
            state.caches[self] = Cache(self._size)
        return state.caches[self]


class WorkloadCache(Generic[V]):
    """One value for each waiting pod, by UID, and for each gang, by key.

    It is dropped when that pod, or any member or controller of that gang, changes. `inputs` are whatever else it
    depends on.
    """

    def get(self, state: State, key: str, inputs: object, compute: Callable[[], V]) -> V:
        value = self.find(state, key, inputs)
        if value is None:
            value = compute()
            self.put(state, key, inputs, value)
        return value

    def find(self, state: State, key: str, inputs: object) -> V | None:
        entries = state.workload_caches.get(key)
        entry = entries.get(self) if entries else None
        return entry[1] if entry and entry[0] == inputs else None

    def put(self, state: State, key: str, inputs: object, value: V) -> None:
        if Cache.enabled and (key in state.unschedulable or key in state.gangs.members):
            state.workload_caches.setdefault(key, {})[self] = inputs, value
