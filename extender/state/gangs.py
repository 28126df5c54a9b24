"""The members of each gang, finished ones too."""

from collections.abc import Callable

from extender.model.pod import Pod
from extender.model.reservation import Reservation
from extender.state.memo import Memo


class Gangs:
    def __init__(self) -> None:
        self.members: dict[str, dict[str, Pod]] = {}
        self.waiting: dict[str, set[str]] = {}
        """For each gang that has members still to be bound, their UIDs."""
        self.memos: dict[str, Memo] = {}
        """For whatever depends on one gang's members, apart from their attempts."""
        self.whole: set[str] = set()
        """The plans whose members all ran at some moment, even if one has gone before the next pass."""
        self._keys: dict[str, str] = {}

    def see(self, pod: Pod) -> None:
        if not pod.gang or (not pod.node and (pod.terminating or pod.finished)):
            self.remove(pod.uid)
            return
        key = pod.gang.key
        if self._keys.get(pod.uid) != key:
            self.remove(pod.uid)
            self._keys[pod.uid] = key
        if key not in self.members:
            self.members[key], self.memos[key] = {}, Memo(8)
        old, self.members[key][pod.uid] = self.members[key].get(pod.uid), pod
        if old is None or _standing(old) != _standing(pod):
            self.memos[key].clear()
        if pod.node:
            self._stop_waiting(key, pod.uid)
        else:
            self.waiting.setdefault(key, set()).add(pod.uid)

    def remove(self, uid: str) -> None:
        if key := self._keys.pop(uid, None):
            del self.members[key][uid]
            self.memos[key].clear()
            self._stop_waiting(key, uid)
            if not self.members[key]:
                del self.members[key], self.memos[key]

    def is_whole(self, plan: Reservation) -> bool:
        """Whether the plan's members have all run, or had at some moment."""
        return plan.key in self.whole or self._all(plan, lambda pod: _is_placed(pod) and not pod.starting)

    def is_bound(self, plan: Reservation) -> bool:
        """Whether the plan's members are all on their nodes, although some may still be starting."""
        return plan.key in self.whole or self._all(plan, _is_placed)

    def _all(self, plan: Reservation, test: Callable[[Pod], bool]) -> bool:
        members = self.members.get(plan.key, {})
        planned = (members.get(uid) for assignment in plan.status.assignments for uid in assignment.pods)
        return plan.status.reason == "Planned" and all(pod and test(pod) for pod in planned)

    def _stop_waiting(self, key: str, uid: str) -> None:
        if key in self.waiting:
            self.waiting[key].discard(uid)
            if not self.waiting[key]:
                del self.waiting[key]


def _is_placed(pod: Pod) -> bool:
    return bool(pod.node) and not pod.terminating and not pod.rejected


def _standing(pod: Pod) -> tuple[object, ...]:
    return pod.equivalence_key, pod.gang, pod.node, pod.gated, pod.terminating, pod.finished, pod.unschedulable_since
