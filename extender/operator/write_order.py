"""Keeping room from being stored as given before it is stored as taken back."""

from extender.model.reservation import Kind, Reservation

_LONGEST_WAIT = 60
"""Seconds for which a booking's unwritten change stops bindings. A write that always fails must not close a node."""


class WriteOrder:
    """Only writes that concern one node wait for each other, so one that keeps failing holds up no others."""

    def __init__(self) -> None:
        self._frees: dict[str, set[str]] = {}
        """By reservation: the nodes on which changes that are still to be written give room up."""
        self._takes: dict[str, set[str]] = {}
        self._unbooked_at: dict[str, float] = {}
        """For the bookings that give room up: since when."""

    def change(self, key: str, old: Reservation | None, new: Reservation | None, now: float) -> None:
        self._frees.setdefault(key, set()).update(_beyond(old, new))
        self._takes.setdefault(key, set()).update(_beyond(new, old))
        if old and old.kind is Kind.BOOKING and self._frees[key]:
            self._unbooked_at.setdefault(key, now)

    def written(self, key: str) -> None:
        self._frees.pop(key, None)
        self._takes.pop(key, None)
        self._unbooked_at.pop(key, None)

    def is_still_booked(self, node: str, now: float) -> bool:
        """Whether a restart would find a booking there that Berth has since moved or cut short."""
        return any(node in self._frees[key] and now < at + _LONGEST_WAIT for key, at in self._unbooked_at.items())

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
    if other is None or one.status.end > other.status.end or one.status.starts_at < other.status.starts_at:
        return set(one.status.nodes)
    return {assignment.node for assignment in set(one.status.assignments) - set(other.status.assignments)}
