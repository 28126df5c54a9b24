"""The maintenance windows in force: what the API server stores, under the progress that Berth has planned since."""

from msgspec.structs import replace

from extender.model.maintenance import Progress, Window


class Windows:
    def __init__(self) -> None:
        self.stored: dict[str, Window] = {}
        self.live: dict[str, Window] = {}
        self._planned: set[str] = set()
        self.version = 0
        """Changes with any window, and with any of Karpenter's NodeClaims."""

    def see(self, window: Window) -> None:
        self.stored[window.key] = window
        if window.key in self._planned and self.live[window.key].uid == window.uid:
            window = replace(window, progress=self.live[window.key].progress)
        else:
            self._planned.discard(window.key)
        self.live[window.key] = window
        self.version += 1

    def remove(self, key: str) -> None:
        self.stored.pop(key, None)
        self.live.pop(key, None)
        self._planned.discard(key)
        self.version += 1

    def plan(self, key: str, progress: Progress) -> None:
        self._planned.add(key)
        self.live[key] = replace(self.live[key], progress=progress)
        self.version += 1

    def forget_plans(self) -> None:
        self._planned.clear()
        self.live = dict(self.stored)
        self.version += 1
