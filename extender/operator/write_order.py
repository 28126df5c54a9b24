"""Keeping room from being stored as given before it is stored as taken back."""

from extender.model.reservation import Kind, Reservation


class WriteOrder:
    """Only writes that concern one node wait for each other, so one that keeps failing holds up no others."""

    def __init__(self) -> None:
        self._frees: dict[str, set[str]] = {}
        """By reservation: the nodes on which changes that are still to be written give room up."""
        self._takes: dict[str, set[str]] = {}

    def change(self, key: str, old: Reservation | None, new: Reservation | None) -> None:
        self._frees.setdefault(key, set()).update(_beyond(old, new))
        self._takes.setdefault(key, set()).update(_beyond(new, old))

    def written(self, key: str) -> None:
        self._frees.pop(key, None)
        self._takes.pop(key, None)

    def blocker_of(self, key: str) -> str | None:
        """A reservation that must be written first. Those that have swapped nodes do not wait for each other."""
        return next((other for other in self._givers(key) if not self._waits_for(other, key, set())), None)

    def _givers(self, key: str) -> list[str]:
        takes = self._takes.get(key)
        return [other for other, frees in self._frees.items() if other != key and frees & takes] if takes else []

    def _waits_for(self, key: str, target: str, seen: set[str]) -> bool:
        seen.add(key)
        return any(
            other == target or (other not in seen and self._waits_for(other, target, seen))
            for other in self._givers(key)
        )


def _beyond(one: Reservation | None, other: Reservation | None) -> set[str]:
    """The nodes on which `one` has room that `other` has not. A hold gives way to all, so its room does not count."""
    if one is None or one.kind is Kind.HOLD:
        return set()
    if other is None or one.status.end > other.status.end:
        return set(one.status.nodes)
    return {assignment.node for assignment in set(one.status.assignments) - set(other.status.assignments)}
