"""When to look whether each running pod has become overdue."""

import heapq

from extender.model.times import FOREVER


class Deadlines:
    def __init__(self) -> None:
        self._times: dict[str, int] = {}
        self._heap: list[tuple[int, str]] = []
        """It keeps outdated entries until they come to the top, or outnumber the rest."""

    def set(self, uid: str, time: int) -> None:
        """FOREVER takes the pod out."""
        if time >= FOREVER:
            self._times.pop(uid, None)
        elif self._times.get(uid) != time:
            self._times[uid] = time
            heapq.heappush(self._heap, (time, uid))
        while self._heap and self._times.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        if len(self._heap) > 2 * len(self._times) + 64:
            self._heap = sorted((time, uid) for uid, time in self._times.items())

    def first(self) -> tuple[int, str]:
        return self._heap[0] if self._heap else (FOREVER, "")
