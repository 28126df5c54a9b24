"""Long work in short steps. Each step ends with a `Pause`, in which verbs run and events change the state."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from extender.model.actions import Action, Pause
from extender.state.cluster import State

T = TypeVar("T")
R = TypeVar("R")

Steps = Generator[Action, None, T]
AT_ONCE = 250
"""How many things to take in a step, if each costs a few microseconds."""


def run_to_end(work: Steps[T]) -> T:
    """For callers that no verb waits for."""
    try:
        while True:
            next(work)
    except StopIteration as done:
        result: T = done.value
        return result


def unless_outdated(state: State, work: Steps[T], is_wanted: Callable[[], bool]) -> Steps[T | None]:
    """None if the work loses its purpose, or its rows their meaning. The event that does so brings another pass."""
    layout = state.nodes.layout
    try:
        while state.nodes.layout == layout and is_wanted():
            yield next(work)
    except StopIteration as done:
        result: T = done.value
        return result
    return None


def map_in_steps(function: Callable[[T], R], items: Sequence[T], at_once: int) -> Steps[list[R]]:
    results = list(map(function, items[:at_once]))
    for start in range(at_once, len(items), at_once):
        yield Pause()
        results += map(function, items[start : start + at_once])
    return results


def sort_in_steps(items: Sequence[T], key: Callable[[T], tuple[object, ...]], at_once: int) -> Steps[list[T]]:
    keys = yield from map_in_steps(key, items, at_once)
    return [items[index] for index in sorted(range(len(items)), key=keys.__getitem__)]
