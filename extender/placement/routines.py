"""The parts of a pass that rest while they have nothing to do. Each is declared once, with what it depends on.

Work comes to rest when it has run and changed nothing. It runs again once a dependency changes, or at the time that it
asked for. So whatever time alone changes for it needs a `RequeueAt`, or must be one of its `inputs`.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

from extender.model.actions import Action, Pause, RequeueAt
from extender.model.times import FOREVER
from extender.placement.queries.caches import Dependency, StateCache
from extender.placement.steps import Steps
from extender.state.cluster import State


class Routine:
    """Work that runs or rests as a whole."""

    def __init__(self, *depends_on: Dependency) -> None:
        self._rests: StateCache[Hashable, range] = StateCache(1, *depends_on)

    def run(self, state: State, now: int, work: Iterator[Action], inputs: Hashable = None) -> Iterator[Action]:
        """`work` is a generator that has not been started."""
        state.profiles.at(now)
        rest = self._rests.find(state, inputs)
        if rest and now in rest:
            yield RequeueAt(rest.stop)
            return
        stamp = self._rests.stamp(state)
        until = yield from _watched(work)
        self._rests.put(state, inputs, range(now, until or now), stamp)


class _Rests(NamedTuple):
    since: int
    load: int
    """The profiles' `load_version` at that time."""
    until: dict[str, int]
    """For each object, in their order."""
    restless: frozenset[str]
    first: int
    """The end of the shortest rest."""


class Agenda:
    """The same work for many objects, each of which rests by itself. A change of a dependency wakes them all."""

    def __init__(self, *depends_on: Dependency, on_node: Callable[[State, str], Iterable[str]] | None = None) -> None:
        """`on_node` gives the objects that also depend on the load of that node."""
        self._rests: StateCache[Hashable, _Rests] = StateCache(1, *depends_on)
        self._on_node = on_node

    def run(
        self,
        state: State,
        now: int,
        *,
        keys: Callable[[], list[str]],
        work: Callable[[str], Iterator[Action]],
        may_rest: Callable[[str], bool],
        woken: Collection[str] = (),
        inputs: Hashable = None,
    ) -> Iterator[Action]:
        """`may_rest` is false of an object while it depends on more than is declared."""
        stamp, load = self._rests.stamp(state), state.profiles.at(now).load_version
        rests = self._rests.find(state, inputs)
        if rests is None or now < rests.since:
            order = keys()
            rests = _Rests(now, load, dict.fromkeys(order, FOREVER), frozenset(order), FOREVER)
        due = self._due(state, rests, now).union(woken)
        if due:
            until, restless = yield from _work_through(rests.until, due, work, may_rest)
            rests = _Rests(now, load, until, restless, min(until.values(), default=FOREVER))
        self._rests.put(state, inputs, rests._replace(since=now, load=load), stamp)
        yield RequeueAt(rests.first)

    def _due(self, state: State, rests: _Rests, now: int) -> set[str]:
        due = set(rests.restless)
        if now >= rests.first:
            due.update(key for key, time in rests.until.items() if now >= time)
        if self._on_node:
            for row in state.profiles.loaded_since(rests.load):
                due.update(self._on_node(state, state.nodes.names[row]))
        return due


def _work_through(
    before: dict[str, int], due: set[str], work: Callable[[str], Iterator[Action]], may_rest: Callable[[str], bool]
) -> Steps[tuple[dict[str, int], frozenset[str]]]:
    """Gives the end of each object's rest, and those that get none. What one does may concern all the others."""
    until, restless, has_acted = dict(before), set(), False
    for key in before:
        if has_acted or key in due:
            could_rest = may_rest(key)
            time = yield from _watched(work(key))
            has_acted |= time is None
            until[key] = FOREVER if time is None else time
            if not (could_rest and may_rest(key)):
                restless.add(key)
    return until, frozenset(before if has_acted else restless)


def _watched(work: Iterator[Action]) -> Steps[int | None]:
    """Gives the first time that the work asks for, or None if it changes anything."""
    until, has_acted = FOREVER, False
    for action in work:
        if isinstance(action, RequeueAt):
            until = min(until, action.at)
        elif not isinstance(action, Pause):
            has_acted = True
        yield action
    return None if has_acted else until
