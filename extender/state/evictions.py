"""The evictions that Berth has asked for, and those that were refused."""

from extender.model.events import EvictionRefused


class Evictions:
    def __init__(self) -> None:
        self.asked: set[str] = set()
        """By UID. These pods count as on their way out, although the watch may not show it yet."""
        self.refused: dict[str, EvictionRefused] = {}
        """By UID. The ends of these pods are unknown."""

    def ask(self, uid: str) -> None:
        self.asked.add(uid)

    def refuse(self, refusal: EvictionRefused) -> None:
        self.asked.discard(refusal.uid)
        self.refused[refusal.uid] = refusal

    def forget(self, uid: str) -> None:
        self.asked.discard(uid)
        self.refused.pop(uid, None)
