"""Skipping months in which holds with no known start only lapse and return, hour after hour."""

from collections.abc import Hashable

from extender.model.events import Progressed
from extender.model.reservation import Kind
from extender.model.times import FOREVER
from extender.placement.queries.policy import rules_of
from extender.simulate.clock import Clock
from extender.state.cluster import State


class Cycles:
    """Once the holds stand as they stood before, with nothing else changed, they go round in the same way."""

    def __init__(self, state: State, clock: Clock) -> None:
        self._state, self._clock = state, clock
        self._seen: dict[Hashable, int] = {}
        self._pods: dict[str, str] = {}
        """The node of each, at all the times in `_seen`."""

    def skip(self, until: int) -> None:
        """After a pass, move the clock on by whole rounds. Nothing arrives before `until`."""
        state, clock = self._state, self._clock
        horizon = min(until, clock.next_end())
        if not clock.now + 2 * self._patience() < horizon < FOREVER or not self._is_timeless():
            self._seen.clear()
            return
        if min(clock.timers - self._lapses(), default=FOREVER) < FOREVER:  # something else is bound to a time
            self._seen.clear()
            return
        if (pods := {uid: pod.node for uid, pod in state.pods.items()}) != self._pods:
            self._pods, self._seen = pods, {}
        period = clock.now - self._seen.setdefault(self._standing(), clock.now)
        if period and (shift := (horizon - 1 - clock.now) // period * period):
            for uid, (shortfall, since) in self._progress().items():
                state.apply(Progressed(state.pods[uid], shortfall, since + shift))
            clock.postpone(shift)
            self._seen.clear()

    def _patience(self) -> int:
        return rules_of(self._state).holds.patience

    def _progress(self) -> dict[str, tuple[float, int]]:
        attempts = self._state.attempts
        return {
            uid: each.progress for uid in self._state.unschedulable if (each := attempts.get(uid)) and each.progress
        }

    def _lapses(self) -> set[int]:
        patience = self._patience()
        return {since + turns * patience for _, since in self._progress().values() for turns in (1, 2)}

    def _is_timeless(self) -> bool:
        """Whether no answer depends on the date. The teams' usage decays, and a stated end draws nearer."""
        state = self._state
        if state.tenants or state.windows.live or any(node.sign for node in state.nodes.nodes if node):
            return False
        if any(
            each.kind is not Kind.HOLD or each.status.start is not None for each in state.reservations.live.values()
        ):
            return False
        after = self._clock.now - rules_of(state).holds.after
        if any((pod.unschedulable_since or 0) > after for pod in state.unschedulable.values()):
            return False
        return all(state.run_time(pod) >= FOREVER and not pod.terminating for pod in state.pods.values())

    def _standing(self) -> Hashable:
        """The holds, and their patience as counted from now."""
        now, longest = self._clock.now, 2 * self._patience()
        ages = frozenset((uid, least, min(now - since, longest)) for uid, (least, since) in self._progress().items())
        holds = frozenset((key, each.status.assignments) for key, each in self._state.reservations.live.items())
        return ages, holds
