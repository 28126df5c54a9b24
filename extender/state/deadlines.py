"""When to look again at each of many pods or nodes, at no cost until the first is due."""

import heapq

from extender.model.times import FOREVER


class Deadlines:
    def __init__(self) -> None:
        self._times: dict[str, int] = {}
        self._heap: list[tuple[int, str]] = []
        """It keeps outdated entries until they come to the top, or outnumber the rest."""

    def set(self, key: str, time: int) -> None:
        """FOREVER takes it out."""
        if time >= FOREVER:
            self._times.pop(key, None)
        elif self._times.get(key) != time:
            self._times[key] = time
            heapq.heappush(self._heap, (time, key))
        while self._heap and self._times.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        if len(self._heap) > 2 * len(self._times) + 64:
            self._heap = sorted((time, key) for key, time in self._times.items())

    def first(self) -> tuple[int, str]:
        return self._heap[0] if self._heap else (FOREVER, "")
